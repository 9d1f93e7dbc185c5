"""One search at one of LiteLLM's providers. Importing this takes seconds."""

from collections.abc import Sequence

from research_system.config import WebConfig
from research_system.errors import FatalError, InputError
from research_system.models.failures import is_account_error, message_of, retry_after, status_of
from research_system.models.litellm_calls import (
    SEARCH_PROVIDERS,
    litellm,
    search_provider,
    unlogged,
)
from research_system.text import one_line
from research_system.tools.web.answers import Failure, SearchReply, clean_results


def require_known(name: str, where: str) -> None:
    if name not in SEARCH_PROVIDERS:
        known = ", ".join(SEARCH_PROVIDERS)
        raise InputError(f"{where}: LiteLLM has no provider {name!r}; it has {known}.")


def price(config: WebConfig, name: str, results: int) -> float:
    """USD for a search. Raises `InputError`: an unknown price must not mean free."""
    if name in config.search_usd:
        return config.search_usd[name]
    listed = litellm.model_cost.get(f"{name}/search", {})
    for tier in listed.get("tiered_pricing", [listed]):
        fits = results <= tier.get("max_results_range", [0, results])[1]
        if fits and "input_cost_per_query" in tier:
            return float(tier["input_cost_per_query"])
    raise InputError(
        f"A search at {name} has no known price, so its spending cannot be capped. Give it in"
        f" USD: --set web.search_usd.{name}=0.005 (0 for a server that you host)."
    )


def require_key(config: WebConfig, name: str) -> None:
    """Raises `InputError` where the environment lacks the provider's key or address."""
    provider, address = search_provider(name), config.api_base.get(name)
    try:
        provider.validate_environment(headers={}, api_base=address)
        provider.get_complete_url(api_base=address, optional_params={})
    except ValueError as error:
        # Its first sentence names the variable. The rest is advice for LiteLLM's own callers.
        cause = one_line(str(error)).partition(". ")[0].rstrip(".")
        fix = "Set it in the environment"
        if address and cause.startswith("Refusing"):
            fix = "Give the address in the provider's own _API_BASE variable instead"
        elif "API_BASE" in cause:
            fix += f", or use --set web.api_base.{name}=URL"
        raise InputError(f"Search at {name}: {cause}. {fix}.") from None


async def ask(
    config: WebConfig, name: str, query: str, results: int, domains: Sequence[str]
) -> SearchReply:
    """One attempt. A failure is a reply too."""
    try:
        require_key(config, name)
    except InputError as error:
        raise FatalError(str(error)) from None
    most = search_provider(name).max_search_domain_filter_entries() or len(domains)
    arguments = {
        "query": query,
        "search_provider": name,
        "max_results": results,
        "search_domain_filter": list(domains) if 0 < len(domains) <= most else None,
        "api_base": config.api_base.get(name),
        # Later than the caller's own limit, which some providers' requests would ignore.
        "timeout": 2 * config.search_seconds,
    }
    try:
        response = await litellm.asearch(**unlogged("asearch", arguments))
    except Exception as error:
        return SearchReply(
            provider=name,
            failure=_failure(error),
            retry_after=retry_after(error),
            message=message_of(error),
        )
    return SearchReply(provider=name, found=clean_results(response.results))


def _failure(error: Exception) -> Failure:
    if is_account_error(error):
        return "refused"
    if (status := status_of(error)) == 429:
        return "rate_limited"
    return "rejected" if status in (400, 413, 414, 422) else "unavailable"
