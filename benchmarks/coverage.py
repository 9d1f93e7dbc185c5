"""How often the 95% interval covers a known truth, on simulated score tables.

Run `python -m benchmarks.coverage`. It prints the figures of docs/reference/statistics.md.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from evals.stats import paired_difference

REPEATS = 3

Floats = NDArray[np.float64]
Arms = tuple[Floats, Floats]
"""The baseline's and the candidate's scores: a row per question, a column per repeat."""


@dataclass(frozen=True)
class Case:
    metric: str
    draw: Callable[[np.random.Generator, int], Arms]
    truth: float
    group_size: int = 1


@dataclass(frozen=True)
class Outcome:
    covered: float
    flagged: float
    missed_unflagged: float
    percentile_covered: float
    width_ratio: float
    """The median width, over that of the plain percentile interval."""


def _recall(rng: np.random.Generator, n: int, gain: Floats | float) -> Arms:
    facts = np.where(rng.random(n) < 0.5, rng.integers(2, 5, n), rng.integers(9, 25, n))[:, None]
    ease = rng.normal(1, 1.2, (n, 1))

    def arm(shift: Floats | float) -> Floats:
        odds = ease + shift + rng.normal(0, 0.5, (n, 1)) + rng.normal(0, 0.6, (n, REPEATS))
        return np.asarray(rng.binomial(facts, expit(odds)) / facts, dtype=float)

    return arm(0.0), arm(gain)


def _expected_recall(shift: float, shift_sd: float = 0.0) -> float:
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    sd = np.linalg.norm([1.2, 0.5, 0.6, shift_sd])
    return float(weights @ expit(1 + shift + sd * nodes) / weights.sum())


def _grouped(rng: np.random.Generator, n: int) -> Arms:
    return _recall(rng, n, np.repeat(rng.normal(0, 0.7, n // 5), 5)[:, None])


def _sparse(rng: np.random.Generator, n: int) -> Arms:
    baseline = _recall(rng, n, 0.0)[0]
    collapses = rng.random((n, 1)) < 0.05
    return np.where(collapses, 1.0, baseline), np.where(collapses, 0.0, baseline)


def _binary(rng: np.random.Generator, n: int) -> Arms:
    chance = rng.uniform(0.1, 0.8, (n, 1))
    baseline, candidate = (rng.random((n, 1)) < p for p in (chance, chance + 0.1))
    return baseline.astype(float), candidate.astype(float)


def _cost(rng: np.random.Generator, n: int) -> Arms:
    size = 0.02 * rng.lognormal(-0.32, 0.8, (n, 1))
    baseline, candidate = size * rng.lognormal(-0.045, 0.3, (2, n, REPEATS))
    return baseline, 1.5 * candidate


CASES = {
    "smooth": Case(
        "fact_recall",
        lambda rng, n: _recall(rng, n, -0.3),
        _expected_recall(-0.3) - _expected_recall(0),
    ),
    "sparse": Case("fact_recall", _sparse, -0.05),
    "grouped": Case(
        "fact_recall", _grouped, _expected_recall(0, 0.7) - _expected_recall(0), group_size=5
    ),
    "binary": Case("passed", _binary, 0.1),
    "cost": Case("usd", _cost, 0.01),
}

CELLS = {
    "smooth": (10, 20, 30, 150),
    "sparse": (30, 60, 150, 300),
    "grouped": (150,),
    "binary": (30, 150),
    "cost": (30, 150),
}


def table(case: Case, scores: Floats) -> pd.DataFrame:
    question, repeat = np.indices(scores.shape).reshape(2, -1)
    columns = {"question_id": question, "repeat": repeat + 1, "group": question // case.group_size}
    return pd.DataFrame({**columns, case.metric: scores.ravel()})


def simulate(case: Case, questions: int, experiments: int, seed: int = 0) -> Outcome:
    rng = np.random.default_rng(seed)
    rows = []
    for experiment in range(experiments):
        baseline, candidate = case.draw(rng, questions)
        ours = paired_difference(
            table(case, baseline), table(case, candidate), case.metric, experiment
        )
        differences = (candidate - baseline).mean(axis=1)
        means = rng.choice(differences, (2_000, questions)).mean(axis=1)
        low, high = np.quantile(means, [0.025, 0.975])
        covered, flagged = ours.low <= case.truth <= ours.high, bool(ours.doubts)
        ratio = (ours.high - ours.low) / (high - low) if high > low else np.inf
        rows.append((covered, flagged, not (covered or flagged), low <= case.truth <= high, ratio))
    results = np.array(rows, dtype=float)
    covers, flags, misses, plain = results[:, :4].mean(axis=0).tolist()
    return Outcome(covers, flags, misses, plain, float(np.median(results[:, 4])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=1_500)
    experiments = parser.parse_args().experiments

    print("| Case | Questions | Covers | Flagged | Misses unflagged | Percentile covers | Width |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, sizes in CELLS.items():
        for questions in sizes:
            seen = simulate(CASES[name], questions, experiments)
            print(
                f"| {name} | {questions} | {seen.covered:.1%} | {seen.flagged:.0%} "
                f"| {seen.missed_unflagged:.1%} | {seen.percentile_covered:.1%} "
                f"| {seen.width_ratio:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
