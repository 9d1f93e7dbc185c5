"""What `evals.run` and `evals.compare` return. Both print as tables, also in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Self

import pandas as pd

from evals.runs import Run
from evals.runs.overview import means_of, notes_on
from evals.stats import Difference, Mean, UndefinedMetricError, paired_difference
from research_system.files import Json

_DOUBTED = "interval not reliable"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RunResult(Run):
    """A finished run. `scores` is a DataFrame with a row for each question and repeat.

    It can be given wherever the path of a run folder is wanted.
    """

    folder: Path
    _summary: Json

    @classmethod
    def of(cls, run: Run, folder: Path, summary: Json) -> Self:
        return cls(
            run.manifest, run.scores, run.reports, run.claims, folder=folder, _summary=summary
        )

    @property
    def metrics(self) -> dict[str, Mean]:
        """The mean of each main metric that this run has, with its 95% interval."""
        return means_of(self)

    @property
    def notes(self) -> list[str]:
        """What to know before relying on the figures."""
        return notes_on(self)

    def table(self) -> pd.DataFrame:
        """`metrics`, a row each."""
        rows = [
            (metric, mean.estimate, mean.low, mean.high, _DOUBTED if mean.doubts else "")
            for metric, mean in self.metrics.items()
        ]
        columns = ["metric", "mean", "low", "high", "warning"]
        return pd.DataFrame(rows, columns=columns).set_index("metric")

    def to_dict(self) -> Json:
        """What `research run --json` prints."""
        return self._summary | {"folder": str(self.folder)}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return "\n".join(self._summary["answer"])

    def _repr_html_(self) -> str:
        return _html([f"{self.folder}: means with 95% intervals"], self.table(), self.notes)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Two finished runs. Differences are candidate minus baseline, paired by question."""

    folder: Path
    """It holds `report.html`."""
    runs: dict[str, RunResult]
    """By arm, the baseline first."""
    _summary: Json

    @property
    def answer(self) -> list[str]:
        """The verdicts, as sentences."""
        return list(self._summary["answer"])

    @property
    def notes(self) -> list[str]:
        """What to know before relying on the figures."""
        return list(self._summary["warnings"])

    def difference(self, metric: str = "fact_recall", *, kind: str | None = None) -> Difference:
        """The difference in any column of `scores`, on all questions or on those of one kind."""
        found = self._summary["differences"]["overall"]
        if metric in found and found[metric] is None:
            raise UndefinedMetricError(
                f"{metric} cannot be compared here; see this result's notes."
            )
        old, new = (run.scores for run in self.runs.values())
        if kind:
            old, new = old[old.kind == kind], new[new.kind == kind]
        return paired_difference(old, new, metric)

    def table(self) -> pd.DataFrame:
        """Each main metric's means and difference, with its 95% interval."""
        keys = ("baseline_mean", "candidate_mean", "estimate", "low", "high")
        rows = [
            (metric, *(found[key] for key in keys), _DOUBTED if found["doubts"] else "")
            for metric, found in self._summary["differences"]["overall"].items()
            if found
        ]
        columns = ["metric", *self.runs, "difference", "low", "high", "warning"]
        return pd.DataFrame(rows, columns=columns).set_index("metric")

    def to_dict(self) -> Json:
        """What `summary.json` holds, and `research compare --json` prints."""
        return self._summary

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        table = self.table().to_string(float_format=_figure, index_names=False)
        return "\n".join([*self.answer, "", table, "", *(f"Note: {n}" for n in self.notes)])

    def _repr_html_(self) -> str:
        return _html(self.answer, self.table(), self.notes)


def _figure(value: float) -> str:
    """Three decimals, or more for a cost that would read as nothing."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.6f}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _html(opening: Iterable[str], table: pd.DataFrame, notes: Iterable[str]) -> str:
    return "".join(
        [
            *(f"<p>{escape(line)}</p>" for line in opening),
            table.to_html(float_format=_figure, index_names=False, border=0),
            *(f"<p><small>Note: {escape(note)}</small></p>" for note in notes),
        ]
    )
