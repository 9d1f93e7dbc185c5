"""The gate's error rates, on simulated score tables with a known truth.

    python -m benchmarks.gate [--experiments 2000] [--only sizes|verdicts|advice]

It runs the gate's own rule, looks and extension. It exits 1 if a target is missed.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from evals.gate.extension import first_repeats, is_settled
from evals.gate.looks import clear_losses, look_sizes
from evals.gate.measure import Measure
from evals.gate.pairs import ArmScores, PairedScores
from evals.gate.policy import Policy, build_policy, load_policy
from evals.gate.rule import LEVELS, PolicyChecks
from evals.gate.scales import card_factor
from evals.judges import JudgeConfig, load_judge
from evals.judges.cards import card_status
from evals.runs.describe import short_share
from evals.stats.cells import Floats
from evals.suites import load_suite

REPEATS = 9
MARGIN = 0.05
VERDICTS = ("pass", "inconclusive", "block")
# What the embedded model makes for a broad and for a narrow question of `release`.
CALLS = (34.5, 9.1)

Repeats = tuple[int, int]
"""Of broad and of narrow questions."""
Columns = dict[str, Floats]
"""Each has a row per question and a column per repeat. Even rows are broad questions."""
Draw = Callable[[np.random.Generator, int], tuple[Columns, Columns]]


@cache
def _shift(loss: float) -> float:
    """The change in log-odds that lowers expected recall by `loss`."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    odds = 1 + np.linalg.norm([1.2, 0.5, 0.6]) * nodes

    def gap(shift: float) -> float:
        return float(weights @ (expit(odds) - expit(odds + shift)) / weights.sum()) - loss

    return float(brentq(gap, -5, 5))


def smooth(
    rng: np.random.Generator, n: int, broad: float = 0.0, narrow: float = 0.0
) -> tuple[Columns, Columns]:
    """The candidate loses `broad` and `narrow` of recall. Every other metric is only noisy."""
    is_broad = (np.arange(n) % 2 == 0)[:, None]
    facts = np.where(is_broad, rng.integers(9, 25, (n, 1)), rng.integers(2, 5, (n, 1)))
    ease, routed, honest, backed = rng.normal([1, 3, 0.5, 2.5], 1.2, (n, 1, 4)).transpose(2, 0, 1)
    size = np.where(is_broad, 4, 1) * rng.lognormal(0, 0.5, (n, 1))
    shape = (n, REPEATS)
    parts, traps = np.broadcast_to(rng.random((2, n, 1)) < 0.25, (2, *shape)).astype(int)

    def arm(shift: Floats | float) -> Columns:
        def share(odds: Floats) -> Floats:
            return expit(odds + rng.normal(0, 0.5, (n, 1)) + rng.normal(0, 0.6, shape))

        cited = rng.poisson(facts, shape)
        counts = {
            "fact_recall": rng.binomial(facts, share(ease + shift)) / facts,
            "route_correct": rng.random(shape) < share(routed),
            "unanswerable": parts,
            "unanswerable_listed": rng.binomial(parts, share(honest)),
            "claims_cited": cited,
            "claims_supported": (supported := rng.binomial(cited, share(backed))),
            "claims_unsupported": cited - supported,
            "report_tokens": 30 * (cited + 3),
            "forbidden": traps,
            "forbidden_asserted": rng.binomial(traps, 0.1),
            "invented": rng.binomial(parts, 0.1),
            "claims_uncited": rng.poisson(0.05 * facts, shape),
            "quotes": cited,
            "quotes_found": cited,
            "failed": rng.random(shape) < 0.01,
            "usd": 0.02 * size * rng.lognormal(0, 0.3, shape),
            "within_cap": np.ones(shape),
            "seconds": 20 * size * rng.lognormal(0, 0.4, shape),
        }
        return {name: np.asarray(values, dtype=float) for name, values in counts.items()}

    return arm(0.0), arm(np.where(is_broad, _shift(broad), _shift(narrow)))


