"""What a whole run may spend on live calls, and the tasks that it could not finish within that."""

from collections import Counter
from dataclasses import dataclass, field

from evals.judges.spending import SpendCap
from research_system.recording.tape import Unrecorded


@dataclass
class RunBudget:
    cap: SpendCap = field(default_factory=SpendCap)
    """For the arm and the judge together."""
    no_calls: str | None = None
    """Why no live call may be made, if none may."""
    unrecorded: Counter[str] = field(default_factory=Counter)
    """Tasks that needed a call which could not be made, by the step that needed it."""
    refused: str = ""
    """The cost that the cap last refused, as a clause."""
    departure: str = ""
    """How the first of those calls differs from a recorded one."""

    def lack(self, miss: Unrecorded, task_cap: float) -> None:
        """Note a task that needed a live call, and could not make it."""
        self.unrecorded[miss.step] += 1
        self.no_calls = self.no_calls or miss.why or None
        self.departure = self.departure or miss.departure
        if not self.no_calls:
            self.refused = f"the next may cost {task_cap:g}"

    @property
    def is_exhausted(self) -> bool:
        return bool(self.refused) or self.cap.spent > self.cap.usd

    @property
    def cannot_finish(self) -> bool:
        """Whether judging more reports would be wasted, since some task will never have one."""
        return bool(self.no_calls and self.unrecorded)

    def shortfall(self, scored: int, total: int) -> str | None:
        """Why only `scored` of `total` tasks have scores, if the budget is the cause."""
        if self.is_exhausted:
            return (
                f"The run stopped at its cap of {self.cap.usd:g} USD, with {self.cap.spent:.2f}"
                f" spent on {scored:,} of {total:,} tasks: {self.refused or 'nothing is left'}."
                " Raise --max-total-usd to go on."
            )
        if self.unrecorded:
            steps = ", ".join(f"{step}: {tasks:,}" for step, tasks in self.unrecorded.most_common())
            return (
                f"{self.unrecorded.total():,} of {total:,} tasks need a call that no recording"
                f" has ({steps}), and no live call may be made: {self.no_calls}"
            ) + f" In the first, {self.departure}." * bool(self.departure)
        return None
