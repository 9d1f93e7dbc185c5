"""`decide`: a verdict on two score tables, with its reasons."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evals.gate.measure import CONFIDENCE, Measure
from evals.gate.metrics import P95, Metric
from evals.gate.pairs import TINY, UNJUDGED, PairedScores, pair_tables
from evals.gate.policy import Policy, RuleRole, build_policy, load_policy
from evals.gate.rule import CheckOutcome, Design, PolicyChecks, Verdict
from evals.stats.bootstrap import generator
from evals.stats.tables import count
from research_system.errors import InputError

_SIDES = ("baseline", "candidate")
_LOSERS = 5


@dataclass(frozen=True, kw_only=True)
class Check:
    """One line of the policy. Figures are in the metric's units, and None where undefined."""

    metric: str
    slice: str | None = None
    role: RuleRole
    outcome: CheckOutcome
    reason: str
    baseline: float | None = None
    candidate: float | None = None
    estimate: float | None = None
    """Candidate minus baseline."""
    bound: float | None = None
    """The worst that the difference may be, at one-sided 95%."""
    margin: float | None = None
    """After scaling. For a floor, the worst value allowed."""
    p_value: float | None = None
    n_questions: int = 0

    @classmethod
    def of(
        cls,
        measure: Measure,
        outcome: CheckOutcome,
        reason: str,
        p_value: float | None,
        *,
        slice: str | None = None,
        confidence: float = CONFIDENCE,
    ) -> "Check":
        """For a measure that has a value on both sides."""
        rule, sign = measure.rule, measure.rule.metric.sign
        return cls(
            metric=rule.name,
            slice=slice or rule.kind,
            role=rule.role,
            outcome=outcome,
            reason=reason,
            baseline=float(measure.values[0]),
            candidate=float(measure.values[1]),
            estimate=_tidy(sign * measure.loss),
            bound=None if rule.name == P95 else _tidy(sign * measure.bound(confidence)),
            margin=measure.margin,
            p_value=p_value,
            n_questions=int(measure.kept.sum()),
        )

    @property
    def name(self) -> str:
        return f"{self.metric} ({self.slice})" if self.slice else self.metric


@dataclass(frozen=True)
class QuestionLoss:
    question_id: str
    metric: str
    baseline: float
    candidate: float


@dataclass(frozen=True, kw_only=True)
class Decision:
    verdict: Verdict
    checks: tuple[Check, ...] = ()
    lacking: tuple[str, ...] = ()
    """Evidence that is missing. With any, nothing passes."""
    notes: tuple[str, ...] = ()
    losses: tuple[QuestionLoss, ...] = ()
    """The questions that lost most."""
    more_questions: int | None = None
    """How many would settle an inconclusive metric 4 times in 5, if its estimate were true."""
    more_runs: int | None = None
    """The same in runs of the pipeline, for each side: questions times repeats."""

    @property
    def reasons(self) -> list[str]:
        deciding = [
            f"{check.name} {check.reason}"
            for check in self.checks
            if check.outcome == self.verdict
            and (self.verdict == "block" or check.role == "primary")
        ]
        if self.verdict == "inconclusive" and self.more_questions:
            deciding.append(
                f"About {count(self.more_questions, 'more question')} would settle it 4 times in 5,"
                f" if the estimate is true: {count(self.more_runs or 0, 'more run')} on each side."
            )
        return deciding if self.verdict == "block" else [*self.lacking, *deciding]

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "reasons": self.reasons} | asdict(self)

    def __str__(self) -> str:
        return "\n  ".join([self.verdict, *self.reasons, *self.notes])


