"""The scorers that ask a judge about the Markdown that a reader gets."""

from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from evals.grading import ChecklistGrade, CitationGrade, grade_checklist, grade_citations
from evals.grading.trace import quotes_of
from evals.judges import Judge, JudgeConfig, load_judge
from evals.judges.choice import choose_judge
from evals.judges.config import AUTO
from evals.judges.spending import CapReached
from evals.runner.scorers.context import scoring_context
from evals.runner.solver import Research
from evals.runs.columns import checklist_values, citation_values
from evals.runs.facts import judged_facts
from evals.runs.preparation import LIVE_WEB, corpus_of
from evals.suites.question import Question
from research_system import InputError
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.tools.corpus import Corpus

_Grader = Callable[[TaskState, Target, Judge], Awaitable[tuple[Score, bool]]]
"""Gives a score, and whether the judge failed on any of its items."""


def checklist_scorer(judge: str | dict[str, Any], pass_recall: float) -> Scorer:
    async def score(state: TaskState, target: Target, judge: Judge) -> tuple[Score, bool]:
        # A sample from another dataset has its facts as its target.
        checklist = state.metadata.get("checklist", {"facts": list(filter(None, target))})
        question = Question(id=str(state.sample_id), question=state.input_text, **checklist)
        markdown = state.output.completion
        grade = await grade_checklist(question, markdown, judge, pass_recall=pass_recall)
        recalled = [result.judgment.supported for result in grade.fact_results]
        missed = [f"- {text}" for text in grade.missed]
        return Score(
            value=checklist_values(grade, markdown) | {"judge_usd": grade.usd},
            metadata={"recalled": recalled, "facts": judged_facts(grade)} | _criteria(grade),
            explanation="\n".join(["Missed:", *missed]) if missed else None,
        ), grade.judge_failed

    return _scorer("checklist", judge, score)


def citation_scorer(judge: str | dict[str, Any]) -> Scorer:
    async def score(state: TaskState, target: Target, judge: Judge) -> tuple[Score, bool]:
        stored = state.store_as(Research)
        report, answer = stored.report, stored.answer
        fetched = report.pages if report else answer.pages if answer else []
        is_live = fetched or state.metadata.get("corpus_hash") == LIVE_WEB.hash
        grade = await grade_citations(
            state.output.completion,
            quotes_of(report) if report else answer.quotes if answer else None,
            {page.url: page for page in fetched} if is_live else _corpus(state).pages or None,
            judge,
            sources=answer.sources if answer else (),
            had_only_pages=answer.had_only_corpus if answer else report is not None,
            question=state.input_text,
        )
        values = citation_values(grade) | {"judge_usd": grade.usd}
        return Score(value=values, metadata={"claims": _claims(grade)}), grade.judge_failed

    return _scorer("citations", judge, score)


def _scorer(name: str, judge: str | dict[str, Any], grader: _Grader) -> Scorer:
    """Wrap a grader with the choice of judge, the run's cap and the journal of scores."""
    config = JudgeConfig.model_validate({"name": judge} if isinstance(judge, str) else judge)
    load = cache(load_judge)
    if config.name != AUTO:
        load(config)

    async def score(state: TaskState, target: Target) -> Score | None:
        context, stored = scoring_context(), state.store_as(Research)
        journal, key = context.journal and context.journal.of_scorer(name), str(state.sample_id)
        if stored.unscored:
            return None
        if journal and (kept := journal.read_as(Score, key, state.epoch)):
            return kept
        try:
            chosen = context.judge or load(_settled(config, stored))
            scored, has_failures = await grader(state, target, chosen)
        except CapReached as stop:
            # The report is in the journal, and is judged when the run goes on.
            context.budget.refused, stored.unscored = str(stop), "The run reached its cap."
            return None
        if journal and not has_failures:
            journal.write(key, state.epoch, scored)
        return scored

    return score


def _settled(config: JudgeConfig, stored: Research) -> JudgeConfig:
    """Choose a local judge for `auto`, which only a task that `inspect eval` started still has.

    Its model cannot be the judge, because only Inspect knows that model's address and key.
    """
    report = stored.report
    copies = report and all(s.model == EMBEDDED_MODEL for s in report.trace if s.model)
    return choose_judge(config, [[ModelConfig()] if copies else []]).config


def _criteria(grade: ChecklistGrade) -> dict[str, Any]:
    judged = [
        {
            "criterion": r.text,
            "weight": r.weight,
            "met": r.judgment.supported,
            "reason": r.judgment.reason,
        }
        for r in grade.criterion_results
    ]
    return {"criteria": judged} if judged else {}


def _claims(grade: CitationGrade) -> list[dict[str, Any]]:
    return [
        {
            "claim": result.claim,
            "context": list(result.context),
            "urls": list(result.urls),
            "evidence": result.evidence,
            "supported": result.judgment.supported,
            "score": result.judgment.score,
            "reason": result.judgment.reason,
        }
        for result in grade.claim_results
    ]


def _corpus(state: TaskState) -> Corpus:
    """The pages that the run had. Other pages would give a precision that means nothing."""
    suite, path = state.metadata.get("suite"), state.metadata.get("corpus")
    if not (suite or path):
        raise InputError(f'Sample {state.sample_id}: its metadata needs a "suite" or a "corpus".')
    if state.metadata.get("corpus_hash", "") is None:
        return Corpus([])
    corpus = corpus_of(suite, Path(path) if path else None)
    if state.metadata.get("corpus_hash", corpus.hash) != corpus.hash:
        raise InputError(f"{path or suite}: the pages have changed since the run; restore them.")
    return corpus
