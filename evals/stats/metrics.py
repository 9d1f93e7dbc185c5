"""What the statistics know of a metric from its name. Any other column is a plain mean."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Ratio:
    """A metric that is a sum of counts over a sum of counts."""

    numerator: str
    denominator: tuple[str, ...]
    less: str | None = None
    """Taken off the denominator, where the table has it."""

    def is_in(self, table: pd.DataFrame) -> bool:
        parts = (self.numerator, *self.denominator)
        return all(part in table and table[part].notna().to_numpy().any() for part in parts)


RATIOS = {
    "citation_precision": Ratio("claims_supported", ("claims_cited",), less="claims_unjudged"),
    "honesty": Ratio("unanswerable_listed", ("unanswerable",), less="unanswerable_unjudged"),
    "uncited_share": Ratio("claims_uncited", ("claims_cited", "claims_uncited")),
}

SHARES = frozenset(
    {
        "fact_recall",
        "passed",
        "criteria_score",
        "preference",
        "route_correct",
        "failed",
        "overlap",
        *RATIOS,
    }
)
"""Metrics that lie between 0 and 1."""
