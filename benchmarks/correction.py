"""How often the raw and the corrected interval cover the truth, by simulation.

`python -m benchmarks.correction [--task coverage]` prints a table of docs/reference/labels.md.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evals.labels.order import Ids, chances, draw_order
from evals.stats import Corrected, Difference, Mean, arm_mean, paired_difference
from evals.stats.correction import CorrectedMetric, correct, fact_weights

REPEATS = 3
RAW_EXPERIMENTS = 100

Codes = np.typing.NDArray[np.int64]
Estimates = list[Mean | Difference | Corrected]


@dataclass(frozen=True)
class Arm:
    share: float
    """The true precision, or the true recall of a task that does not crash."""
    sensitivity: float
    specificity: float
    unjudged: float = 0.0
    """The judge fails on this share of unsupported claims, and a third as often on the others."""
    crashes: float = 0.0
    """For recall: the share of tasks that crash."""
    narrow: "Arm | None" = None
    """For recall: the share and the judge on narrow questions, where they are not the same."""

    @property
    def truth(self) -> float:
        return (1 - self.crashes) * (self.share + (self.narrow or self).share) / 2


@dataclass(frozen=True)
class Case:
    single: Arm
    multi: Arm
    metric: CorrectedMetric = "citation_precision"
    questions: int = 150
    group_size: int = 1
    labels: int = 100
    labelled: float = 1.0
    """The share of the drawn claims that get a label, chosen at random."""
    repeated: float = 0.0
    """The chance that a claim, or for recall a report, comes again in each further repeat."""
    shared: float = 0.0
    """The chance that the arms write the same claims for a question."""
    likeness: float = 0.1
    """The correlation of a group's claims, in their truth and in the judge's errors."""

    def truths(self) -> tuple[float, float, float]:
        single = self.single.truth
        multi = self.shared * single + (1 - self.shared) * self.multi.truth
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

_RECALL = Case(Arm(0.7, 0.75, 0.95), Arm(0.65, 0.97, 0.6), "fact_recall")
RECALL_CASES = {
    "usual": _RECALL,
    "errors differ by kind of question": replace(
        _RECALL,
        single=Arm(0.5, 0.95, 0.95, narrow=Arm(0.9, 0.6, 0.95)),
        multi=Arm(0.8, 0.95, 0.9, narrow=Arm(0.5, 0.95, 0.3)),
    ),
    "crashes and unjudged facts": replace(
        _RECALL, single=Arm(0.7, 0.75, 0.95, 0.05, 0.02), multi=Arm(0.65, 0.97, 0.6, 0.3, 0.2)
    ),
    "repeated and shared reports": replace(_RECALL, repeated=0.6, shared=0.6),
    "errors come by group": replace(_RECALL, group_size=3, likeness=0.5),
    "40 questions": replace(_RECALL, questions=40),
    "400 labels": replace(_RECALL, labels=400),
}


@dataclass(frozen=True)
class Outcome:
    """Each list is for single, multi and their difference."""

    covers: list[float]
    bias: list[float]
    width: list[float]
    flagged: float


def _judged(
    case: Case, arm: Arm, group: Codes, rng: np.random.Generator
) -> dict[str, "np.typing.NDArray[np.float64]"]:
    """The truth and the judge's verdict, for rows of these groups."""

    def happens(chance: float) -> "np.typing.NDArray[np.bool_]":
        if chance in (0, 1):
            return np.full(len(group), bool(chance))
        weight = 1 / case.likeness - 1
        own = rng.beta(chance * weight, (1 - chance) * weight, case.questions)
        return rng.random(len(group)) < own[group]

    truth = happens(arm.share)
    supported = np.where(truth, happens(arm.sensitivity), ~happens(arm.specificity))
    fails = rng.random(len(truth)) < np.where(truth, arm.unjudged / 3, arm.unjudged)
    return {"truth": truth.astype(float), "supported": np.where(fails, np.nan, supported)}


def _claims(case: Case, arm: Arm, name: str, rng: np.random.Generator) -> pd.DataFrame:
    n = case.questions
    sizes = np.where(np.arange(n) % 2, rng.integers(1, 5, n), rng.integers(6, 20, n))
    question = np.repeat(np.arange(n), sizes)
    group = question // case.group_size
    claims = pd.DataFrame(
        {
            "question_id": question,
            "group": group,
            "claim": [f"{name}{i}" for i in range(len(group))],
            **_judged(case, arm, group, rng),
        }
    )
    copies = 1 + rng.binomial(REPEATS - 1, case.repeated, len(claims))
    return claims.loc[claims.index.repeat(copies)]


