"""Search and fetch over the live web; see docs/reference/documents.md."""

from research_system.config import Config
from research_system.errors import InputError

__all__ = ["check_web"]


def check_web(config: Config, *, keyless: bool = False) -> dict[str, float]:
    """The price of a search at each provider, in USD. Empty when the web is off.

    Raises `InputError` for a provider with no price or, unless `keyless`, no key.
    """
    if not config.live:
        return {}
    for name in config.sources:
        if not set(name) & set(".:"):
            raise InputError(
                f'sources: "{name}" is no domain, and the live web has no collections; write it'
                " as example.org, or as http://host for a name with no dot."
            )
    # Importing LiteLLM takes seconds, so only those who use it wait.
    from research_system.tools.web import providers, search

    web = config.web
    for setting in ("search", "api_base", "search_usd"):
        for name in getattr(web, setting):
            providers.require_known(name, f"web.{setting}")
    for name in () if keyless else web.search:
        providers.require_key(web, name)
    results = search.results_to_ask_for(config)
    return {name: providers.price(web, name, results) for name in web.search}
