"""Brings an earlier run up to a later one's questions and judge, so that the two compare."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from evals.grading import VERSION, grade_checklist, grade_citations
from evals.grading.trace import Values
from evals.judges import load_judge
from evals.judges.config import LOCAL
from evals.reading import read_report
from evals.runs.answer import AgentAnswer
from evals.runs.columns import (
    CHECKLIST_COLUMNS,
    CITATION_COLUMNS,
    checklist_values,
    citation_values,
    scorer_columns,
)
from evals.runs.contents import Contents, read_contents
from evals.runs.folder import Run
from evals.runs.manifest import Manifest
from evals.runs.preparation import LIVE_WEB, Setup, prepare
from evals.runs.recording import TaskKey
from evals.runs.rescoring import rescored
from evals.runs.texts import read_answers
from evals.runs.version_1 import RECALL_COLUMNS, recorded_answers
from evals.stats.tables import count
from evals.suites.catalog import BUNDLED
from evals.terminal import tell
from research_system import InputError
from research_system.background import run_blocking
from research_system.files import digest
from research_system.settings import flatten

Answers = Mapping[TaskKey, AgentAnswer]

_NAMED = 5
_AT_ONCE = 8


class NoText(InputError):
    """A run must be graded again, and its reports are not there."""


@dataclass(frozen=True)
class QuestionCounts:
    compared: int
    added: int = 0
    removed: int = 0
    regraded: int = 0


@dataclass(frozen=True)
class Yardstick:
    """The questions, documents and judge of the later run."""

    manifest: Manifest
    contents: Contents
    load: Callable[[], Setup]
    """Gives them in full. It is called only where their text is needed."""
    may_run_scorers: bool = False
    """A finished run may come from anywhere, so the code that it names is not run."""

    @cached_property
    def setup(self) -> Setup:
        return self.load()

    @classmethod
    def of_plan(cls, manifest: Manifest, setup: Setup) -> "Yardstick":
        return cls(manifest, Contents.of(setup.suite), lambda: setup, may_run_scorers=True)

    @classmethod
    def of_run(cls, folder: Path, run: Run) -> "Yardstick":
        return cls(
            run.manifest, read_contents(folder, run), lambda: _setup_of(folder, run.manifest)
        )


@dataclass(frozen=True)
class Aligned:
    run: Run
    """The earlier run, on the questions in common and graded as the later one is."""
    counts: QuestionCounts
    notes: list[str] = field(default_factory=list)
    new_judge: bool = False
    stale: tuple[str, ...] = ()
    """The columns that another version of a scorer may have made."""

    def without_stale(self) -> "Aligned":
        scores = self.run.scores.drop(columns=list(self.stale))
        return replace(self, run=replace(self.run, scores=scores))


def align(folder: Path, run: Run, today: Yardstick) -> Aligned:
    """Raises `InputError`, or `NoText`."""
    aligned = _on_checklists(folder, run, today)
    had, has = ({(s.name, s.hash) for s in own.scorers} for own in (run.manifest, today.manifest))
    names = _listed({name for name, _ in has - had})
    # An Inspect scorer is shown the checklist.
    is_due = has - had or (has and aligned.counts.regraded)
    if is_due and today.may_run_scorers and (answers := read_answers(folder)):
        scores = rescored(aligned.run.scores, answers, today.setup)
        notes = [f"The baseline was scored with today's {names}."] * bool(names)
        return replace(aligned, run=replace(run, scores=scores), notes=aligned.notes + notes)
    if had - has and has - had:
        note = (
            f"The baseline had other scorers, or other versions of {names}, so their columns do"
            " not compare. Score the baseline's reports again, with `research score --scorer`."
        )
        stale = tuple(scorer_columns(run.scores))
        return replace(aligned, notes=[*aligned.notes, note], stale=stale)
    return aligned


def _on_checklists(folder: Path, run: Run, today: Yardstick) -> Aligned:
    old, new = run.manifest, today.manifest
    is_graded = old.stage == new.stage == "full"
    new_judge = is_graded and _graded_by(old) != _graded_by(new)
    same_suite = (old.suite.hash, old.suite.corpus_hash) == (new.suite.hash, new.suite.corpus_hash)
    if same_suite and not new_judge:
        return Aligned(run, QuestionCounts(old.suite.questions))
    was, now = read_contents(folder, run), today.contents
    common = {id for id, wording in was.wordings.items() if now.wordings.get(id) == wording}
    if not common:
        raise InputError(
            f"{folder} and the candidate have no question in common; run both on one suite."
        )
    edited = set()
    if is_graded and old.suite.hash != new.suite.hash:
        edited = {id for id in common if was.checklists.get(id, "") != now.checklists.get(id)}
    changed = (
        _changed_documents(was, today) if old.suite.corpus_hash != new.suite.corpus_hash else []
    )
    notes = list(_document_notes(old, was, today, changed))
    due, scores = common if new_judge else edited, run.scores
    if due:
        whole = read_answers(folder)
        answers = whole or recorded_answers(folder, run)
        if not answers:
            why = f"the judge is now {new.judge.name} {new.judge.version}" * new_judge
            raise NoText(f"{folder} must be graded again, as {why or 'facts have changed'}")
        gone = _removed_documents(was, now)
        citing = {key for key, a in answers.items() if _cites(a.markdown, changed, gone)}
        # The baseline would lose a fact that was true when it ran, and that could hide a real loss.
        if outdated := {id for id, _ in citing if id in edited and id in was.checklists}:
            common, due = common - outdated, due - outdated
            notes.append(
                f"The facts of {_listed(outdated)} changed together with a document that the"
                " baseline cites, so they count as new questions."
            )
        scores = _regraded(scores, answers, due, today.setup, new_judge, citing)
        if not whole:
            graded = (*CHECKLIST_COLUMNS, *CITATION_COLUMNS * new_judge)
            unknown = [name for name in graded if name not in RECALL_COLUMNS]
            scores.loc[scores["question_id"].isin(due), unknown] = float("nan")
            scores["report_tokens"] = float("nan")
            notes.append(
                "The baseline has no reports, so only its fact recall was graded again, from its"
                " recording. To compare the rest, renew it with --accept."
            )
    counts = QuestionCounts(
        len(common), len(now.wordings) - len(common), len(was.wordings) - len(common), len(due)
    )
    kept = replace(run, scores=scores[scores["question_id"].isin(common)])
    return Aligned(kept, counts, [*_count_notes(counts, new_judge), *notes], new_judge)


def _cites(markdown: str, urls: list[str], hashes: set[str]) -> bool:
    """Of a document that is gone, only a hash of its URL is known."""
    claims = read_report(markdown).claims if hashes else ()
    cited = (digest(url) for claim in claims for url in claim.urls)
    return any(url in markdown for url in urls) or not hashes.isdisjoint(cited)


def _graded_by(manifest: Manifest) -> tuple[object, ...]:
    judge = manifest.judge
    return judge.name, judge.version, manifest.grading_version, manifest.pass_recall


def _regraded(
    scores: pd.DataFrame,
    answers: Answers,
    due: set[str],
    setup: Setup,
    with_citations: bool,
    citing_changed: set[TaskKey],
) -> pd.DataFrame:
    """The table, with new grades for the questions that are `due`."""
    judge, corpus = load_judge(setup.judge), setup.suite.corpus
    questions = {question.id: question for question in setup.suite.questions}
    keys = list(zip(scores["question_id"], scores["repeat"], strict=True))
    rows = {row: key for row, key in zip(scores.index, keys, strict=True) if key[0] in due}
    if lacking := [key for key in rows.values() if key not in answers]:
        raise NoText(f"The baseline must be graded again, and lacks its report of {lacking[0][0]}")
    paid = "" if judge.name in LOCAL else ", which is paid for"
    tell(f"Grading {count(len(rows), 'report')} of the baseline again with {judge.name}{paid}.")

    async def grade(key: TaskKey, slots: asyncio.Semaphore) -> Values:
        answer, text = answers[key], answers[key].markdown
        async with slots:
            facts = await grade_checklist(
                questions[key[0]], text, judge, pass_recall=setup.pass_recall
            )
            if not with_citations:
                return checklist_values(facts, text)
            pages = {page.url: page for page in answer.pages} if corpus is LIVE_WEB else None
            claims = await grade_citations(
                text,
                answer.quotes,
                (corpus.pages or None) if corpus and pages is None else pages,
                judge,
                sources=answer.sources,
                had_only_pages=answer.had_only_corpus,
                question=questions[key[0]].question,
            )
        cited = citation_values(claims)
        # What the report cited is gone, and today's page says nothing of it.
        cited = dict.fromkeys(cited) if key in citing_changed else cited
        return checklist_values(facts, text) | cited

    async def grade_all() -> list[Values]:
        slots = asyncio.Semaphore(_AT_ONCE)
        return await asyncio.gather(*(grade(key, slots) for key in rows.values()))

    grades = pd.DataFrame(run_blocking(grade_all()), index=list(rows), dtype=float)
    regraded = scores.copy()
    for column in grades:
        before = pd.to_numeric(scores.get(column, pd.Series(index=scores.index)), errors="coerce")
        regraded[column] = before.astype(float).mask(scores.index.isin(rows), grades[column])
    return regraded


def _setup_of(folder: Path, manifest: Manifest) -> Setup:
    """A finished run's suite and judge, if they are still as they were."""
    name, judge = manifest.suite.name, manifest.judge
    is_moved = name not in BUNDLED and not Path(name).expanduser().exists()
    settings = {"judge": judge.settings | {"name": judge.name}, "pass_recall": manifest.pass_recall}
    settings |= {"corpus": str(folder / c)} if (c := manifest.config.get("corpus")) else {}
    settings |= (
        {"web": {"search": s}} if (s := manifest.config.get("web", {}).get("search")) else {}
    )
    setup = prepare(
        str(folder / name) if is_moved else name,
        flatten(str(folder / "manifest.json"), settings),
        limit=manifest.suite.questions,
        needs_pages=False,
    )
    is_current = (load_judge(setup.judge).version, VERSION) == _graded_by(manifest)[1:3]
    if setup.suite.hash != manifest.suite.hash or not is_current:
        raise InputError(
            f"{folder} has another suite or judge than the baseline, and than today's. Make that"
            " run again."
        )
    return setup


