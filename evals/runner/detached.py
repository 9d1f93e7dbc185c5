"""The pipeline away from Inspect's event loop: on a virtual clock, or on a Dask worker.

Inspect cannot see its live calls there, so they are noted, to be logged afterwards.
"""

from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from evals.runner.attempt import Attempt, for_repeat
from evals.runner.journal import SampleResult
from evals.runs.preparation import Setup
from research_system.config import Mode, ModelConfig
from research_system.models.catalog import Endpoint, open_endpoints
from research_system.models.protocol import Reply, Request
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts
from research_system.recording.clock import on_real_loop, on_virtual_clock
from research_system.recording.tape import Tape
from research_system.tools.corpus import Corpus
from research_system.trace import Span

_span_id: ContextVar[int] = ContextVar("span_id")


@dataclass
class Exchange:
    """A live model call."""

    model: ModelConfig
    request: Request
    reply: Reply | None = None
    error: str = "The call was cancelled."


@dataclass
class DetachedResult:
    result: SampleResult | None = None
    exchanges: dict[int, Exchange] = field(default_factory=dict)
    """By the id of the call's span."""


class DetachedPipeline:
    def __init__(self, setup: Setup, arm: Mode, prompts: Prompts, needs_keys: bool) -> None:
        self._config, self._arm, self._prompts = setup.config, arm, prompts
        self._triage_only = setup.stage == "triage"
        self._endpoints = open_endpoints(setup.config, keyless=not needs_keys)
        self._corpus = setup.suite.corpus or Corpus([])
        if not self._triage_only:
            self._corpus.prepare(setup.config.tools.embeddings)

    async def run(
        self,
        question: str,
        repeat: int,
        tapes: Sequence[Tape] | None,
        may_call: bool,
        done: DetachedResult,
    ) -> None:
        """Do one task and fill in `done`, even if it is interrupted.

        With `tapes`, it runs on a virtual clock in a thread of its own.
        """
        # The embedded model's calls are many and quick, so logging them would slow a replay most.
        endpoints = {
            role: own if own.embedded and tapes is not None else _noted(own, done.exchanges)
            for role, own in self._endpoints.items()
        }
        resources = Resources(endpoints, self._prompts, self._corpus)
        config = for_repeat(self._config, repeat)

        async def work() -> None:
            attempt = Attempt(
                question, config, resources, mirror=_in_span, tapes=tapes or (), may_call=may_call
            )
            try:
                await attempt.run(self._arm, triage_only=self._triage_only)
            finally:
                done.result = attempt.result()

        if tapes is None:
            return await work()
        thread = ThreadPoolExecutor(1)
        try:
            await on_virtual_clock(work(), thread)
        finally:
            thread.shutdown(wait=False)


@dataclass(frozen=True)
class _NotedModel:
    endpoint: Endpoint
    exchanges: dict[int, Exchange]

    async def complete(self, request: Request) -> Reply:
        noted = self.exchanges[_span_id.get()] = Exchange(self.endpoint.config, request)
        call = self.endpoint.model.complete(request)
        try:
            noted.reply = await (call if self.endpoint.embedded else on_real_loop(call))
        except Exception as error:
            noted.error = f"{type(error).__name__}: {error}"
            raise
        return noted.reply


def _noted(endpoint: Endpoint, exchanges: dict[int, Exchange]) -> Endpoint:
    fallback = endpoint.fallback and _noted(endpoint.fallback, exchanges)
    return replace(endpoint, model=_NotedModel(endpoint, exchanges), fallback=fallback)


@asynccontextmanager
async def _in_span(span: Span) -> AsyncIterator[None]:
    token = _span_id.set(span.span_id)
    try:
        yield
    finally:
        _span_id.reset(token)
