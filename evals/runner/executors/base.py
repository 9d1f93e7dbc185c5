"""What the solver asks of an executor."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar

from inspect_ai.solver import Generate, TaskState

from evals.judges import Judge
from evals.runner.journal import SampleResult
from evals.runs.recording import TaskKey


@dataclass
class ActiveSample:
    """One task on its way through the solver. The executor fills in the last three fields."""

    state: TaskState
    generate: Generate
    may_call: bool = True
    """Whether live calls are allowed. If not, a call that is not recorded raises `Unrecorded`."""
    result: SampleResult | None = None
    """Set even if the task is interrupted, since it has cost money by then."""
    live_usd: float = 0.0
    """What an agent's attempts cost, whether or not they gave a result."""
    worker: str = ""
    """The address of the Dask worker that ran it."""

    @property
    def key(self) -> TaskKey:
        return str(self.state.sample_id), self.state.epoch


class Executor(ABC):
    name: ClassVar[str]
    """What the Inspect log calls it."""
    judge: Judge | None = None
    """A judge for the scorers to use in place of their own."""

    @abstractmethod
    async def execute(self, sample: ActiveSample) -> None:
        """Do the task and set `sample.result`. Any error but `Unrecorded` ends the run."""

    def running(self) -> AbstractContextManager[object]:
        """A context to hold while the evaluation runs."""
        return nullcontext()
