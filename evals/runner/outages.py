"""Tells a provider's outage from a system's own failures, so that it does not become a score."""

from collections import defaultdict
from dataclasses import dataclass, field

from evals.arms.errors import Outage
from evals.runner.journal import Journal, SampleResult
from evals.runs.recording import TaskKey
from research_system import Report
from research_system.models.protocol import RateLimited, Rejected, TimedOut, Unavailable

# A provider that rejects every call may be telling of the account, in words that we do not know.
_TRANSPORT = tuple(f"{kind.__name__}:" for kind in (RateLimited, TimedOut, Unavailable, Rejected))
_FAILURES = 10


def provider_fault(report: Report) -> str | None:
    """The error of a step or agent that the provider left unanswered, retries and all."""
    errors = (span.error or "" for span in report.trace if span.kind in ("step", "agent"))
    no_web = report.trace[0].details.get("outage") if report.trace else None
    return next((error for error in errors if error.startswith(_TRANSPORT)), no_web)


@dataclass
class _History:
    """Of the whole run, or of one Dask worker."""

    touched: list[TaskKey] = field(default_factory=list)
    """The latest tasks in a row that met a provider's fault."""
    failures: int = 0
    """How many of those failed."""
    fault: str | None = None
    has_succeeded: bool = False


class OutageDetector:
    """Writes finished tasks to the journal, and raises `Outage` when the provider stays down."""

    def __init__(self, journal: Journal | None) -> None:
        self._journal = journal
        # One worker may be cut off from the provider while the others are not.
        self._by_worker: defaultdict[str, _History] = defaultdict(_History)
        self._by_worker[""].has_succeeded = bool(journal and journal.count())

    def record(self, key: TaskKey, result: SampleResult, worker: str = "") -> None:
        fault = provider_fault(result.report) if result.report else None
        failed = bool(fault and result.report and result.report.status == "failed")
        if self._journal:
            self._journal.write(*key, result, failed=failed)
        for where in dict.fromkeys([worker, ""]):
            history = self._by_worker[where]
            history.touched = [*history.touched, key] if fault else []
            history.failures = history.failures + failed if fault else 0
            history.fault, history.has_succeeded = fault, history.has_succeeded or not failed
            if history.failures >= _FAILURES:
                # The tasks that were under way when it began are its victims too.
                for victim in history.touched:
                    if self._journal:
                        self._journal.forget(*victim)
                raise _outage(where, f"{_FAILURES} tasks in a row failed. {fault}")

    def check_end(self) -> None:
        """Raise `Outage` if every task failed, in a run too short for `record` to have noticed."""
        for where, history in sorted(self._by_worker.items(), reverse=True):
            if history.fault and not history.has_succeeded:
                raise _outage(where, f"every task failed. {history.fault}")


def _outage(worker: str, cause: str) -> Outage:
    place = f"Dask worker {worker}: " if worker else ""
    return Outage(f"{place}The provider is down, or refuses every call: {cause}")
