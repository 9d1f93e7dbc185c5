"""How often the raw and the corrected interval cover the true citation precision, by simulation.

Run `python -m benchmarks.correction`. It prints the table of docs/labels.md.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evals.labels.order import draw_order
from evals.stats import (
    Corrected,
    Difference,
    Mean,
    arm_mean,
    corrected_difference,
    corrected_precision,
    paired_difference,
)

REPEATS = 3
RAW_EXPERIMENTS = 100

Estimates = list[Mean | Difference | Corrected]


@dataclass(frozen=True)
class Arm:
    precision: float
    sensitivity: float
    specificity: float
    unjudged: float = 0.0
    """The judge fails on this share of unsupported claims, and a third as often on the others."""


@dataclass(frozen=True)
class Case:
    single: Arm
    multi: Arm
    questions: int = 150
    group_size: int = 1
    labels: int = 100
    labelled: float = 1.0
    """The share of the drawn claims that get a label, chosen at random."""
    repeated: float = 0.0
    """The chance that a claim comes again in each further repeat."""
    shared: float = 0.0
    """The chance that the arms write the same claims for a question."""
    likeness: float = 0.1
    """The correlation of a group's claims, in their truth and in the judge's errors."""

    def truths(self) -> tuple[float, float, float]:
        single = self.single.precision
        multi = self.shared * single + (1 - self.shared) * self.multi.precision
        return single, multi, multi - single


_USUAL = Case(Arm(0.85, 0.85, 0.8), Arm(0.75, 0.97, 0.4))
_RARE = Case(Arm(0.99, 0.97, 0.5), Arm(0.94, 1.0, 0.1))
CASES = {
    "usual": _USUAL,
    "rare errors": _RARE,
    "rare errors, repeated claims": replace(_RARE, repeated=0.9),
    "repeated and shared claims": replace(_USUAL, repeated=0.6, shared=0.6),
    "unjudged claims": Case(Arm(0.85, 0.85, 0.8, 0.05), Arm(0.75, 0.97, 0.4, 0.45)),
    "errors come by group": replace(_USUAL, group_size=3, likeness=0.5),
    "40 questions": replace(_USUAL, questions=40),
    "20 questions": replace(_USUAL, questions=20),
    "20 labels": replace(_USUAL, labels=20),
    "half the sheet labelled": replace(_USUAL, labelled=0.5),
    "400 labels": replace(_USUAL, labels=400),
    "perfect judge": Case(Arm(0.85, 1, 1), Arm(0.75, 1, 1)),
}


@dataclass(frozen=True)
class Outcome:
    """Each list is for single, multi and their difference."""

    covers: list[float]
    bias: list[float]
    width: list[float]
    flagged: float


def _claims(case: Case, arm: Arm, name: str, rng: np.random.Generator) -> pd.DataFrame:
    n = case.questions
    sizes = np.where(np.arange(n) % 2, rng.integers(1, 5, n), rng.integers(6, 20, n))
    question = np.repeat(np.arange(n), sizes)
    group = question // case.group_size

    def happens(chance: float) -> "np.typing.NDArray[np.bool_]":
        if chance in (0, 1):
            return np.full(len(group), bool(chance))
        weight = 1 / case.likeness - 1
        return rng.random(len(group)) < rng.beta(chance * weight, (1 - chance) * weight, n)[group]

    truth = happens(arm.precision)
    supported = np.where(truth, happens(arm.sensitivity), ~happens(arm.specificity))
    fails = rng.random(len(truth)) < np.where(truth, arm.unjudged / 3, arm.unjudged)
    claims = pd.DataFrame(
        {
            "question_id": question,
            "group": group,
            "claim": [f"{name}{i}" for i in range(len(truth))],
            "truth": truth.astype(float),
            "supported": np.where(fails, np.nan, supported),
        }
    )
    copies = 1 + rng.binomial(REPEATS - 1, case.repeated, len(claims))
    return claims.loc[claims.index.repeat(copies)]


def experiment(case: Case, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Both arms' claims, labelled as `research label` would draw them."""
    single, multi = _claims(case, case.single, "s", rng), _claims(case, case.multi, "m", rng)
    same = np.flatnonzero(rng.random(case.questions) < case.shared)
    multi = pd.concat([multi[~multi.question_id.isin(same)], single[single.question_id.isin(same)]])
    arms = {"single": single, "multi": multi}

    done: dict[str, bool] = {}
    drawn: dict[str, list[str]] = {arm: [] for arm in arms}
    ids = {arm: claims["claim"].tolist() for arm, claims in arms.items()}
    for arm, claim in draw_order(ids, int(rng.integers(2**32))):
        if claim not in done and len(done) == case.labels:
            break
        if done.setdefault(claim, rng.random() < case.labelled):
            drawn[arm].append(claim)
    return [c.assign(label=c.truth.where(c.claim.isin(drawn[arm]))) for arm, c in arms.items()]


def _scores(claims: pd.DataFrame) -> pd.DataFrame:
    judged = claims.groupby(["question_id", "group"])["supported"]
    return judged.agg(claims_cited="count", claims_supported="sum").reset_index()


def raw(single: pd.DataFrame, multi: pd.DataFrame, seed: int) -> Estimates:
    one, other, metric = _scores(single), _scores(multi), "citation_precision"
    difference = paired_difference(one, other, metric, seed)
    return [arm_mean(one, metric, seed), arm_mean(other, metric, seed), difference]


def corrected(single: pd.DataFrame, multi: pd.DataFrame, seed: int) -> Estimates:
    difference = corrected_difference(single, multi, seed)
    return [corrected_precision(single, seed), corrected_precision(multi, seed), difference]


def simulate(
    case: Case, method: Callable[[pd.DataFrame, pd.DataFrame, int], Estimates], experiments: int
) -> Outcome:
    rng = np.random.default_rng(0)
    rows, flags = [], []
    for number in range(experiments):
        single, multi = experiment(case, rng)
        found = method(single, multi, number)
        pairs = zip(found, case.truths(), strict=True)
        rows.append([(e.low <= t <= e.high, e.estimate - t, e.high - e.low) for e, t in pairs])
        flags.append(bool(found[-1].doubts))
    covers, bias, width = np.mean(rows, axis=0).T.tolist()
    return Outcome(covers, bias, width, float(np.mean(flags)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=500)
    experiments = parser.parse_args().experiments

    print("Covers: single / multi / difference. Bias and width are the corrected difference's.\n")
    print("| Case | Raw covers | Corrected covers | Bias | Width | Flagged |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, case in CASES.items():
        before = simulate(case, raw, min(experiments, RAW_EXPERIMENTS))
        seen = simulate(case, corrected, experiments)
        print(
            f"| {name} | {' / '.join(f'{share:.0%}' for share in before.covers)} "
            f"| {' / '.join(f'{share:.1%}' for share in seen.covers)} "
            f"| {seen.bias[2]:+z.3f} | {seen.width[2]:.2f} | {seen.flagged:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
