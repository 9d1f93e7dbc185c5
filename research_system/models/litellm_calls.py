"""Sparing a call through LiteLLM the bookkeeping that nobody reads."""

import uuid
from datetime import datetime
from typing import Any

import litellm
from litellm.litellm_core_utils.rules import Rules
from litellm.utils import function_setup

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


def _nothing(*args: object, **kwargs: object) -> None:
    return None
