"""The pipeline as an Inspect solver. It is given the question's text, and nothing else of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.solver import Generate, TaskState
from inspect_ai.util import StoreModel, span

from evals.arms.answer import Answer
from evals.grading import Quote
from evals.inspect_models import InspectLimit, role_endpoint
from evals.preparation import corpus_for
from evals.runs.attempt import Attempt, for_repeat
from evals.runs.journal import Entry, Journal
from evals.runs.outages import OutageWatch
from evals.runs.rows import quotes_of
from research_system import Config, InputError, Report
from research_system.config import ROLES, Mode
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.trace import Span

RESUMED = "Finished before an interruption; logs/interrupted has its calls."


class Research(StoreModel):
    """What the solver leaves in the log, so that it can be scored again."""

    format_version: Literal[1] = 1
    report: Report | None = None
    crash: str | None = None
    cap_usd: float | None = None
    answer: Answer | None = None
    """In place of the rest, for an agent other than the pipeline."""


def evidence_of(stored: Research) -> tuple[list[Quote] | None, list[Page]]:
    """The quotes that a task offered, if it offers any, and the pages that it had from the web."""
    if report := stored.report:
        return quotes_of(report), report.pages
    return (answer.quotes, answer.pages) if (answer := stored.answer) else (None, [])


class PipelineSolver:
    def __init__(
        self, arm: Mode, stage: str, config: dict[str, Any], suite: str | None, journal: str | None
    ) -> None:
        self._arm = arm
        self._triage_only = stage == "triage"
        self._config = Config.model_validate(config)
        self._suite = suite
        self._journal = Journal(Path(journal)) if journal else None
        self._prompts = Prompts(self._config.prompts)
        self._outages = OutageWatch(self._journal)

    async def __call__(self, state: TaskState, generate: Generate) -> TaskState:
        key = (str(state.sample_id), state.epoch)
        entry = self._journal.read(*key) if self._journal else None
        if entry:
            transcript().info(RESUMED)
            leave(state, entry, self._config.budget.max_usd)
            return state
        entry = await self._research(state)
        self._outages.record(key, entry)
        return state

    @cached_property
    def _corpus(self) -> Corpus:
        corpus = corpus_for(self._suite, self._config)
        if not self._triage_only:
            corpus.prepare()
        return corpus

    async def _research(self, state: TaskState) -> Entry:
        config = for_repeat(self._config, state.epoch)
        try:
            endpoints = {role: role_endpoint(config, role) for role in ROLES}
        except InputError as error:
            hint = str(error).replace("--set ", "-T settings=", 1).replace(" --set ", ",")
            raise InputError(hint) from None
        resources = Resources(endpoints, self._prompts, self._corpus)
        attempt = Attempt(state.input_text, config, resources, mirror=mirror)
        try:
            await attempt.run(self._arm, triage_only=self._triage_only)
        except InspectLimit as stop:
            raise stop.limit from None
        finally:
            leave(state, entry := attempt.entry(), self._config.budget.max_usd)
        return entry


def leave(state: TaskState, entry: Entry, cap_usd: float) -> None:
    stored = state.store_as(Research)
    stored.crash, stored.cap_usd = entry.crash, cap_usd
    stored.report = entry.report
    state.output = ModelOutput.from_content(str(state.model), entry.report.markdown)
    state.messages.append(state.output.message)


@asynccontextmanager
async def mirror(traced: Span) -> AsyncIterator[None]:
    """Steps and agents become Inspect's spans, and decisions its notes."""
    if traced.kind in ("step", "agent"):
        agent = "single agent" if traced.name == "a" else f"worker {traced.name}"
        async with span(agent if traced.kind == "agent" else traced.name, type=traced.kind):
            yield
        return
    if traced.kind == "decision":
        transcript().info(traced.details, source=traced.name)
    yield
