"""Stops an evaluation early, at one of the gate's looks or when its money runs out."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore
from inspect_ai.util import EarlyStop, EarlyStopping
from pydantic import JsonValue

from evals.runner.spending import RunBudget
from evals.runs.recording import TaskKey

ScoreRow = dict[str, Any]


@dataclass(frozen=True)
class Look:
    """A pause after some more tasks, at which the run may be stopped."""

    tasks: Sequence[TaskKey]
    should_stop: Callable[[Sequence[ScoreRow]], bool]
    """Is given the rows of `scores.csv` so far."""


class EarlyStopper(EarlyStopping):
    """Holds back each look's tasks until the look before it has been taken.

    Inspect starts every question's first repeat before any second one, which is not the looks'
    order. So with looks, Inspect must be allowed to start all samples at once. They wait here, and
    at most `concurrency` are let through at a time. Repeats that are not in `tasks` are skipped.
    """

    def __init__(
        self, tasks: Sequence[TaskKey], looks: Sequence[Look], budget: RunBudget, concurrency: int
    ) -> None:
        self.reason: str | None = None
        """Why a look stopped the run, if one did."""
        self._looks, self._budget = looks, budget
        self._batch_of = dict.fromkeys(tasks, len(looks))
        self._batch_of |= {task: at for at, look in enumerate(looks) for task in look.tasks}
        self._left = Counter(self._batch_of.values())
        self._ended = [asyncio.Event() for _ in range(len(looks) + 1)]
        self._taken: set[int] = set()
        self._slots = asyncio.Semaphore(concurrency)
        self._rows: list[ScoreRow] = []

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        return "research-system"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        if (batch := self._batch_of.get((str(id), epoch))) is None:
            return EarlyStop(id=id, epoch=epoch, reason="This kind of question has fewer repeats.")
        if batch:
            await self._ended[batch - 1].wait()
            self._take_look(batch - 1)
        await self._slots.acquire()
        if reason := self.reason or (self._budget.is_exhausted and "The run reached its cap."):
            self.finish_sample((str(id), epoch), None)
            return EarlyStop(id=id, epoch=epoch, reason=reason)
        return None

    def finish_sample(self, task: TaskKey, row: ScoreRow | None) -> None:
        """Call this when a sample ends. `complete_sample` sees too little to make its row."""
        self._slots.release()
        if row and self._looks:
            self._rows.append(row)
        self._left[batch := self._batch_of[task]] -= 1
        if not self._left[batch]:
            self._ended[batch].set()

    async def complete_sample(
        self, id: str | int, epoch: int, scores: dict[str, SampleScore]
    ) -> None:
        pass

    async def complete_task(self) -> dict[str, JsonValue]:
        return {"looks_taken": len(self._taken), "reason": self.reason}

    def _take_look(self, at: int) -> None:
        # The tasks that happened to be recorded or affordable are no fair sample.
        is_partial = self._budget.unrecorded or self._budget.is_exhausted
        if at not in self._taken and not (self.reason or is_partial):
            self._taken.add(at)
            if self._looks[at].should_stop(self._rows):
                self.reason = "The run was stopped early."
