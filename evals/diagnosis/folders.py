"""Diagnosing run folders, on the pages that they were made with."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from evals.diagnosis.difference import StageDifference, stage_difference
from evals.diagnosis.result import Diagnosis, diagnose_rows, judge_of
from evals.diagnosis.walk import FactTracer
from evals.runs.folder import load_manifest, refuse_comparison
from evals.runs.manifest import Manifest
from evals.runs.preparation import LIVE_WEB
from evals.runs.traces import TraceRow, read_traces
from evals.stats import UndefinedMetricError
from evals.suites import load_suite
from evals.suites.catalog import BUNDLED
from evals.suites.folder import find_pages
from research_system.errors import InputError
from research_system.tools.corpus import Corpus, load_corpus


def diagnose(folder: str | Path, *, suite: str | Path | None = None) -> Diagnosis:
    """Name the first stage that lost each fact that a run missed.

    `suite` is where the run's pages are now, if they have moved.
    """
    return next(diagnose_each([Path(folder)], suite))


def diagnose_each(folders: list[Path], suite: str | Path | None) -> Iterator[Diagnosis]:
    """Runs on the same pages share one reading of them."""
    manifests = list(map(_manifest, folders))
    if len({(m.judge.name, m.judge.version, m.grading_version) for m in manifests}) > 1:
        raise InputError(
            f"{folders[-1]}: it had another judge than {folders[0]}, whose verdicts would pass for"
            " a stage's losses; grade both with one judge."
        )
    traces = list(map(read_traces, folders))
    asked: dict[str, object] = {}
    walkers: dict[str, FactTracer] = {}
    for folder, manifest, rows in zip(folders, manifests, traces, strict=True):
        if (pages := manifest.suite.corpus_hash) not in walkers:
            walkers[pages] = FactTracer(find_corpus(folder, manifest, suite), judge_of(manifest))
        yield diagnose_rows(_as_asked(rows, asked, folder), walkers[pages])


def difference_of(baseline: Diagnosis, candidate: Diagnosis) -> StageDifference | None:
    """None where no question has a judged fact in both."""
    try:
        return stage_difference(baseline.counts, candidate.counts)
    except UndefinedMetricError:
        return None


def find_corpus(folder: Path, manifest: Manifest, suite: str | Path | None = None) -> Corpus:
    """The first place that has the very pages of the run: `suite`, or where the run had them."""
    if manifest.suite.corpus_hash == LIVE_WEB.hash:
        return LIVE_WEB
    own = str(manifest.config.get("corpus") or manifest.suite.name)
    places = [str(suite), own] if suite else [own]
    if suite and not _is_there(str(suite)):
        raise InputError(f"{suite}: no such suite or corpus.")
    # The run names its suite as it was typed, in a folder that is usually above its own.
    above = (parent / own for parent in folder.resolve().parents)
    for place in chain(filter(_is_there, places), map(str, filter(_is_suite, above))):
        with suppress(InputError):
            corpus = load_suite(place).corpus if place in BUNDLED else _load(place)
            if corpus and corpus.hash == manifest.suite.corpus_hash:
                return corpus
    cause = "has other pages than the run had" if _is_there(places[0]) else "is not there"
    raise InputError(
        f"{folder}: {places[0]} {cause}; name the suite or corpus of the run with --suite."
    )


def _manifest(folder: Path) -> Manifest:
    refuse_comparison(folder)
    manifest = load_manifest(folder)
    if manifest.stage == "triage":
        raise InputError(f"{folder}: the run stopped after triage, so it has no facts to diagnose.")
    if not (folder / "scores.csv").is_file():
        raise InputError(f"{folder}: the run is not finished; repeat its command to resume it.")
    return manifest


def _as_asked(
    rows: Iterable[TraceRow], asked: dict[str, object], folder: Path
) -> Iterator[TraceRow]:
    """Refuses a question that an earlier run had in other words, or with other facts."""
    for row in rows:
        own = row.question.question, sorted(fact.text for fact in row.question.facts)
        if asked.setdefault(row.id, own) != own:
            raise InputError(
                f"{folder}: {row.id} has another question or checklist than in the first run; run"
                " both on one suite."
            )
        yield row


def _is_there(place: str) -> bool:
    return place in BUNDLED or Path(place).expanduser().exists()


def _load(place: str) -> Corpus:
    path = Path(place).expanduser()
    return load_corpus((find_pages(path) if _is_suite(path) else None) or path, warn=False)


def _is_suite(path: Path) -> bool:
    return any(file.stem.lower() == "questions" for file in path.glob("*.*"))
