"""An Inspect solver or agent as an arm."""

import inspect
import json
import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from copy import copy
from functools import cached_property
from typing import Any, cast

from inspect_ai.agent import as_solver, is_agent
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import GenerateConfig, Model, ModelCost, ModelInfo, get_model, set_model_info
from inspect_ai.solver import Solver, chain
from inspect_ai.tool import Tool, ToolDef
from inspect_ai.util import LimitExceededError, cost_limit, registry_info
from tenacity import RetryError

from evals.arms.agent import Agent, AgentRequest
from evals.arms.code import Code
from evals.arms.errors import Outage
from evals.arms.tools import Tools
from evals.runs.answer import AgentAnswer
from research_system import Config, FatalError, InputError
from research_system.budget import Price
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.masking import remember
from research_system.models.catalog import describe_endpoint

_tools: ContextVar[Tools] = ContextVar("tools")


async def search(query: str) -> str:
    """Search the sources. Gives the best passages of each matching page.

    Args:
        query: The words to look for.
    """
    return json.dumps(await _tools.get().search(query), ensure_ascii=False)


async def fetch(url: str, offset: int = 0) -> str:
    """Read a page. Where there is more of it, next_offset says where to go on.

    Args:
        url: The page's address, as search gave it.
        offset: Where to start; 0 is the page's start.
    """
    return json.dumps(await _tools.get().fetch(url, offset), ensure_ascii=False)


def _offered() -> list[Tool]:
    # The results are cut to size already, and Inspect's own cut would break their JSON.
    return [ToolDef(tool, max_output=0).as_tool() for tool in (search, fetch)]


def is_solver(found: object) -> bool:
    """A solver, a list of them, an Inspect agent, or a function that makes one."""
    with suppress(ValueError):
        return registry_info(found).type in ("solver", "agent")
    return isinstance(found, list) or _parameters(found) == ["state", "generate"]


def _parameters(found: Any) -> list[str]:
    return list(inspect.signature(found).parameters) if callable(found) else []


class SolverAgent(Agent):
    def __init__(self, code: Code, found: Any) -> None:
        self.info, self._code = code.info("solver"), code
        self.files = code.scope.files
        self._make: Callable[[], Any] = lambda: found
        if inspect.isfunction(found) and not inspect.iscoroutinefunction(found):
            given = {"tools": _offered()} if "tools" in _parameters(found) else {}
            try:
                inspect.signature(found).bind(**given)
            except TypeError as error:
                raise InputError(
                    f"{self.info.name}: {error}. Give it a default, or name a solver that is made"
                    " already: `mine = my_solver(...)`."
                ) from error
            self._make = lambda: found(**given)

    def running(self) -> AbstractContextManager[object]:
        return self._code.importable()

    def model(self, config: Config) -> Model | None:
        own = config.model
        if own.name == EMBEDDED_MODEL:
            return None
        # A provider's key must not go to another address unasked.
        key = "no-key" if own.api_base else None
        if own.api_key_env and not (key := os.environ.get(own.api_key_env, "").strip()):
            raise InputError("model.api_key_env names a variable that is not set.")
        remember(key or "")
        settings = GenerateConfig(
            **own.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True),
            max_retries=own.max_retries,
            attempt_timeout=math.ceil(own.timeout_seconds),
        )
        # The route that the pipeline takes too, and the only one that most servers have.
        chat: dict[str, Any] = {"responses_api": False}
        chat = chat if own.api_base and own.name.startswith("openai/") else {}
        try:
            model = get_model(
                own.name, config=settings, base_url=own.api_base, api_key=key, memoize=False, **chat
            )
        except Exception as error:
            raise InputError(f"Inspect cannot use the model {own.name}: {_said(error)}") from error
        cost = None
        if price := price_of(own):
            cost = ModelCost(
                input=price.input,
                output=price.output,
                input_cache_write=price.cache_write or price.input,
                input_cache_read=price.cached_input,
            )
        set_model_info(str(model), ModelInfo(context_length=own.context_tokens, cost=cost))
        return model

    @cached_property
    def _solver(self) -> Solver:
        """Made inside the evaluation, where it may ask for the model."""
        try:
            made = self._make()
            if isinstance(made, list):
                return chain(made)
            return as_solver(made) if is_agent(made) else cast(Solver, made)
        except Exception as error:
            raise InputError(f"{self.info.name} cannot be made: {_said(error)}") from error

    async def ask(self, job: AgentRequest) -> AgentAnswer:
        # The sample has no checklist or target yet. A copy shares its store, as solvers expect.
        state = copy(job.state)
        state._sample_id = state.uuid
        state.metadata, state.tools = dict(job.terms), _offered()
        _tools.set(job.tools)
        cap = job.config.budget.max_usd if price_of(job.config.model) else None
        try:
            with cost_limit(cap), self._code.scope.entered(job.meter):
                state = await self._solver(state, job.generate)
        except LimitExceededError as limit:
            # As in Inspect, what it had written by then is its answer.
            answer = AgentAnswer.of(state.output.completion)
            answer.status = "partial" if answer.status == "done" else "failed"
            answer.error = f"It was stopped by a {limit.type} limit."
            answer.hit_cap = int(limit.type == "cost")
            answer.hit_other_limit = 1 - answer.hit_cap
            return answer
        except Exception as error:
            if job.meter.hit_cap:
                # As above, though here the gateway refused the call before it was paid for.
                return AgentAnswer.of(state.output.completion)
            if stop := _no_fault_of_its_own(error):
                # Not chained: the cause may quote the key.
                raise stop from None
            raise
        finally:
            job.state.messages = getattr(state, "messages", job.state.messages)
        answer = AgentAnswer.of(state.output.completion)
        answer.hit_cap = None if cap is None else 0
        return answer


