"""One task's trace, arranged by who was asked what, and who saw what."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from evals.diagnosis.sources import Place
from research_system import Report
from research_system.report import Claim
from research_system.trace import Span

SINGLE_AGENT = "a"

Fate = Literal["kept", "unchecked", "rejected", "too_long"]


@dataclass
class TracedAgent:
    span: Span
    brief: str
    """Its sub-question, the fields that it was to fill, and the answers that it was given."""
    steps: list[Span] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "the agent" if self.span.name == SINGLE_AGENT else f"worker {self.span.name}"

    @cached_property
    def searches(self) -> list[Span]:
        return [span for span in self.steps if (span.kind, span.name) == ("tool", "search")]

    @cached_property
    def _seen(self) -> dict[str, list[tuple[Span, list[list[int]]]]]:
        seen: dict[str, list[tuple[Span, list[list[int]]]]] = {}
        for span in self.steps:
            of = span.details
            if (span.kind, span.name) == ("tool", "read"):
                seen.setdefault(of["url"], []).append((span, [[of["offset"], of["end"]]]))
            elif (span.kind, span.name) == ("tool", "find"):
                seen.setdefault(of["url"], []).append((span, of["shown"]))
            elif (span.kind, span.name) == ("tool", "search") and not span.error:
                for url, ranges in zip(of["urls"], of["shown"], strict=True):
                    seen.setdefault(url, []).append((span, ranges))
        return seen

    def looks_at(self, url: str) -> list[Span]:
        """The searches that returned the page, and the reads of it."""
        return [span for span, _ in self._seen.get(url, ())]

    def shown(self, place: Place) -> Span | None:
        """The first look after which it had seen the place from start to end."""
        missing = {place.start, place.end - 1}
        for span, ranges in self._seen.get(place.url, ()):
            missing = {at for at in missing if not any(a <= at < b for a, b in ranges)}
            if not missing:
                return span
        return None

    def replied_after(self, look: Span) -> bool:
        return any(
            s.kind == "model" and s.span_id > look.span_id and not s.error for s in self.steps
        )


class Trail:
    def __init__(self, report: Report) -> None:
        self.report = report
        self._named: dict[tuple[str, str], list[Span]] = {}
        for span in report.trace:
            self._named.setdefault((span.kind, span.name), []).append(span)

    def step(self, name: str) -> Span | None:
        return next(reversed(self._named.get(("step", name), ())), None)

    @property
    def code_runs(self) -> list[Span]:
        return self._named.get(("tool", "run"), [])

    def decisions(self, name: str) -> list[Span]:
        return self._named.get(("decision", name), [])

    @property
    def crash(self) -> Span | None:
        """The innermost span that the crash ended. The harness keeps no Markdown of such a task."""
        spans = self.report.trace
        if self.report.markdown or not spans:
            return None
        ended = (span for span in reversed(spans) if span.error and span.error == spans[0].error)
        return next(ended, spans[0])

    @cached_property
    def agents(self) -> list[TracedAgent]:
        spawned = {span.details["agent_id"]: span.details for span in self.decisions("spawn")}
        agents: list[TracedAgent] = []
        owners: dict[int | None, TracedAgent] = {}
        for span in self.report.trace:
            if span.kind == "agent":
                told = spawned.get(span.name, {})
                extra = [*told.get("output_schema", ()), *told.get("earlier_answers", ())]
                agents.append(TracedAgent(span, "; ".join([span.details["question"], *extra])))
                owners[span.span_id] = agents[-1]
            elif owner := owners.get(span.parent_id):
                owner.steps.append(span)
                owners[span.span_id] = owner
        return agents

    @property
    def plan(self) -> list[dict[str, Any]]:
        return [step for span in self.decisions("plan") for step in span.details["steps"]]

    @property
    def unstaffed(self) -> Iterator[tuple[str, str]]:
        """The sub-questions that a limit left without a worker, each with that limit."""
        research = self.step("research")
        for skipped in research.details.get("unstaffed", ()) if research else ():
            if skipped["why"]:
                yield skipped["question"], skipped["why"]

    @cached_property
    def drafts(self) -> list[tuple[Claim, Fate]]:
        """Every claim that the lead wrote, and what became of it."""
        drafts: dict[str, tuple[Claim, Fate]] = {}
        for claim in self.report.claims:
            drafts[claim.claim_id] = claim, "kept" if claim.verified else "unchecked"
        for span in self.report.trace[:1]:
            for claim in map(Claim.model_validate, span.details.get("left_out", ())):
                drafts[claim.claim_id] = claim, "too_long" if claim.verified else "unchecked"
        for span in self.decisions("unsupported"):
            for claim in map(Claim.model_validate, span.details["claims"]):
                drafts[claim.claim_id] = claim, "rejected"
        return list(drafts.values())
