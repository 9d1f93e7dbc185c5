"""The scorers that ask a judge about the Markdown that a reader gets."""

from pathlib import Path
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from evals.grading import ChecklistGrade, CitationGrade, grade_checklist, grade_citations
from evals.judges import Judge, JudgeConfig, load_judge
from evals.preparation import LIVE_WEB, corpus_of
from evals.runs.facts import judged_facts
from evals.runs.rows import checklist_values, citation_values, judged_claims, recalled
from evals.solver import Research, evidence_of
from evals.suites.question import Question
from research_system import InputError
from research_system.tools.corpus import Corpus


def checklist_scorer(judge: str | dict[str, Any], pass_recall: float) -> Scorer:
    loaded = _load(judge)

    async def score(state: TaskState, target: Target) -> Score:
        # A sample from another dataset has its facts as its target.
        checklist = state.metadata.get("checklist", {"facts": list(filter(None, target))})
        question = Question(id=str(state.sample_id), question=state.input_text, **checklist)
        grade = await grade_checklist(
            question, state.output.completion, loaded, pass_recall=pass_recall
        )
        return checklist_score(grade)

    return score


def checklist_score(grade: ChecklistGrade) -> Score:
    missed = [f"- {r.text}" for r in grade.fact_results if r.judgment.supported is False]
    return Score(
        value=checklist_values(grade),
        metadata={"recalled": recalled(grade), "facts": judged_facts(grade)},
        explanation="\n".join(["Missed:", *missed]) if missed else None,
    )


def citation_scorer(judge: str | dict[str, Any]) -> Scorer:
    loaded = _load(judge)

    async def score(state: TaskState, target: Target) -> Score:
        quotes, fetched = evidence_of(stored := state.store_as(Research))
        if state.metadata.get("corpus_hash") != LIVE_WEB.hash:
            pages = _corpus(state).pages or None
        else:
            # Where no site could be reached, nothing says that an agent's citations are wrong.
            is_known = fetched or stored.report or (stored.answer and stored.answer.reached_web)
            pages = {page.url: page for page in fetched} if is_known else None
        return citation_score(await grade_citations(state.output.completion, quotes, pages, loaded))

    return score


def citation_score(grade: CitationGrade) -> Score:
    return Score(value=citation_values(grade), metadata={"claims": judged_claims(grade)})


def _load(judge: str | dict[str, Any]) -> Judge:
    return load_judge(
        JudgeConfig.model_validate({"name": judge} if isinstance(judge, str) else judge)
    )


def _corpus(state: TaskState) -> Corpus:
    """The pages that the run had. Other pages would give a precision that means nothing."""
    suite, path = state.metadata.get("suite"), state.metadata.get("corpus")
    if not (suite or path):
        raise InputError(f'Sample {state.sample_id}: its metadata needs a "suite" or a "corpus".')
    corpus = corpus_of(suite, Path(path) if path else None)
    if state.metadata.get("corpus_hash", corpus.hash) != corpus.hash:
        raise InputError(f"{path or suite}: the pages have changed since the run; restore them.")
    return corpus
