"""The rule: from measures to a verdict. Simulations run this very code."""

from collections.abc import Collection, Mapping
from typing import Literal

from evals.gate.measure import Measure
from evals.gate.pairs import PairedScores
from evals.gate.policy import Rule
from evals.gate.resampling import shared_p_values

Verdict = Literal["pass", "block", "inconclusive"]
CheckOutcome = Literal["pass", "block", "inconclusive", "not_judged"]

# The one budget of 5% for blocking a candidate that is no worse.
PRIMARY_ALPHA = 0.035
GUARD_ALPHA = 0.01
LABELS_ALPHA = 0.005
# What early looks leave of the primary metrics' share.
AFTER_LOOKS_ALPHA = 0.03


class PolicyChecks:
    """`scales` shrink margins, by the judge's task. The metrics in `unusable` are not judged.

    A run that was `looked` at on its way has had earlier chances to be blocked.
    """

    def __init__(
        self,
        pair: PairedScores,
        rules: Collection[Rule],
        scales: Mapping[str, float],
        seed: int,
        unusable: Collection[str] = (),
        *,
        looked: bool = False,
    ) -> None:
        self.measures = [
            Measure(pair, rule, scales.get(rule.metric.judge or "", 1.0), seed) for rule in rules
        ]
        alpha = AFTER_LOOKS_ALPHA if looked else PRIMARY_ALPHA
        self.alpha = alpha / sum(rule.role == "primary" for rule in rules)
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
            return "block" if self.guard_p.get(measure, 1) <= GUARD_ALPHA else "pass"
        if measure.bound() <= measure.margin:
            return "pass"
        return "block" if measure.swaps[0] <= self.alpha else "inconclusive"

    @property
    def verdict(self) -> Verdict:
        if "block" in self.outcomes.values():
            return "block"
        primary = [got for m, got in self.outcomes.items() if m.rule.role == "primary"]
        return "pass" if set(primary) == {"pass"} else "inconclusive"
