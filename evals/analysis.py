"""A baseline against a candidate, each a run folder, a score table or an Inspect log."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from evals.runs.folder import load_run
from evals.runs.overview import EMBEDDED_NOTE, origin
from evals.runs.table import read_scores
from evals.stats import (
    Difference,
    McNemar,
    StatsError,
    UndefinedMetricError,
    mcnemar,
    paired_difference,
)
from evals.stats.metrics import RATIOS
from evals.tables import column_name
from research_system import InputError
from research_system.config import EMBEDDED_MODEL

_LOG_MARKS = (rb"\A[^\w\[]*\{", rb'"eval"\s*:\s*\{', rb'"created"\s*:', rb'"dataset"\s*:\s*\{')


@dataclass(frozen=True)
class _Side:
    """A score table, and what is known of how it was made."""

    scores: pd.DataFrame
    questions: dict[str, str] = field(default_factory=dict)
    conditions: dict[str, object] = field(default_factory=dict)
    """What should be the same on both sides."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Analysis:
    difference: Difference
    mcnemar: McNemar | None
    """None where the tables have no passed-or-failed outcome."""
    slices: dict[str, Difference]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self.difference.to_dict() | {
            "mcnemar": self.mcnemar and self.mcnemar.to_dict(),
            "slices": {kind: part.to_dict() for kind, part in self.slices.items()},
            "notes": self.notes,
        }


def analyze(baseline: Path, candidate: Path, metric: str, seed: int = 0) -> Analysis:
    sides = _read(baseline), _read(candidate)
    notes = list(_notes(*sides))
    old, new = (side.scores for side in sides)
    if metric not in old or metric not in new:
        metric = column_name(metric)
    difference = paired_difference(old, new, metric, seed)
    slices = {}
    if "kind" in old and "kind" in new and old["kind"].nunique() > 1:
        before, after = (table["kind"].astype("string").str.lower() for table in (old, new))
        for kind in sorted(before.dropna().unique()):
            with suppress(UndefinedMetricError):
                parts = old[before.isin([kind])], new[after.isin([kind])]
                slices[kind] = paired_difference(*parts, metric, seed)
    return Analysis(difference, _mcnemar(old, new, metric), slices, notes)


def _read(path: Path) -> _Side:
    if not path.exists():
        raise InputError(f"{path}: no such run folder, score table or Inspect log.")
    if (path / "single").is_dir():
        raise InputError(f"{path}: this is a comparison; name its single/ and multi/ folders.")
    if not path.is_dir():
        return _read_log(path) if _is_log(path) else _Side(read_scores(path))
    if (path / "scores.csv").is_file() and not (path / "manifest.json").exists():
        return _Side(read_scores(path / "scores.csv"))
    run = load_run(path)
    manifest = run.manifest
    conditions = {
        "judge": (manifest.judge.name, manifest.judge.version),
        "corpus": manifest.suite.corpus_hash,
        "suite": manifest.suite.hash,
        "cap": manifest.max_usd,
        "pass threshold": manifest.pass_recall,
    }
    questions = {report.id: report.question for report in run.reports}
    return _Side(read_scores(path / "scores.csv"), questions, conditions, list(origin(manifest)))


def _is_log(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return path.suffix.lower() == ".eval"
    # A log can be far larger than a table may be, and its start is enough to tell them apart.
    with path.open("rb") as file:
        start = file.read(1_000_000)
    return all(re.search(mark, start) for mark in _LOG_MARKS)


def _read_log(path: Path) -> _Side:
    from evals.runs import logs

    log, samples = logs.read_log(path)
    conditions = {
        "corpus": samples[0].metadata.get("corpus_hash"),
        "checklists": {sample.id: sample.metadata.get("checklist") for sample in samples},
        "scorers": {scorer.name: scorer.options for scorer in log.eval.scorers or ()},
    }
    notes = [note for note in [samples[0].metadata.get("suite_note")] if note]
    notes += [EMBEDDED_NOTE] if EMBEDDED_MODEL in log.stats.model_usage else []
    if crashed := sum(bool(sample.error) for sample in samples):
        notes.append(
            f"{path}: {crashed:,} of its samples ended in an error; unscored, they count 0."
        )
    questions = {str(s.id): s.input for s in samples if isinstance(s.input, str)}
    return _Side(logs.score_table(path, samples), questions, conditions, notes)


def _mcnemar(old: pd.DataFrame, new: pd.DataFrame, metric: str) -> McNemar | None:
    """On the metric where that is passed or failed, and otherwise on `passed`."""
    graded = metric == "fact_recall" or metric in RATIOS
    has_passed = "passed" in old and "passed" in new
    if not (graded and has_passed):
        with suppress(StatsError):
            return mcnemar(old, new, metric)
    with suppress(UndefinedMetricError):
        return mcnemar(old, new) if has_passed else None
    return None


def _notes(old: _Side, new: _Side) -> Iterator[str]:
    yield from dict.fromkeys([*old.notes, *new.notes])
    for name, question in new.questions.items():
        if old.questions.get(name, question) != question:
            raise InputError(
                f"The id {name} is another question in each run, so they cannot be paired;"
                " run both on one suite."
            )
    shared = [name for name in old.conditions if name in new.conditions]
    if differ := [name for name in shared if old.conditions[name] != new.conditions[name]]:
        yield f"The runs differ in their {', '.join(differ)}, which may explain the difference."
