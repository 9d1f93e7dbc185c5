"""Which stages account for the difference in fact recall between two runs."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from evals.diagnosis.stages import LABELS, STAGES, LossStage
from evals.stats import paired_difference

_NIL = 1e-9


class StageShare(NamedTuple):
    """A stage's part of the difference, with its 95% interval. Below 0, it loses more facts."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class StageDifference:
    """Candidate minus baseline in fact recall, split into parts that add up to it."""

    parts: dict[LossStage, StageShare]
    n_questions: int
    warnings: tuple[str, ...]

    @property
    def estimate(self) -> float:
        return math.fsum(part.estimate for part in self.parts.values())

    @property
    def largest(self) -> LossStage | None:
        """The stage with the largest part in the difference's own direction."""
        if abs(self.estimate) < _NIL:
            return None
        return max(STAGES, key=lambda stage: self.parts[stage].estimate * self.estimate)

    @property
    def summary(self) -> str:
        if not (stage := self.largest):
            if all(abs(part.estimate) < _NIL for part in self.parts.values()):
                return "Fact recall is the same, and so is each stage's loss."
            return "Fact recall is the same, though facts are lost at other stages."
        part, more = self.parts[stage], "more" if self.estimate < 0 else "fewer"
        doubt = ", which may be chance" if not (part.low > 0 or part.high < 0) else ""
        is_offset = round(abs(part.estimate), 3) > round(abs(self.estimate), 3)
        rest = " Other stages take some of that back." if is_offset else ""
        return (
            f"Of the {self.estimate:+.3f} in fact recall, {part.estimate:+.3f} comes from"
            f" {more} facts {_LOST[stage]}{doubt}.{rest}"
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.parts.values()), pd.Index(self.parts, name="stage"))

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "estimate": self.estimate,
            "largest": self.largest,
            "stages": {
                stage: {key: x if math.isfinite(x) else None for key, x in part._asdict().items()}
                for stage, part in self.parts.items()
            },
            "n_questions": self.n_questions,
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.table.round(3)}"

    def _repr_html_(self) -> str:
        return f"<p>{self.summary}</p>{self.table.round(3).to_html()}"


_LOST = {stage: label.lower() for stage, label in LABELS.items()} | {
    "source_wrong": "with a wrong or missing source"
}


def stage_difference(
    baseline: pd.DataFrame, candidate: pd.DataFrame, seed: int = 0
) -> StageDifference:
    """From two tables of `stage_counts`. Questions are weighed and paired as for fact recall.

    Raises `UndefinedMetricError` when no question has a judged fact in both.
    """
    found = {
        stage: paired_difference(_spared(baseline, stage), _spared(candidate, stage), seed=seed)
        for stage in STAGES
    }
    parts = {stage: StageShare(d.estimate, d.low, d.high) for stage, d in found.items()}
    result = StageDifference(parts, found[STAGES[0]].n_questions, ())
    return StageDifference(parts, result.n_questions, found[result.largest or STAGES[0]].warnings)


def _spared(counts: pd.DataFrame, stage: LossStage) -> pd.DataFrame:
    """The fact recall that each task would have if this stage alone lost facts."""
    if f"recall_{stage}" in counts:
        return counts.assign(fact_recall=1 - counts[f"recall_{stage}"])
    judged = counts["facts"] - counts["facts_unjudged"]
    return counts.assign(fact_recall=1 - counts[stage] / judged.where(judged > 0))
