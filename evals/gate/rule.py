"""The rule: from measures to a verdict. Simulations run this very code."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from evals.gate.measure import CONFIDENCE, Measure
from evals.gate.pairs import PairedScores
from evals.gate.policy import Rule
from evals.gate.resampling import shared_p_values

Verdict = Literal["pass", "block", "inconclusive"]
CheckOutcome = Literal["pass", "block", "inconclusive", "not_shown_worse", "not_judged"]

Design = Literal["whole", "looked", "first", "extended"]
"""How a run was made: in one go, with looks that could block, or in one of two stages."""

# The one budget of 5% for blocking a candidate that is no worse.
GUARD_ALPHA = 0.01
LABELS_ALPHA = 0.005


class Levels(NamedTuple):
    confidence: float
    """For a pass."""
    primary_alpha: float
    guard_alpha: float


# Each chance to decide uses some of the errors that are allowed.
LEVELS: dict[Design, Levels] = {
    "whole": Levels(CONFIDENCE, 0.035, GUARD_ALPHA),
    "looked": Levels(CONFIDENCE, 0.03, GUARD_ALPHA),
    "first": Levels(0.97, 0.005, 0.002),
    "extended": Levels(0.97, 0.03, 0.008),
}


class PolicyChecks:
    """`scales` shrink margins, by the judge's task. The metrics in `unusable` are not judged."""

    def __init__(
        self,
        pair: PairedScores,
        rules: Collection[Rule],
        scales: Mapping[str, float],
        seed: int,
        unusable: Collection[str] = (),
        *,
        design: Design = "whole",
    ) -> None:
        self.measures = [
            Measure(pair, rule, scales.get(rule.metric.judge or "", 1.0), seed) for rule in rules
        ]
        self.levels = LEVELS[design]
        self.alpha = self.levels.primary_alpha / sum(rule.role == "primary" for rule in rules)
        usable = [m for m in self.measures if m.rule.name not in unusable]
        guards = [m for m in usable if m.rule.role == "guard" and m.paired]
        self.guard_p: dict[Measure, float] = {}
        if any(guard.past_margin for guard in guards):
            shared = shared_p_values([guard.swaps for guard in guards])
            self.guard_p = {m: p for m, p in zip(guards, shared, strict=True) if m.past_margin}
        self.outcomes: dict[Measure, CheckOutcome] = {
            m: self._outcome(m) if m in usable else "not_judged" for m in self.measures
        }

    def _outcome(self, measure: Measure) -> CheckOutcome:
        in_baseline, in_candidate = measure.defined
        if measure.rule.role == "floor":
            return "not_judged" if not in_candidate else "block" if measure.under_floor else "pass"
        if in_baseline and not in_candidate:
            return "block"
        if not measure.paired:
            return "not_judged"
        if measure.rule.role == "guard":
            if self.guard_p.get(measure, 1) <= self.levels.guard_alpha:
                return "block"
            # A suite may have too few traps to show anything, and falling into most is no pass.
            if measure.has_collapsed:
                return "inconclusive"
            return "not_shown_worse" if measure.is_unproven else "pass"
        if measure.is_inside(self.levels.confidence):
            return "pass"
        return "block" if measure.swaps[0] <= self.alpha else "inconclusive"

    @property
    def verdict(self) -> Verdict:
        if "block" in self.outcomes.values():
            return "block"
        if "inconclusive" in self.outcomes.values():
            return "inconclusive"
        primary = [got for m, got in self.outcomes.items() if m.rule.role == "primary"]
        return "pass" if set(primary) == {"pass"} else "inconclusive"
