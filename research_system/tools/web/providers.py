"""One search at one of LiteLLM's providers. Importing this takes seconds."""

import os
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from research_system.config import WebConfig
from research_system.errors import FatalError, InputError
from research_system.relayed import CallLost, relayed
from research_system.text import one_line
from research_system.tools.web.answers import Failure, SearchReply, clean_results

# Without these it downloads tables, and prices could change from one run to the next.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
# Call 501 to one host would wait for a connection, on its own time limit. 0 would mean 100.
os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT", "10000")
os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT_PER_HOST", "10000")

import litellm
from litellm.types.utils import SearchProviders
from litellm.utils import ProviderConfigManager

from research_system.models.litellm_calls import unlogged
from research_system.models.litellm_model import retry_after

warnings.filterwarnings("ignore", r"coroutine '.*async_search' was never")

_NAMES = sorted(provider.value for provider in SearchProviders)
# 432 and 433 are Tavily's for a plan that is used up.
_NO_ACCOUNT = (401, 402, 403, 404, 432, 433)


def require_known(name: str, where: str) -> None:
    if name not in _NAMES:
        raise InputError(f"{where}: LiteLLM has no provider {name!r}; it has {', '.join(_NAMES)}.")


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
    provider, address = _provider(name), config.api_base.get(name)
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
    """One attempt. Of a failure only the kind is kept: a provider's message may quote the key."""
    try:
        return await relayed(_ask, config, name, query, results, domains)
    except CallLost:
        return SearchReply(provider=name, failure="timed_out")


async def _ask(
    config: WebConfig, name: str, query: str, results: int, domains: Sequence[str]
) -> SearchReply:
    try:
        require_key(config, name)
    except InputError as error:
        raise FatalError(str(error)) from None
    most = _provider(name).max_search_domain_filter_entries() or len(domains)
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
        status = getattr(error, "status_code", None) or 500
        return SearchReply(provider=name, failure=_failure(status), retry_after=retry_after(error))
    return SearchReply(provider=name, found=clean_results(response.results))


@cache
def _provider(name: str) -> Any:
    return ProviderConfigManager.get_provider_search_config(SearchProviders(name))


def _failure(status: int) -> Failure:
    if status in _NO_ACCOUNT:
        return "refused"
    if status == 429:
        return "rate_limited"
    return "rejected" if status in (400, 413, 414, 422) else "unavailable"