def sparse(
    rng: np.random.Generator, n: int, fall: float = 1.0, gain: float = 0.0, noisy: bool = False
) -> tuple[Columns, Columns]:
    """Some questions lose `fall` and one in ten gains `gain`, so that the margin is lost in all."""
    draws = rng.random((n, 1))
    loss = np.where(draws < (MARGIN + gain / 10) / fall, fall, np.where(draws > 0.9, -gain, 0.0))
    old = np.broadcast_to(np.where(loss > 0, 1.0, np.where(loss < 0, 0.0, 0.7)), (n, REPEATS))
    new = old - loss
    if noisy:
        old, new = (rng.binomial(8, side) / 8 for side in (old, new))
    return {"fact_recall": old}, {"fact_recall": new}


@dataclass(frozen=True)
class Case:
    policy: Policy
    draw: Draw
    questions: int = 150
    repeats: Repeats = (3, 9)
    scales: Mapping[str, float] = field(default_factory=dict)


ONE = build_policy("margins", {"primary": {"fact_recall": MARGIN}})
LOSS = partial(smooth, broad=MARGIN, narrow=MARGIN)
SHAPES: dict[str, Draw] = {
    "smooth": LOSS,
    "broad alone": partial(smooth, broad=2 * MARGIN),
    "narrow alone": partial(smooth, narrow=2 * MARGIN),
    **{f"some lose {fall:g}": partial(sparse, fall=fall) for fall in (1, 0.75, 0.5, 0.25, 0.1)},
    "some lose 1, the rest noisy": partial(sparse, noisy=True),
    "some lose 1, some gain 0.25": partial(sparse, gain=0.25),
    "some lose 1, some gain 1": partial(sparse, gain=1),
}
SIZES = (20, 40, 60, 80, 100, 120, 140, 160)


def simulate(case: Case, experiments: int, seed: int = 0, early: bool = True) -> dict[str, float]:
    """The share of each verdict, and the candidate's `calls` over those of three full repeats."""
    rng, verdicts, calls = np.random.default_rng(seed), Counter[str](), 0.0
    for _ in range(experiments):
        verdict, questions, repeats = _gate(case, case.draw(rng, case.questions), early)
        verdicts[verdict] += 1
        calls += questions / case.questions * np.dot(repeats, CALLS) / (3 * sum(CALLS))
    shares = {name: verdicts[name] / experiments for name in VERDICTS}
    return shares | {"calls": calls / experiments}


def _gate(case: Case, drawn: tuple[Columns, Columns], early: bool) -> tuple[str, int, Repeats]:
    """The verdict, and how many questions and repeats the candidate was given."""
    rules, n, whole = list(case.policy.rules()), case.questions, case.repeats
    checks = partial(PolicyChecks, rules=rules, scales=case.scales, seed=0)
    if not early:
        return checks(_paired(drawn, n, whole, whole)).verdict, n, whole
    first = _first(whole)
    for size in look_sizes(n):
        if clear_losses(_paired(drawn, size, whole, first), rules, case.scales):
            return "block", size, first
    if first != whole and is_settled(
        staged := checks(_paired(drawn, n, whole, first), design="first")
    ):
        return staged.verdict, n, first
    last = checks(
        _paired(drawn, n, whole, whole), design="looked" if first == whole else "extended"
    )
    return last.verdict, n, whole


def _first(whole: Repeats) -> Repeats:
    return first_repeats(whole[0], "broad"), first_repeats(whole[1], "narrow")


def _paired(drawn: tuple[Columns, Columns], n: int, *repeats: Repeats) -> PairedScores:
    """The kinds alternate, so the first questions are a stratified sample."""
    sides = []
    for columns, own in zip(drawn, repeats, strict=True):
        made = np.arange(REPEATS) < np.resize(own, n)[:, None]
        sides.append(ArmScores(made.nonzero()[0], {k: v[:n][made] for k, v in columns.items()}))
    kinds = np.resize(np.array(["broad", "narrow"], dtype=object), n)
    return PairedScores(list(map(str, range(n))), np.arange(n), kinds, (sides[0], sides[1]))


