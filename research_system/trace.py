"""The span tree of a task."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Literal

from pydantic import BaseModel

SpanKind = Literal["task", "step", "agent", "model", "tool", "web", "decision"]


class Span(BaseModel):
    """Something that happened. Tokens and cost are on single calls only, so they can be summed."""

    span_id: int
    parent_id: int | None = None
    kind: SpanKind
    name: str
    start: float
    """Seconds since the task began."""
    seconds: float = 0.0
    model: str | None = None
    prompt_hash: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    error: str | None = None
    details: dict[str, Any]


Mirror = Callable[[Span], AbstractAsyncContextManager[object]]
"""Opens the same span in another tracing system."""

_current: ContextVar[int | None] = ContextVar("span", default=None)


class Trace:
    def __init__(self, mirror: Mirror = nullcontext) -> None:
        self.spans: list[Span] = []
        self._mirror = mirror
        self._clock = asyncio.get_running_loop().time
        self.began = self._clock()

    def elapsed(self) -> float:
        return self._clock() - self.began

    @asynccontextmanager
    async def span(self, kind: SpanKind, name: str, /, **details: Any) -> AsyncIterator[Span]:
        span = Span(
            span_id=len(self.spans),
            parent_id=_current.get() if self.spans else None,
            kind=kind,
            name=name,
            start=self.elapsed(),
            details=details,
        )
        self.spans.append(span)
        token = _current.set(span.span_id)
        try:
            async with self._mirror(span):
                yield span
        except BaseException as error:
            span.error = span.error or f"{type(error).__name__}: {error}".rstrip(": ")[:500]
            raise
        finally:
            span.seconds = self.elapsed() - span.start
            _current.reset(token)

    async def decision(self, name: str, /, **details: Any) -> None:
        async with self.span("decision", name, **details):
            pass

    def adopt(self, spans: Sequence[Span]) -> None:
        """Add spans of another trace, parents first, under the current span and with new ids."""
        ids: dict[int | None, int] = {}
        for span in spans:
            ids[span.span_id] = len(self.spans)
            parent = _current.get() if span.parent_id not in ids else ids[span.parent_id]
            place = {"span_id": ids[span.span_id], "parent_id": parent}
            self.spans.append(span.model_copy(update=place))

    def skip_to(self, seconds: float) -> None:
        """Put the task's clock forward, past work that was done before a crash."""
        self.began -= max(seconds - self.elapsed(), 0.0)
