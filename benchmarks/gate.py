"""The gate's error rates, on simulated score tables with a known truth.

Run `python -m benchmarks.gate`. It prints the table of docs/reference/gate.md.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from evals.gate.looks import clear_losses, look_sizes
from evals.gate.pairs import ArmScores, PairedScores
from evals.gate.policy import Policy, build_policy, load_policy
from evals.gate.rule import PolicyChecks
from evals.stats.cells import Floats

REPEATS = 3
VERDICTS = ("pass", "inconclusive", "block")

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
    parts = np.broadcast_to(rng.random((n, 1)) < 0.25, shape).astype(int)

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
            "claims_supported": rng.binomial(cited, share(backed)),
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


def sparse(rng: np.random.Generator, n: int) -> tuple[Columns, Columns]:
    """One question in twenty falls from 1 to 0, and the others do not change."""
    recall, falls = smooth(rng, n)[0]["fact_recall"], rng.random((n, 1)) < 0.05
    old, new = (np.where(falls, value, recall) for value in (1.0, 0.0))
    return {"fact_recall": old}, {"fact_recall": new}


@dataclass(frozen=True)
class Case:
    policy: Policy
    draw: Draw
    questions: int = 150
    scales: Mapping[str, float] = field(default_factory=dict)


_ONE = build_policy("margins", {"primary": {"fact_recall": 0.05}})
_LOSS = partial(smooth, broad=0.05, narrow=0.05)

CASES = {
    ("one metric", "no change"): [Case(_ONE, smooth)],
    ("one metric", "loss of 0.05, smooth"): [Case(_ONE, _LOSS, n) for n in (150, 100, 30)],
    ("one metric", "loss of 0.05, sparse"): [Case(_ONE, sparse, n) for n in (150, 100, 40, 30)],
    ("one metric", "loss of 0.20, smooth"): [Case(_ONE, partial(smooth, broad=0.2, narrow=0.2))],
    ("routing alone", "no change"): [Case(load_policy(stage="triage"), smooth)],
    ("default", "no change"): [Case(load_policy(), smooth)],
    ("default", "loss of 0.05, smooth"): [Case(load_policy(), _LOSS)],
    ("default", "broad loses 0.10, narrow gains 0.10"): [
        Case(load_policy(), partial(smooth, broad=0.1, narrow=-0.1))
    ],
    ("default, margins scaled by 0.55", "no change"): [
        Case(load_policy(), smooth, scales={"coverage": 0.55, "support": 0.55})
    ],
}


def simulate(case: Case, experiments: int, seed: int = 0, early: bool = False) -> dict[str, float]:
    """The share of experiments that end in each verdict, and the mean share of `runs` made."""
    rng, n = np.random.default_rng(seed), case.questions
    rules, looks = list(case.policy.rules()), look_sizes(n) * early
    verdicts: Counter[str] = Counter()
    asked = 0
    for _ in range(experiments):
        drawn = case.draw(rng, n)
        stops = (k for k in looks if clear_losses(_first(k, drawn), rules, case.scales))
        if stop := next(stops, None):
            verdicts["block"] += 1
        else:
            ruling = PolicyChecks(_first(n, drawn), rules, case.scales, seed=0, looked=bool(looks))
            verdicts[ruling.verdict] += 1
        asked += stop or n
    return {name: verdicts[name] / experiments for name in VERDICTS} | {
        "runs": asked / n / experiments
    }


def _first(n: int, drawn: tuple[Columns, Columns]) -> PairedScores:
    """The kinds alternate, so the first questions are a stratified sample."""
    question = np.repeat(np.arange(n), REPEATS)
    old, new = (
        ArmScores(question, {name: values[:n].ravel() for name, values in columns.items()})
        for columns in drawn
    )
    kinds = np.resize(np.array(["broad", "narrow"], dtype=object), n)
    return PairedScores(list(map(str, range(n))), np.arange(n), kinds, (old, new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=2_000)
    experiments = parser.parse_args().experiments
    print(
        "| Policy | Truth | Questions | Passes | Blocks | Passes, early stopping"
        " | Blocks, early stopping | Runs made |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )
    for (policy, truth), cases in CASES.items():
        for case in cases:
            off, on = (simulate(case, experiments, early=early) for early in (False, True))
            shares = (off["pass"], off["block"], on["pass"], on["block"], on["runs"])
            cells = " | ".join(f"{share:.1%}" for share in shares)
            print(f"| {policy} | {truth} | {case.questions} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