def _changed_documents(was: Contents, today: Yardstick) -> list[str]:
    """The URLs of the documents that are new or edited. Empty where that is not known."""
    before, now = was.documents, today.contents.documents
    if before is None or now is None:
        return []
    try:
        pages = today.setup.suite.corpus.pages if today.setup.suite.corpus else {}
    except InputError:
        return []
    return [url for url in pages if before.get(digest(url)) != now.get(digest(url))]


def _removed_documents(was: Contents, now: Contents) -> set[str]:
    """The hashes of their URLs. Empty where that is not known."""
    return (was.documents or {}).keys() - (now.documents or was.documents or {}).keys()


def _document_notes(
    old: Manifest, was: Contents, today: Yardstick, changed: list[str]
) -> Iterator[str]:
    if old.suite.corpus_hash == today.manifest.suite.corpus_hash:
        return
    gone = _removed_documents(was, today.contents)
    parts = [f"{_listed(changed)} new or edited"] * bool(changed)
    parts += [f"{count(len(gone), 'document')} removed"] * bool(gone)
    which = "; ".join(parts) or "it is not known which"
    yield f"The documents have changed since the baseline, which can move scores: {which}."


def _count_notes(counts: QuestionCounts, new_judge: bool) -> Iterator[str]:
    if counts.added or counts.removed:
        yield (
            f"The runs are compared on the {count(counts.compared, 'question')} that they share."
            f" Since the baseline, {counts.added:,} were added and {counts.removed:,} removed; a"
            " reworded question counts as both."
        )
    if counts.regraded:
        why = "the judge or the grading has changed" if new_judge else "facts have changed"
        yield f"The baseline was graded again on {count(counts.regraded, 'question')}, as {why}."


def _listed(names: set[str] | list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(sorted(names)[:_NAMED]) + more
