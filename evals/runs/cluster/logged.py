"""A run on a cluster as an Inspect task, so that its log reads as a local run's does."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any

from inspect_ai import Task, task_with
from inspect_ai.log import transcript
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import Generate, Solver, TaskState, solver

from evals.inspect_models import ThroughInspect, inspect_name, share_price
from evals.runs.cluster.job import Exchange
from evals.runs.cluster.remote import Outcome, RemoteRun
from evals.runs.rows import Verdicts
from evals.scorers.judged import checklist_score, citation_score
from evals.solver import RESUMED, leave, mirror
from evals.tasks import build_task
from research_system.models.catalog import open_endpoint
from research_system.models.protocol import ModelError, Reply, Request
from research_system.trace import Span


def logged_task(remote: RemoteRun) -> Task:
    setup, manifest = remote.run.setup, remote.run.manifest
    questions = {question.id: question for question in setup.suite.questions}
    judged: dict[tuple[str | int, int], Verdicts] = {}

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        done = await remote.task(questions[str(state.sample_id)], state.epoch)
        if done.resumed:
            transcript().info(RESUMED)
        await _retell(done)
        leave(state, done.entry, manifest.max_usd)
        if done.verdicts:
            judged[state.sample_id, state.epoch] = done.verdicts
        return state

    @solver(name="pipeline_on_dask")
    def pipeline(arm: str, stage: str, config: dict[str, Any]) -> Solver:
        return solve

    task = build_task(setup, manifest.mode, manifest.repeats)
    scorers = list(task.scorer or ())
    if setup.stage == "full":
        scorers[:2] = (
            _as(scorers[0], lambda s: checklist_score(judged[s.sample_id, s.epoch].facts)),
            _as(scorers[1], lambda s: citation_score(judged.pop((s.sample_id, s.epoch)).cited)),
        )
    solving = pipeline(manifest.mode, setup.stage, manifest.config)
    return task_with(task, solver=solving, scorer=scorers)


def _as(scorer: Scorer, given: Callable[[TaskState], Score]) -> Scorer:
    """A worker's score, under the name and arguments with which `inspect score` works it out."""

    @wraps(scorer)
    async def score(state: TaskState, target: Target) -> Score:
        return given(state)

    return score


@dataclass(frozen=True)
class _Answered:
    exchange: Exchange

    async def complete(self, request: Request) -> Reply:
        if self.exchange.reply is None:
            raise ModelError(self.exchange.error)
        return self.exchange.reply


async def _retell(done: Outcome) -> None:
    """Put a task's spans and model calls in the transcript. No model is called."""
    children: defaultdict[int | None, list[Span]] = defaultdict(list)
    for span in () if done.resumed else done.entry.report.trace:
        children[span.parent_id].append(span)

    async def tell(parent: int | None) -> None:
        for span in children[parent]:
            async with mirror(span):
                if exchange := done.exchanges.get(span.span_id):
                    await _log_call(exchange, by_fallback="fallback_for" in span.details)
                await tell(span.span_id)

    await tell(None)


async def _log_call(exchange: Exchange, *, by_fallback: bool) -> None:
    config, request, answered = exchange.model, exchange.request, _Answered(exchange)
    name = inspect_name(config.name)
    model = get_model(name) if by_fallback else get_model(role=request.role, default=name)
    share_price(str(model), open_endpoint(config, "model", answered))
    with suppress(ModelError):
        await ThroughInspect(model, config, answered).complete(request)