def false_passes(draw: Draw, n: int, experiments: int, seed: int = 0) -> tuple[float, float]:
    """How often a loss at the margin passes: in one go of 3 repeats, and in either of two stages.

    A block can only lower these, so none is simulated.
    """
    rng, rule, passes = np.random.default_rng([seed, n]), next(ONE.rules()), np.zeros(2)

    def is_inside(drawn: tuple[Columns, Columns], confidence: float, *repeats: Repeats) -> bool:
        return Measure(_paired(drawn, n, *repeats), rule, 1.0, 0).is_inside(confidence)

    for drawn in (draw(rng, n) for _ in range(experiments)):
        passes += (
            is_inside(drawn, LEVELS["whole"].confidence, (3, 3), (3, 3)),
            is_inside(drawn, LEVELS["first"].confidence, (3, 9), _first((3, 9)))
            or is_inside(drawn, LEVELS["extended"].confidence, (3, 9), (3, 9)),
        )
    return float(passes[0] / experiments), float(passes[1] / experiments)


def sizes(experiments: int) -> bool:
    print("A loss at the margin passes, in one go / in two stages", *SIZES, sep=" | ")
    worst = 0.0
    for name, draw in SHAPES.items():
        rates = [false_passes(draw, n, experiments) for n in SIZES]
        print(name, *(f"{one:.1%} / {two:.1%}" for one, two in rates), sep=" | ", flush=True)
        worst = max(worst, *map(max, rates))
    return worst <= 0.055


def verdicts(experiments: int) -> bool:
    lexical = JudgeConfig(name="lexical")
    card, short = (
        card_status(lexical, load_judge(lexical)),
        short_share(load_suite("release").questions),
    )
    scales = {"coverage": card_factor(card, "coverage", short)[0]}
    scales["support"] = card_factor(card, "support", short)[0]
    default, found = load_policy(), {}
    print("Truth | Baseline's repeats | Passes | Blocks | Calls")
    for name, case in {
        "no change": Case(default, smooth),
        "smooth loss at the margin": Case(default, LOSS),
        f"no change, margin scaled by {scales['coverage']:.2f}": Case(
            default, smooth, scales=scales
        ),
        "no change, on 3 repeats": Case(default, smooth, repeats=(3, 3)),
        "loss of 0.20": Case(default, partial(smooth, broad=0.2, narrow=0.2)),
    }.items():
        own = found[name] = simulate(case, experiments)
        shares = (f"{own[key]:.1%}" for key in ("pass", "block", "calls"))
        print(name, case.repeats, *shares, sep=" | ", flush=True)
    same, lost, scaled, *_ = found.values()
    is_sound = same["pass"] >= 0.93 and same["block"] <= 0.05 and same["calls"] <= 0.7
    return is_sound and lost["block"] >= 0.9 and scaled["pass"] >= 0.8


def advice(experiments: int) -> bool:
    """Of inconclusive runs on 60 questions, how many the advised questions then settle."""
    rng, rules = np.random.default_rng(0), list(ONE.rules())
    settled: list[bool] = []
    while len(settled) < experiments // 4:
        drawn = smooth(rng, 2_000, *[rng.choice([0, 0.025, MARGIN])] * 2)
        checks = PolicyChecks(_paired(drawn, 60, (3, 3), (3, 3)), rules, {}, 0)
        if checks.verdict == "inconclusive":
            n = min(checks.measures[0].questions_to_settle(checks.alpha), 2_000)
            later = PolicyChecks(_paired(drawn, n, (3, 3), (3, 3)), rules, {}, 0)
            settled.append(later.verdict != "inconclusive")
    print(f"The advised questions settle {np.mean(settled):.0%} of {len(settled)} close calls.")
    return bool(np.mean(settled) >= 0.75)


def main() -> None:
    parts = {part.__name__: part for part in (sizes, verdicts, advice)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=2_000)
    parser.add_argument("--only", choices=list(parts))
    given = parser.parse_args()
    met = [part(given.experiments) for name, part in parts.items() if given.only in (None, name)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