def _facts(case: Case, arm: Arm, name: str, sizes: Codes, rng: np.random.Generator) -> pd.DataFrame:
    """`sizes` are the questions' numbers of facts. Every second question is narrow."""
    task = np.repeat(np.arange(case.questions * REPEATS), np.repeat(sizes, REPEATS))
    question, repeat = np.divmod(task, REPEATS)
    group = question // case.group_size
    judged = _judged(case, arm, group, rng)
    if arm.narrow:
        narrow = _judged(case, arm.narrow, group, rng)
        judged = {key: np.where(question % 2, narrow[key], judged[key]) for key in judged}
    again, crashed = (rng.random(task[-1] + 1)[task] < p for p in (case.repeated, arm.crashes))
    source = np.arange(len(task)) - again * repeat * sizes[question]
    return pd.DataFrame(
        {
            "question_id": question,
            "repeat": repeat,
            "group": group,
            "claim": [f"{name}{i}" for i in source],
            "no_evidence": crashed,
            **{key: np.where(crashed, 0.0, values[source]) for key, values in judged.items()},
        }
    )


def _ids(case: Case, rows: pd.DataFrame) -> Ids:
    if case.metric == "citation_precision":
        return rows["claim"].tolist()
    weights = pd.Series(fact_weights(rows["question_id"], rows["repeat"]), index=rows["claim"])
    sizes = weights[~rows["no_evidence"].to_numpy()].groupby(level=0).sum()
    return dict(zip(sizes.index.tolist(), sizes.tolist(), strict=True))


def experiment(case: Case, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Both arms' claims or facts, labelled as `research label` would draw them."""
    n, named = case.questions, ((case.single, "s"), (case.multi, "m"))
    if case.metric == "fact_recall":
        sizes = np.where(np.arange(n) % 2, rng.integers(1, 5, n), rng.integers(9, 25, n))
        single, multi = (_facts(case, arm, name, sizes, rng) for arm, name in named)
    else:
        single, multi = (_claims(case, arm, name, rng) for arm, name in named)
    same = np.flatnonzero(rng.random(n) < case.shared)
    multi = pd.concat([multi[~multi.question_id.isin(same)], single[single.question_id.isin(same)]])
    arms = {"single": single, "multi": multi}

    done: dict[str, bool] = {}
    drawn: dict[str, list[str]] = {arm: [] for arm in arms}
    ids, seed = {arm: _ids(case, rows) for arm, rows in arms.items()}, int(rng.integers(2**32))
    for arm, claim in draw_order(ids, seed):
        if claim not in done and len(done) == case.labels:
            break
        done.setdefault(claim, rng.random() < case.labelled)
        drawn[arm].append(claim)
    return [
        rows.assign(
            label=rows.truth.where(rows.claim.isin([id for id in drawn[arm] if done[id]])),
            chance=rows.claim.map(chances(ids[arm], drawn[arm], seed)),
        )
        for arm, rows in arms.items()
    ]


def _scores(rows: pd.DataFrame, metric: CorrectedMetric) -> pd.DataFrame:
    if metric == "fact_recall":
        tasks = rows.groupby(["question_id", "repeat", "group"])["supported"]
        return tasks.agg(fact_recall="mean").reset_index()
    judged = rows.groupby(["question_id", "group"])["supported"]
    return judged.agg(claims_cited="count", claims_supported="sum").reset_index()


def raw(single: pd.DataFrame, multi: pd.DataFrame, metric: CorrectedMetric, seed: int) -> Estimates:
    one, other = _scores(single, metric), _scores(multi, metric)
    difference = paired_difference(one, other, metric, seed)
    return [arm_mean(one, metric, seed), arm_mean(other, metric, seed), difference]


def corrected(
    single: pd.DataFrame, multi: pd.DataFrame, metric: CorrectedMetric, seed: int
) -> Estimates:
    one, other = {"single": single}, {"multi": multi}
    return [correct(tables, metric, seed) for tables in (one, other, one | other)]


def simulate(
    case: Case,
    method: Callable[[pd.DataFrame, pd.DataFrame, CorrectedMetric, int], Estimates],
    experiments: int,
) -> Outcome:
    rng = np.random.default_rng(0)
    rows, flags = [], []
    for number in range(experiments):
        single, multi = experiment(case, rng)
        found = method(single, multi, case.metric, number)
        pairs = zip(found, case.truths(), strict=True)
        rows.append([(e.low <= t <= e.high, e.estimate - t, e.high - e.low) for e, t in pairs])
        flags.append(bool(found[-1].doubts))
    covers, bias, width = np.mean(rows, axis=0).T.tolist()
    return Outcome(covers, bias, width, float(np.mean(flags)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=500)
    parser.add_argument("--task", choices=["support", "coverage"], default="support")
    given = parser.parse_args()
    experiments, cases = given.experiments, CASES if given.task == "support" else RECALL_CASES

    print("Covers: single / multi / difference. Bias and width are the corrected difference's.\n")
    print("| Case | Raw covers | Corrected covers | Bias | Width | Flagged |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, case in cases.items():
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
