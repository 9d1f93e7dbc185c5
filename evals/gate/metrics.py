"""What the gate knows of each metric: its direction, its range and its parts."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from evals.judges.judge import JudgeTask
from evals.stats.metrics import RATIOS

Better = Literal["higher", "lower"]


class Metric(BaseModel):
    """A column of the score table or, with `numerator` and `denominator`, a ratio of sums."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    better: Better
    range: tuple[float, float] | None = None
    numerator: str | None = None
    denominator: tuple[str, ...] = ()
    less: str | None = None
    """Taken off the denominator, where the table has it."""
    most: str | None = None
    """For a count of faults, the column that says how many there can be."""
    judge: JudgeTask | None = None
    """The part of the judge's card that says how well this is measured."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.numerator) != bool(self.denominator):
            raise ValueError("a ratio needs both a numerator and a denominator")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("write the range as [least, most]")
        return self

    @property
    def sign(self) -> float:
        """Times candidate minus baseline, it gives the loss."""
        return -1.0 if self.better == "higher" else 1.0

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.numerator, *self.denominator) if self.numerator else ()


def _share(better: Better, judge: JudgeTask | None = None, ratio: str | None = None) -> Metric:
    parts = vars(RATIOS[ratio]) if ratio else {}
    return Metric(better=better, range=(0, 1), judge=judge, **parts)


P95 = "p95_seconds"
CLOCKED = ("seconds", P95)

METRICS = {
    "fact_recall": _share("higher", "coverage"),
    "passed": _share("higher", "coverage"),
    "citation_precision": _share("higher", "support", "citation_precision"),
    "honesty": _share("higher", ratio="honesty"),
    "uncited_share": _share("lower", ratio="uncited_share"),
    "criteria_score": _share("higher"),
    "route_correct": _share("higher"),
    "failed": _share("lower"),
    "quotes_in_source": Metric(
        better="higher", range=(0, 1), numerator="quotes_found", denominator=("quotes",)
    ),
    "within_cap": _share("higher"),
    **dict.fromkeys(("usd", "tokens", "report_tokens", *CLOCKED), Metric(better="lower")),
    "invented": Metric(better="lower", most="unanswerable"),
    "forbidden_asserted": Metric(better="lower", most="forbidden", judge="coverage"),
    "claims_unsupported": Metric(better="lower", judge="support"),
}
