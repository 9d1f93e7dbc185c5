"""Puts the pipeline's spans into the transcript of an Inspect sample."""

from collections import defaultdict
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass

from inspect_ai.log import transcript
from inspect_ai.model import get_model
from inspect_ai.util import span

from evals.runner.detached import DetachedResult, Exchange
from evals.runner.inspect_models import inspect_name, share_price, through_inspect
from research_system.models.catalog import open_endpoint
from research_system.models.protocol import ModelError, Reply, Request
from research_system.trace import Span


def mirror(traced: Span) -> AbstractAsyncContextManager[object]:
    """Open a step or an agent as an Inspect span, and log a decision as a note."""
    if traced.kind in ("step", "agent"):
        agent = "single agent" if traced.name == "a" else f"worker {traced.name}"
        return span(agent if traced.kind == "agent" else traced.name, type=traced.kind)
    if traced.kind == "decision":
        transcript().info(traced.details, source=traced.name)
    return nullcontext()


async def log_trace(done: DetachedResult) -> None:
    """Log the spans and live calls of a task that ran away from Inspect. No model is called."""
    children: defaultdict[int | None, list[Span]] = defaultdict(list)
    for traced in done.result.report.trace if done.result and done.result.report else ():
        children[traced.parent_id].append(traced)

    async def log_children(parent: int | None) -> None:
        for traced in children[parent]:
            async with mirror(traced):
                if exchange := done.exchanges.get(traced.span_id):
                    await _log_call(exchange, by_fallback="fallback_for" in traced.details)
                await log_children(traced.span_id)

    await log_children(None)


@dataclass(frozen=True)
class _KnownReply:
    exchange: Exchange

    async def complete(self, request: Request) -> Reply:
        if self.exchange.reply is None:
            raise ModelError(self.exchange.error)
        return self.exchange.reply


async def _log_call(exchange: Exchange, *, by_fallback: bool) -> None:
    config, request, known = exchange.model, exchange.request, _KnownReply(exchange)
    name = inspect_name(config.name)
    model = get_model(name) if by_fallback else get_model(role=request.role, default=name)
    endpoint = open_endpoint(config, "model", known)
    share_price(str(model), endpoint)
    with suppress(ModelError):
        await through_inspect(model, endpoint).model.complete(request)