def decide(
    baseline: pd.DataFrame,
    candidate: pd.DataFrame,
    margins: Mapping[str, float | str] | None = None,
    seed: int = 0,
    *,
    policy: Policy | None = None,
    metrics: Mapping[str, Metric] | None = None,
) -> Decision:
    """Whether the candidate may ship. Each table has a row per `question_id` and `repeat`.

    `margins` names the primary metrics; where the tables have several of `kind`, each is a slice
    with the same margin. `metrics` declares those of your own. Without `margins`, `policy` or the
    default policy applies. Tables say nothing of their judge, so no margin is scaled here.

    >>> old = pd.DataFrame({"question_id": range(40), "repeat": 1, "fact_recall": 0.8})
    >>> decide(old, old, margins={"fact_recall": 0.05}).verdict
    'pass'
    """
    if margins is None:
        if metrics:
            raise InputError("metrics goes with margins; a policy declares its own.")
        return apply_policy(baseline, candidate, policy or load_policy(), seed=seed)
    if policy:
        raise InputError("Give margins or a policy, not both.")
    values: dict[str, Any] = {"primary": margins, "metrics": metrics or {}}
    pair = pair_tables(baseline, candidate, build_policy("margins", values).rules())
    if len(kinds := sorted(set(pair.kinds) - {""})) > 1:
        values["slices"] = {name: dict.fromkeys(kinds, size) for name, size in margins.items()}
    return _decide(pair, build_policy("margins", values), {}, {}, seed)


def apply_policy(
    baseline: pd.DataFrame,
    candidate: pd.DataFrame,
    policy: Policy,
    *,
    scales: Mapping[str, float] | None = None,
    unusable: Mapping[str, str] | None = None,
    seed: int = 0,
    design: Design = "whole",
) -> Decision:
    """`decide`, for runs: `unusable` says of some metrics why they cannot be judged."""
    pair = pair_tables(baseline, candidate, policy.rules())
    return _decide(pair, policy, scales or {}, unusable or {}, seed, design)


def _decide(
    pair: PairedScores,
    policy: Policy,
    scales: Mapping[str, float],
    unusable: Mapping[str, str],
    seed: int,
    design: Design = "whole",
) -> Decision:
    generator(seed)
    has_criteria = any(np.nansum(side.columns.get("criteria", 0.0)) for side in pair.sides)
    rules = [
        rule
        for rule in policy.rules()
        if rule.name != "criteria_score"
        or has_criteria
        or rule.is_required
        or rule.role == "primary"
    ]
    unjudged = dict(_unjudged(pair, policy))
    unusable = dict(unusable)
    for rule in rules:
        # A metric that the judge's failure left undefined says nothing of the candidate.
        if rule.metric.judge in unjudged and not Measure(pair, rule, 1, seed).defined[1]:
            unusable[rule.name] = "the judge gave no verdict"
    ruling = PolicyChecks(pair, rules, scales, seed, unusable, design=design)
    checks = [
        _unless_unjudged(_check(m, ruling, unusable.get(m.rule.name)), m.rule.metric, unjudged)
        for m in ruling.measures
    ]
    primary = [m for m in ruling.measures if m.rule.role == "primary"]
    # A scorer, or the judge of criteria, may have failed on just the reports that got worse.
    fragile = {*policy.metrics, "criteria_score"}
    in_full = [
        m
        for m in ruling.measures
        if m in primary or (m.rule.name in fragile and m.rule.role == "guard" and not m.rule.kind)
    ]
    lacking = [
        *unjudged.values(),
        *_failed_scorers(pair, policy),
        *(
            f"{c.name} {c.reason}"
            for c in checks
            if (c.role, c.outcome) in (("primary", "not_judged"), ("guard", "inconclusive"))
        ),
        *dict.fromkeys(gap for m in ruling.measures if m.rule.is_required for gap in _absent(m)),
        *dict.fromkeys(gap for m in in_full if m.paired for gap in _missing(m, pair, policy)),
    ]
    verdict = "inconclusive" if lacking and ruling.verdict == "pass" else ruling.verdict
    more = None
    if verdict == "inconclusive":
        unsettled = [m for m in primary if ruling.outcomes[m] == "inconclusive"]
        needs = (m.questions_to_settle(ruling.alpha) - int(m.kept.sum()) for m in unsettled)
        more = max(needs, default=None)
    asked = pair.sides[1].question
    blocking = [m for m, got in ruling.outcomes.items() if got == "block" and m.rule.name != P95]
    return Decision(
        verdict=verdict,
        checks=tuple(checks),
        lacking=tuple(lacking),
        notes=tuple(note for m in primary if m.paired for note in _left_out(m, pair)),
        losses=next(filter(None, (largest_losses(m, pair) for m in [*blocking, *primary])), ()),
        more_questions=more,
        more_runs=more and more * round(len(asked) / len(set(asked))),
    )


