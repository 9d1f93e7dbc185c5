"""Results print as a small table, in a terminal and in a notebook."""

import math
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from evals.stats.tables import LeftOut


@dataclass(frozen=True, repr=False, kw_only=True)
class StatsResult:
    metric: str
    n_questions: int
    n_groups: int
    left_out: LeftOut
    warnings: tuple[str, ...]
    """Why the result cannot be trusted, and what was left out of it."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values. An unbounded figure is None."""
        return {name: _plain(value) for name, value in asdict(self).items()}

    def _table(self) -> tuple[str, dict[str, str]]:
        raise NotImplementedError

    def _titled_rows(self) -> tuple[str, list[tuple[str, str]]]:
        title, rows = self._table()
        groups = f" in {self.n_groups:,} groups" if self.n_groups != self.n_questions else ""
        return title, [
            ("questions", f"{self.n_questions:,}{groups}"),
            *rows.items(),
            *(("warning", warning) for warning in self.warnings),
        ]

    def __repr__(self) -> str:
        title, rows = self._titled_rows()
        width = max(len(label) for label, _ in rows)
        return "\n".join([title, *(f"  {label:<{width}}  {value}" for label, value in rows)])

    def _repr_html_(self) -> str:
        title, rows = self._titled_rows()
        left = 'style="text-align:left"'
        cells = "".join(
            f"<tr><th {left}>{escape(label)}</th><td {left}>{escape(value)}</td></tr>"
            for label, value in rows
        )
        return f"<table><caption {left}>{escape(title)}</caption>{cells}</table>"


def figure(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return list(value) if isinstance(value, tuple) else value
