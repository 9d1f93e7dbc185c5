"""From a task's trace to the first stage that lost each of its missed facts."""

from dataclasses import replace

from evals.diagnosis.agents import lost_by_agent
from evals.diagnosis.planning import (
    asked_for,
    has_the_whole_question,
    not_planned,
    subject_not_found,
)
from evals.diagnosis.research import lost_in_research
from evals.diagnosis.sources import Sources
from evals.diagnosis.stages import LossStage, LostFact
from evals.diagnosis.trail import Trail
from evals.diagnosis.wording import WantedFact
from evals.diagnosis.writing import (
    findings_with,
    in_the_report,
    lost_in_calculation,
    lost_in_revision,
    lost_in_writing,
)
from evals.judges import Judge
from evals.runs.preparation import LIVE_WEB
from evals.runs.traces import TraceRow
from evals.suites.question import Question
from research_system.tools.corpus import Corpus
from research_system.trace import Span


class FactTracer:
    """It remembers what it has read of the corpus, so one serves all runs on the same pages."""

    def __init__(self, corpus: Corpus, judge: Judge) -> None:
        self._judge = judge
        self._sources = None if corpus.hash == LIVE_WEB.hash else Sources(corpus)
        self._checklists: dict[Question, list[WantedFact]] = {}

    def losses(self, row: TraceRow) -> dict[int, LostFact]:
        """By the fact's place on the checklist. An unjudged fact is not known to be lost."""
        missed = [at for at, recalled in enumerate(row.recalled) if recalled is False]
        if not missed:
            return {}
        if not (row.answer or (row.report and row.report.trace)):
            return dict.fromkeys(
                missed, LostFact("not_planned", "crashed", "The task left no trace.")
            )
        question = row.question
        if question not in self._checklists:
            self._checklists[question] = [
                WantedFact(f, question, self._judge) for f in question.facts
            ]
        checklist = self._checklists[question]
        done = row.answer or row.report
        sources = self._sources or Sources(Corpus(done.pages if done else []), live=True)
        if row.answer:
            return {at: lost_by_agent(checklist[at], row.answer, sources) for at in missed}
        assert row.report
        walk = _Walk(Trail(row.report), [checklist[at] for at in missed], sources)
        return {at: walk.loss(checklist[at]) for at in missed}


class _Walk:
    def __init__(self, trail: Trail, missed: list[WantedFact], sources: Sources) -> None:
        self._trail = trail
        self._missed = missed
        self._sources = sources
        self._found: dict[WantedFact, LostFact | None] = {}

    def loss(self, wanted: WantedFact) -> LostFact:
        if not (loss := self._found.get(wanted)):
            # Marks it as in progress: two facts can each be the other's look-up.
            self._found[wanted] = None
            loss = self._found[wanted] = self._follow(wanted)
        return loss

    def _follow(self, wanted: WantedFact) -> LostFact:
        """A stage that the fact is seen to have passed did not lose it, so look late first."""
        trail, sources = self._trail, self._sources
        findings = findings_with(wanted, trail, sources)
        # A crash after the research explains nothing about a fact that it had not found.
        if trail.crash and (findings or not trail.step("synthesis")):
            return _crashed(trail, trail.crash, is_noted=bool(findings))
        if loss := lost_in_revision(wanted, trail):
            return loss
        if findings:
            return lost_in_writing(wanted, trail, findings)
        if loss := in_the_report(wanted, trail):
            return loss
        if not sources.stating(wanted) and (loss := lost_in_calculation(wanted, trail)):
            return loss
        loss = self._before_findings(wanted)
        if loss.cause in ("not_asked", "never_searched") and (told := trail.decisions("clarified")):
            assumed = told[0].details.get("assumption") or told[0].details["answer"]
            return LostFact(
                loss.stage, "assumed_otherwise", loss.evidence, told[0].span_id, quote=assumed
            )
        return loss

    def _before_findings(self, wanted: WantedFact) -> LostFact:
        trail, sources = self._trail, self._sources
        agents = asked_for(wanted, trail)
        if not agents and wanted.is_hidden and trail.agents:
            if loss := subject_not_found(wanted, trail, self._look_up_lost(wanted), sources):
                return loss
            whole = [a for a in trail.agents if has_the_whole_question(wanted, trail, a)]
            agents = whole or trail.agents
        if not agents:
            return not_planned(wanted, trail)
        return lost_in_research(wanted, trail, agents, sources)

    def _look_up_lost(self, wanted: WantedFact) -> LostFact | None:
        """The loss of the fact that gives this one's subject, if no agent ever had it."""
        for earlier in self._missed:
            if self._found.get(earlier, True) is None or not earlier.leads_to(wanted):
                continue
            loss = self.loss(earlier)
            if not findings_with(earlier, self._trail, self._sources):
                if loss.cause == "blocked":
                    return loss
                return replace(loss, evidence=f"It needed “{earlier.fact.text}” {loss.evidence}")
        return None


def _crashed(trail: Trail, crash: Span, *, is_noted: bool) -> LostFact:
    """On the first stage that the fact had not passed."""
    stage: LossStage = "not_retrieved" if trail.agents else "not_planned"
    if is_noted:
        stage = "removed_by_verifier" if trail.step("verification") else "dropped_by_lead"
    said = f"The task crashed in “{crash.name}”: {crash.error or 'the trace has no error'}"
    return LostFact(stage, "crashed", said, crash.span_id)
