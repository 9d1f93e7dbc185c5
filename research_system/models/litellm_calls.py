"""Imports LiteLLM, set up to stay offline and quiet. Every use of its private parts is here."""

import logging
import os
import uuid
import warnings
from datetime import datetime
from typing import Any

# Without these it downloads tables, and prices could change from one run to the next.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
# Call 501 to one host would wait for a connection, on its own time limit. 0 would mean 100.
os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT", "10000")
os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT_PER_HOST", "10000")

import litellm
from litellm.litellm_core_utils.rules import Rules
from litellm.types.utils import SearchProviders
from litellm.utils import ProviderConfigManager, function_setup

__all__ = ["SEARCH_PROVIDERS", "litellm", "search_provider", "unlogged"]

# It would print help to stdout, where --json promises one JSON value.
litellm.suppress_debug_info = True
# Its housekeeping speaks up after a second asyncio.run(), and when a call is cancelled early.
logging.getLogger("LiteLLM").addFilter(lambda r: "event loop changed" not in str(r.msg))
warnings.filterwarnings(
    "ignore", r"coroutine '.*(acompletion|async_completion|async_search)\w*' was never"
)

SEARCH_PROVIDERS = sorted(provider.value for provider in SearchProviders)
_CALLBACKS = ("callbacks", "success_callback", "_async_success_callback")


def unlogged(call_type: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call that LiteLLM will neither price nor make a log record of.

    The ledger and the trace do both, and LiteLLM's own take much of a call's processor time, on
    the event loop. A program that has given LiteLLM a callback or a cache gets them as usual.
    """
    # A call to Gemini adds "cache" by itself.
    callbacks = (callback for name in _CALLBACKS for callback in getattr(litellm, name, ()))
    if litellm.cache or any(callback != "cache" for callback in callbacks):
        return arguments
    # As LiteLLM's own proxy prepares a call.
    log, arguments = function_setup(
        call_type, Rules(), datetime.now(), litellm_call_id=str(uuid.uuid4()), **arguments
    )
    vars(log).update(response_cost_calculator=_nothing, claim_async_success_log=_nothing)
    return arguments | {"litellm_logging_obj": log}


def search_provider(name: str) -> Any:
    return ProviderConfigManager.get_provider_search_config(SearchProviders(name))


def _nothing(*args: object, **kwargs: object) -> None:
    return None
