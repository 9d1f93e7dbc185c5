"""Telling a web that gave nothing from one that had nothing to give."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_system.trace import Span


@dataclass(frozen=True)
class WebOutage:
    """Why a task could not read one page."""

    note: str
    unanswered: Sequence[Span]
    """Empty where the sites answered, and their pages were refused or missing."""

    @property
    def outage(self) -> list[Span]:
        """The calls that the web left unanswered, and not a limit of the task's own."""
        return [span for span in self.unanswered if not _was_cut_off(span)]


def blackout(trace: Sequence[Span]) -> WebOutage | None:
    calls = [span for span in trace if span.kind == "web"]
    searches = [span for span in calls if span.name == "search"]
    if searches and all(span.error for span in searches):
        return WebOutage(f"No web search was answered: {_cause(searches)}.", searches)
    fetches = [span for span in calls if span.name == "fetch"]
    # An address that a model made up may well lead nowhere.
    listed = {url.partition("#")[0] for span in trace for url in span.details.get("urls", ())}
    tried = [span for span in fetches if span.details["url"] in listed]
    if not tried or not all(span.error for span in fetches):
        return None
    silent = all(span.details.get("unreachable") or _was_cut_off(span) for span in tried)
    note = f"No page that search returned could be read: {_cause(tried)}."
    return WebOutage(note, tried if silent else [])


def _was_cut_off(span: Span) -> bool:
    return span.error == "CancelledError"


def _cause(spans: Sequence[Span]) -> str:
    causes = dict.fromkeys(str(span.error) for span in spans if not _was_cut_off(span))
    return "; ".join(list(causes)[:3]) or "the time limit came first"
