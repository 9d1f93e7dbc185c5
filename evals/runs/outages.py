"""Telling a provider's outage from a system's failures, so that it does not become a score."""

from evals.runs.journal import Entry, Journal
from research_system import FatalError, Report
from research_system.models.protocol import RateLimited, TimedOut, Unavailable

_TRANSPORT = tuple(f"{error.__name__}:" for error in (RateLimited, TimedOut, Unavailable))
_FAILURES = 10


class Outage(FatalError):
    """The provider is down, so the run has no result yet."""


def provider_fault(report: Report) -> str | None:
    """The error of a step or agent that the provider left unanswered, retries and all."""
    errors = (span.error or "" for span in report.trace if span.kind in ("step", "agent"))
    no_web = report.trace[0].details.get("outage") if report.trace else None
    return next((error for error in errors if error.startswith(_TRANSPORT)), no_web)


class OutageWatch:
    """Journals finished tasks, and stops the run when the provider stays down."""

    def __init__(self, journal: Journal | None) -> None:
        self._journal = journal
        self._streak: list[tuple[str, int]] = []
        self._failures = 0

    def record(self, key: tuple[str, int], entry: Entry) -> None:
        fault = provider_fault(entry.report)
        failed = bool(fault) and entry.report.status == "failed"
        self._streak = [*self._streak, key] if fault else []
        self._failures = self._failures + failed if fault else 0
        if self._journal:
            self._journal.write(*key, entry, failed=failed)
        if self._failures >= _FAILURES:
            # The tasks that were under way when it began are its victims too.
            for victim in self._streak:
                if self._journal:
                    self._journal.forget(*victim)
            raise Outage(f"The provider is down: {_FAILURES} tasks in a row failed. {fault}")
