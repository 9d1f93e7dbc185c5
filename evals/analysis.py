"""A baseline against a candidate, each a run folder, a score table or an Inspect log."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evals.runs.folder import Run, load_run
from evals.runs.manifest import Manifest
from evals.runs.overview import origin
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
from research_system import InputError

_MUST_MATCH: dict[str, Callable[[Manifest], object]] = {
    "judge": lambda manifest: (manifest.judge.name, manifest.judge.version),
    "corpus": lambda manifest: manifest.suite.corpus_hash,
    "cap": lambda manifest: manifest.max_usd,
    "pass threshold": lambda manifest: manifest.pass_recall,
}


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
    (old, old_run), (new, new_run) = _read(baseline), _read(candidate)
    notes = list(_notes(old_run, new_run))
    difference = paired_difference(old, new, metric, seed)
    slices = {}
    if "kind" in old and "kind" in new and old["kind"].nunique() > 1:
        for kind in sorted(old["kind"].dropna().unique()):
            with suppress(UndefinedMetricError):
                parts = (table[table["kind"] == kind] for table in (old, new))
                slices[kind] = paired_difference(next(parts), next(parts), metric, seed)
    return Analysis(difference, _mcnemar(old, new, metric), slices, notes)


def _read(path: Path) -> tuple[pd.DataFrame, Run | None]:
    run = None
    if not path.exists():
        raise InputError(f"{path}: no such run folder, score table or Inspect log.")
    if (path / "single").is_dir():
        raise InputError(f"{path}: this is a comparison; name its single/ and multi/ folders.")
    if path.is_dir():
        bare = (path / "scores.csv").is_file() and not (path / "manifest.json").exists()
        run = None if bare else load_run(path)
        path /= "scores.csv"
    if path.suffix.lower() in (".eval", ".json"):
        from evals.runs.logs import read_log_scores

        table = read_log_scores(path)
        table.attrs["name"] = str(path)
        return table, run
    return read_scores(path), run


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


def _notes(old: Run | None, new: Run | None) -> Iterator[str]:
    yield from dict.fromkeys(note for run in (old, new) if run for note in origin(run.manifest))
    if not (old and new):
        return
    asked = {report.id: report.question for report in old.reports}
    for report in new.reports:
        if asked.get(report.id, report.question) != report.question:
            raise InputError(
                f"The id {report.id} is another question in each run, so they cannot be paired;"
                " run both on one suite."
            )
    if differ := [name for name, of in _MUST_MATCH.items() if of(old.manifest) != of(new.manifest)]:
        yield f"The runs differ in their {', '.join(differ)}, which may explain the difference."