def price_of(model: ModelConfig) -> Price | None:
    if model.name == EMBEDDED_MODEL:
        return None
    try:
        return describe_endpoint(model).price
    except InputError:
        if model.input_price is None and model.output_price is None:
            return None
        raise


def measured() -> dict[str, Any]:
    """The columns that the calls in this task's transcript give. One unpriced call hides a sum."""
    calls = _calls()
    if not calls:
        return {}
    # A call that was cut off may have been paid for. One that the provider refused was not.
    usages = [call.output.usage for call in calls if not _refused(call)]
    found: dict[str, Any] = {"model_calls": len(calls), "model_errors": len(calls) - len(usages)}
    counted = [usage for usage in usages if usage and usage.total_tokens]
    if counted and len(counted) == len(usages):
        found["tokens"] = sum(usage.total_tokens for usage in counted)
        costs = [usage.total_cost for usage in counted if usage.total_cost is not None]
        if len(costs) == len(counted):
            found |= {"usd": sum(costs), "usd_source": "measured"}
    return found


def _calls() -> list[ModelEvent]:
    return [event for event in transcript().events if isinstance(event, ModelEvent)]


def _refused(call: ModelEvent) -> bool:
    return bool(call.error) and "cancel" not in str(call.error).lower()


def _no_fault_of_its_own(error: Exception) -> Exception | None:
    """What must stop the run, as it does the pipeline's, and not be scored."""
    kind, calls = type(error).__name__, _calls()
    if kind == "PrerequisiteError":
        return InputError(
            f"The solver needs a model: {_said(error)} Name one with --model; {EMBEDDED_MODEL}"
            " serves only the pipeline."
        )
    if kind == "UnmeteredCallError":
        return InputError(f"The solver's spend cannot be held to the cap: {_said(error)}")
    if not (calls and calls[-1].error):
        return None
    if isinstance(error, RetryError):
        return Outage(f"The provider of {calls[-1].model} is down, retries and all.")
    if (status := getattr(error, "status_code", None)) in (401, 402, 403, 404):
        return FatalError(f"{calls[-1].model}: HTTP {status}. Check the name, key and account.")
    return None


def _said(error: Exception) -> str:
    return " ".join(str(getattr(error, "message", error)).split()).rstrip(".")[:400] + "."
