"""Imports LiteLLM, set up to stay offline and quiet. Every use of its private parts is here."""

import json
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

__all__ = ["SEARCH_PROVIDERS", "litellm", "model_that_answered", "search_provider", "unlogged"]

# It would print help to stdout, where --json promises one JSON value.
litellm.suppress_debug_info = True
# Its housekeeping speaks up after a second asyncio.run(), and when a call is cancelled early.
# It also warns of each parameter that a model does not take; a run's notes name those that matter.
_NOISE = ("event loop changed", "Dropping unsupported params")
logging.getLogger("LiteLLM").addFilter(lambda r: not any(n in str(r.msg) for n in _NOISE))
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


def model_that_answered(arguments: dict[str, Any]) -> str | None:
    """For a call to the Responses API, where LiteLLM puts the name that was asked for instead."""
    if "/responses/" not in arguments["model"] or "litellm_logging_obj" not in arguments:
        return None
    body = arguments["litellm_logging_obj"].model_call_details.get("original_response")
    return str(json.loads(body).get("model", "")) if isinstance(body, str) else None


def search_provider(name: str) -> Any:
    return ProviderConfigManager.get_provider_search_config(SearchProviders(name))


def _nothing(*args: object, **kwargs: object) -> None:
    return None
