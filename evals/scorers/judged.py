"""The scorers that ask a judge about the Markdown that a reader gets."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from evals.grading import ChecklistGrade, CitationGrade, grade_checklist, grade_citations
from evals.judges import Judge, JudgeConfig, load_judge
from evals.judges.choice import choose_judge
from evals.judges.config import AUTO
from evals.preparation import LIVE_WEB, corpus_of
from evals.runs.facts import judged_facts
from evals.runs.rows import checklist_values, citation_values, judged_claims, recalled
from evals.scorers.kept import keep_score, kept_score
from evals.solver import Research, evidence_of
from evals.suites.question import Question
from research_system import InputError
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page


def checklist_scorer(judge: str | dict[str, Any], pass_recall: float) -> Scorer:
    judge_for = _judges(judge)

    async def score(state: TaskState, target: Target) -> Score:
        if kept := kept_score("checklist", state):
            return kept
        # A sample from another dataset has its facts as its target.
        checklist = state.metadata.get("checklist", {"facts": list(filter(None, target))})
        question = Question(id=str(state.sample_id), question=state.input_text, **checklist)
        grade = await grade_checklist(
            question, state.output.completion, judge_for(state), pass_recall=pass_recall
        )
        scored = checklist_score(grade)
        # What the judge failed on gets another try when a run is resumed.
        if not (grade.facts_unjudged or grade.forbidden_unjudged or grade.unanswerable_unjudged):
            keep_score("checklist", state, scored)
        return scored

    return score


def checklist_score(grade: ChecklistGrade) -> Score:
    missed = [f"- {r.text}" for r in grade.fact_results if r.judgment.supported is False]
    return Score(
        value=checklist_values(grade),
        metadata={"recalled": recalled(grade), "facts": judged_facts(grade)},
        explanation="\n".join(["Missed:", *missed]) if missed else None,
    )


def citation_scorer(judge: str | dict[str, Any]) -> Scorer:
    judge_for = _judges(judge)

    async def score(state: TaskState, target: Target) -> Score:
        if kept := kept_score("citations", state):
            return kept
        quotes, fetched = evidence_of(stored := state.store_as(Research))
        answer = stored.answer
        is_live = state.metadata.get("corpus_hash") == LIVE_WEB.hash
        pages: dict[str, Page] | None
        if is_live or fetched:
            pages = {page.url: page for page in fetched}
        else:
            pages = _corpus(state).pages or None
        grade = await grade_citations(
            state.output.completion,
            quotes,
            pages,
            judge_for(state),
            sources=answer.sources if answer else (),
            had_only_pages=answer.had_only_corpus if answer else stored.report is not None,
        )
        scored = citation_score(grade)
        if not grade.judge_failed:
            keep_score("citations", state, scored)
        return scored

    return score


def citation_score(grade: CitationGrade) -> Score:
    return Score(value=citation_values(grade), metadata={"claims": judged_claims(grade)})


def _judges(judge: str | dict[str, Any]) -> Callable[[TaskState], Judge]:
    """The judge of each sample.

    Only a task that Inspect started still has `auto`. Its model's address and key are Inspect's,
    so the judge is then a local one.
    """
    config = JudgeConfig.model_validate({"name": judge} if isinstance(judge, str) else judge)
    load = cache(load_judge)
    if config.name != AUTO:
        load(config)

    def judge_for(state: TaskState) -> Judge:
        report = state.store_as(Research).report
        copies = report and all(s.model == EMBEDDED_MODEL for s in report.trace if s.model)
        return load(choose_judge(config, [[ModelConfig()] if copies else []]).config)

    return judge_for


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
