"""The one Inspect solver. It has an executor do each task, and stores the result for scoring."""

from functools import lru_cache
from typing import Any, Literal

from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.solver import Generate, TaskState
from inspect_ai.util import StoreModel
from pydantic import AliasChoices, Field

from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.journal import Journal, SampleResult
from evals.runner.outages import OutageDetector
from evals.runner.spending import RunBudget
from evals.runs.answer import AgentAnswer
from evals.runs.recording import TaskKey
from research_system import Report
from research_system.files import Json
from research_system.masking import mask
from research_system.recording.tape import Unrecorded

RESUMED = "Finished before an interruption; logs/interrupted has its calls."
_EITHER_NAME = AliasChoices("report_json", "report")


class Research(StoreModel):
    """What the solver leaves in the log, so that it can be scored again.

    Logs hold the name of this class, so it cannot be renamed.
    """

    format_version: Literal[1, 2] = 2
    report_json: str | Json | None = Field(None, validation_alias=_EITHER_NAME)
    """The report as text: Inspect walks through each stored value many times, and text is one."""
    crash: str | None = None
    cap_usd: float | None = None
    answer: AgentAnswer | None = None
    """In place of `report` and the two above, for an agent other than the pipeline."""
    unscored: str | None = None
    """Why the task has no scores. A run with such a task is unfinished."""

    @property
    def report(self) -> Report | None:
        """The pipeline's report. Version 1 of the store has it as an object, named `report`."""
        stored = self.report_json or self.store.get("Research:report")
        return _parsed(stored) if isinstance(stored, str) else Report(**stored) if stored else None


@lru_cache(maxsize=32)
def _parsed(report: str) -> Report:
    return Report.model_validate_json(report)


class ResearchSolver:
    """`metadata` is given to each sample once its task is done, so no arm can see a checklist."""

    def __init__(
        self,
        executor: Executor,
        cap_usd: float,
        journal: Journal | None = None,
        budget: RunBudget | None = None,
        metadata: dict[str, dict[str, Any]] | None = None,
    ) -> None:
        self._executor, self._cap_usd, self._journal = executor, cap_usd, journal
        self._budget, self._metadata = budget or RunBudget(), metadata
        self.outages = OutageDetector(journal)

    async def __call__(self, state: TaskState, generate: Generate) -> TaskState:
        sample = ActiveSample(state, generate)
        if self._journal and (finished := self._journal.read(*sample.key)):
            transcript().info(RESUMED)
            self._store(state, sample.key, finished)
        else:
            await self._execute(sample)
        if self._budget.cannot_finish:
            state.store_as(Research).unscored = "The run lacks a call that it may not make."
        return state

    async def _execute(self, sample: ActiveSample) -> None:
        # With only part of its cap, a task would score worse for that, and not for the change.
        async with self._budget.cap.hold(self._cap_usd) as affordable:
            sample.may_call = affordable and not self._budget.no_calls
            try:
                await self._executor.execute(sample)
            except Unrecorded as miss:
                self._budget.lack(miss, self._cap_usd)
                sample.state.store_as(Research).unscored = f"It was not finished: {miss}."
                return
            except BaseException:
                # Inspect scores a sample that one of its own limits ended.
                if sample.result:
                    self._store(sample.state, sample.key, sample.result)
                raise
            finally:
                self._budget.cap.pay(
                    sample.live_usd + (sample.result.usd if sample.result else 0.0)
                )
        assert sample.result
        self._store(sample.state, sample.key, sample.result)
        self.outages.record(sample.key, sample.result, sample.worker)

    def _store(self, state: TaskState, key: TaskKey, result: SampleResult) -> None:
        if self._metadata:
            state.metadata = self._metadata[key[0]]
        stored = state.store_as(Research)
        if result.report:
            stored.crash, stored.cap_usd = result.crash, self._cap_usd
            stored.report_json = mask(result.report.model_dump_json())
        else:
            stored.answer = result.answer
        state.output = ModelOutput.from_content(str(state.model), markdown := mask(result.markdown))
        if not state.messages or state.messages[-1].text != markdown:
            state.messages.append(state.output.message)