def _check(measure: Measure, ruling: PolicyChecks, unusable: str | None) -> Check:
    rule, outcome = measure.rule, ruling.outcomes[measure]
    old, new = (float(value) if math.isfinite(value) else None for value in measure.values)
    found: dict[str, Any] = {"baseline": old, "candidate": new}
    if outcome == "not_judged":
        side = "candidate" if rule.role == "floor" else "baseline"
        apart = measure.defined.all() and "no question has a value in both runs"
        reason = f"was not judged: {unusable or apart or f'the {side} has no value for it'}."
    elif rule.role == "floor":
        found |= {"margin": rule.margin.size, "n_questions": int(measure.scored[:, 1].sum())}
        state = "breaks" if outcome == "block" else "keeps"
        reason = f"is {new:.4g}, which {state} its floor of {rule.margin.size:g}."
    elif not measure.paired:
        reason = "has become undefined: the baseline has a value, and the candidate has none."
    else:
        p = float(measure.swaps[0]) if rule.role == "primary" else ruling.guard_p.get(measure)
        confidence = ruling.levels.confidence if rule.role == "primary" else CONFIDENCE
        reason = _reason(measure, outcome, p, ruling.alpha, confidence)
        return Check.of(measure, outcome, reason, p, confidence=confidence)
    return Check(
        metric=rule.name, slice=rule.kind, role=rule.role, outcome=outcome, reason=reason, **found
    )


def _unless_unjudged(check: Check, metric: Metric, unjudged: Mapping[str, str]) -> Check:
    """The few claims that were judged can show a loss, but not that the others are sound."""
    if (
        check.outcome not in ("pass", "not_shown_worse")
        or metric.judge != "support"
        or "support" not in unjudged
    ):
        return check
    return replace(
        check, outcome="not_judged", reason="was not judged: too many claims are unjudged."
    )


def _tidy(value: float) -> float:
    return round(value, 12) + 0.0


def _reason(
    measure: Measure, outcome: CheckOutcome, p: float | None, alpha: float, confidence: float
) -> str:
    loss, margin = measure.loss, f"its margin of {measure.margin:.3g}"
    if measure.rule.margin.relative:
        margin += f" ({measure.rule.margin.size * 100:g}%)"
    moved = f"is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    moved = moved if abs(loss) > TINY else "is unchanged"
    if measure.rule.role == "guard":
        if outcome == "inconclusive":
            return (
                f"{moved} a report, which is at least half of what the suite can show. Too few"
                " questions test it to rule out chance; add more."
            )
        if p is None:
            unproven = ", though a larger loss is not ruled out" * (outcome == "not_shown_worse")
            return f"{moved}, inside {margin}{unproven}."
        luck = "and not by chance" if outcome == "block" else "but that may be chance"
        return f"{moved}, past {margin}, {luck} (p = {p:.2g})."
    most = f"may be as large as {measure.bound(confidence):.3g}"
    if outcome == "block":
        return f"{moved}, and not by chance (p = {p:.2g}). The loss {most}, past {margin}."
    if outcome == "inconclusive" and measure.bound(confidence) <= measure.margin + TINY:
        return f"{moved}, but there are too few questions to rule out a loss past {margin}."
    if outcome == "inconclusive":
        return f"{moved}, but the true loss {most}, past {margin}."
    real = " The loss is real, but small enough to ship." if (p or 1) <= alpha else ""
    return f"{moved}, and at 95% any loss is inside {margin}.{real}"


