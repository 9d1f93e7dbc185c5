"""The scorers that ask a judge about the Markdown that a reader gets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from evals.grading import grade_checklist, grade_citations
from evals.judges import Judge, JudgeConfig, load_judge
from evals.preparation import LIVE_WEB, corpus_of
from evals.runs.rows import checklist_values, citation_values, judged_claims, quotes_of, recalled
from evals.solver import Research
from evals.suites.question import Question
from research_system import InputError, Report
from research_system.tools.page import Page


def checklist_scorer(judge: str | dict[str, Any], pass_recall: float) -> Scorer:
    loaded = _load(judge)

    async def score(state: TaskState, target: Target) -> Score:
        # A sample from another dataset has its facts as its target.
        checklist = state.metadata.get("checklist", {"facts": list(filter(None, target))})
        question = Question(id=str(state.sample_id), question=state.input_text, **checklist)
        grade = await grade_checklist(
            question, state.output.completion, loaded, pass_recall=pass_recall
        )
        missed = [f"- {r.text}" for r in grade.fact_results if r.judgment.supported is False]
        return Score(
            value=checklist_values(grade),
            metadata={"recalled": recalled(grade)},
            explanation="\n".join(["Missed:", *missed]) if missed else None,
        )

    return score


def citation_scorer(judge: str | dict[str, Any]) -> Scorer:
    loaded = _load(judge)

    async def score(state: TaskState, target: Target) -> Score:
        report = state.store_as(Research).report
        quotes = quotes_of(report) if report else None
        pages = _pages(state, report)
        grade = await grade_citations(state.output.completion, quotes, pages, loaded)
        return Score(value=citation_values(grade), metadata={"claims": judged_claims(grade)})

    return score


def _load(judge: str | dict[str, Any]) -> Judge:
    return load_judge(
        JudgeConfig.model_validate({"name": judge} if isinstance(judge, str) else judge)
    )


def _pages(state: TaskState, report: Report | None) -> Mapping[str, Page] | None:
    """The pages that the run had. Other pages would give a precision that means nothing."""
    if state.metadata.get("corpus_hash") == LIVE_WEB.hash:
        return {page.url: page for page in report.pages} if report else None
    suite, path = state.metadata.get("suite"), state.metadata.get("corpus")
    if not (suite or path):
        raise InputError(f'Sample {state.sample_id}: its metadata needs a "suite" or a "corpus".')
    corpus = corpus_of(suite, Path(path) if path else None)
    if state.metadata.get("corpus_hash", corpus.hash) != corpus.hash:
        raise InputError(f"{path or suite}: the pages have changed since the run; restore them.")
    return corpus.pages or None