def _unjudged(pair: PairedScores, policy: Policy) -> Iterator[tuple[str, str]]:
    most = policy.evidence.max_unjudged
    for task in sorted({rule.metric.judge for rule in policy.rules() if rule.metric.judge}):
        for name, side in zip(_SIDES, pair.sides, strict=True):
            failed, total = (np.nansum(side.columns.get(column, 0.0)) for column in UNJUDGED[task])
            if total and failed > most * total:
                what = "facts" if task == "coverage" else "cited claims, or had no page for them"
                share = f"{failed:,.0f} of the {name}'s {total:,.0f} {what}"
                yield task, f"The judge failed on {share}; the policy allows {most * 100:g}%."


def _failed_scorers(pair: PairedScores, policy: Policy) -> Iterator[str]:
    most = policy.evidence.max_unjudged
    for name, side in zip(_SIDES, pair.sides, strict=True):
        failed = int(np.sum(side.columns.get("scorers_unjudged", np.zeros(1)) > 0))
        if policy.metrics and failed > most * len(side.question):
            share = f"{failed:,} of the {name}'s {len(side.question):,} reports"
            yield f"A scorer failed on {share}; the policy allows {most * 100:g}%."


def _absent(measure: Measure) -> Iterator[str]:
    """A suite may lack one kind of question, so a slice is absent only with its whole metric."""
    rule = measure.rule
    has = [not blank.all() for blank in measure.blank_rows] if rule.kind else measure.defined
    for side, has_value in zip(_SIDES, has, strict=True):
        if not has_value and (rule.role != "floor" or side == "candidate"):
            yield (
                f"The policy names {rule.name}, and the {side} has no value for it. Give the runs"
                " that metric, or take it out of the policy."
            )
            return


def _missing(measure: Measure, pair: PairedScores, policy: Policy) -> Iterator[str]:
    """What the candidate left out may be just what it would have lost on."""
    name = measure.rule.name
    if lost := int((measure.scored[:, 0] & ~measure.scored[:, 1]).sum()):
        yield f"The candidate has no {name} for {count(lost, 'question')} that the baseline has."
    for side, rows, blank in zip(_SIDES, pair.sides, measure.blank_rows, strict=True):
        if (of_kept := blank[measure.kept[rows.question]]).mean() > policy.evidence.max_unjudged:
            yield f"{name} is empty in {count(int(of_kept.sum()), 'row')} of the {side}."


def _left_out(measure: Measure, pair: PairedScores) -> Iterator[str]:
    name, kept = measure.rule.name, measure.kept
    if out := int((~kept).sum()):
        yield f"Left out: {count(out, 'question')} without {name} on both sides."
    repeats = np.array(
        [
            np.bincount(side.question[~blank], minlength=len(kept))[kept]
            for side, blank in zip(pair.sides, measure.blank_rows, strict=True)
        ]
    )
    if fewer := int((repeats < repeats.max()).any(axis=0).sum()):
        yield f"{name} has fewer than {repeats.max()} repeats on {count(fewer, 'question')}."


def largest_losses(measure: Measure, pair: PairedScores) -> tuple[QuestionLoss, ...]:
    at = np.flatnonzero(measure.kept & (measure.bottoms > 0).all(axis=1))
    values = measure.tops[at] / measure.bottoms[at]
    lost = measure.rule.metric.sign * (values[:, 1] - values[:, 0])
    return tuple(
        QuestionLoss(pair.ids[at[i]], measure.rule.name, float(values[i, 0]), float(values[i, 1]))
        for i in np.argsort(-lost, kind="stable")[:_LOSERS]
        if lost[i] > TINY
    )
