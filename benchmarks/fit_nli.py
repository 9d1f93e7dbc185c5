"""Fit the weights of the `nli` judge, and write them to `evals/judges/nli/weights.json`.

    python -m benchmarks.fit_nli

Only fit splits are read. Afterwards raise the judge's `VERSION`, and remake its card and the
golden scores: see docs/reference/judges.md.
"""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.restatements import cases
from evals.judges import Judgment, SupportItem, load_judge
from evals.judges.excerpts import Matcher, as_text
from evals.judges.judge import JudgeTask
from evals.judges.nli import weights
from evals.judges.nli.judge import NliJudge, Weighed
from evals.judges.pairs import Pair
from evals.judges.sentences import report_sentences
from evals.judges.split import in_fit_split
from evals.labels.calibration import public_labels
from research_system.files import DATASETS, digest, read_text, write_text

Floats = NDArray[np.float64]

# For each public set, how many items are read and how much the set counts.
PUBLIC = {
    "factcheck_gpt": (400, 1.5),
    "wice": (240, 1.0),
    "summhay": (300, 1.5),
    "evouna": (160, 0.5),
}
RESTATEMENTS = {"support": 1.0, "coverage": 1.0}
FALSE_COPIES = {"support": 1.0, "coverage": 4.0}
"""How much more a false near-copy counts than a true restatement."""
MINIMAL_PAIRS = DATASETS / "minimal-pairs.jsonl"
MINIMAL = {"support": 0.3, "coverage": 1.0}
IN_A_LONG_PAGE = 0.5
"""The restatements count again as if their evidence were long, or length alone would win."""
LEFT_OUT = 1.0
# With these signs, no signal can count against its own meaning.
FOR = {"entailment", "first_entailment", "relevance", "overlap", "pairs"}
AT_MOST = dict.fromkeys(("missing_value", "missing_names", "longer_name", "other_value"), 0.0)
# Being on the topic must never be enough for a short fact.
AT_MOST["short_without"] = -1.5
MIN_ENTAILMENT = 0.5
PENALTY = 0.0005


class Sample(NamedTuple):
    name: str
    weight: float
    rows: list[tuple[Weighed | Judgment, bool]]
    false_weight: float = 1.0

    def weight_of(self, label: bool) -> float:
        """Of one row."""
        share = 1 / sum(own == label for _, own in self.rows)
        return self.weight * share * (1 if label else self.false_weight)


async def read(
    judge: NliJudge, task: JudgeTask, pairs: Sequence[tuple[Pair, bool]]
) -> list[tuple[Weighed | Judgment, bool]]:
    slots = asyncio.Semaphore(4)

    async def one(pair: Pair) -> Weighed | Judgment:
        async with slots:
            if task == "support":
                found = await judge.read_support(SupportItem(pair.claim, pair.evidence))
            else:
                found = await judge.read_coverage(pair.coverage_item())
        if isinstance(found, Judgment):
            return found
        return min(found, key=lambda weighed: (not weighed.veto, weighed.signals.entailment))

    found = await asyncio.gather(*(one(pair) for pair, _ in pairs))
    return [(own, label) for own, (_, label) in zip(found, pairs, strict=True)]


async def samples(judge: NliJudge, task: JudgeTask) -> list[Sample]:
    own = await read(judge, task, [(case.pair, case.is_true) for case in cases(task, fit=True)])
    found = [Sample("restatements", RESTATEMENTS[task], own, FALSE_COPIES[task])]
    rows = [json.loads(line) for line in read_text(MINIMAL_PAIRS).splitlines()]
    minimal = [(Pair.model_validate(row), row["true"]) for row in rows if row["task"] == task]
    found.append(Sample("minimal pairs", MINIMAL[task], await read(judge, task, minimal)))
    if task == "support":
        found.append(Sample("in a long page", IN_A_LONG_PAGE, [(_long(w), y) for w, y in own]))
    else:
        true = [case.pair for case in cases(task, fit=True) if case.is_true]
        silent = [(pair, False) for pair in map(_silent, true[::2] + true[1::4]) if pair.evidence]
        found.append(Sample("fact left out", LEFT_OUT, await read(judge, task, silent)))
    for name, (count, weight) in PUBLIC.items():
        if (labels := public_labels(name)).task == task:
            fitting = [row for row in labels.rows if in_fit_split(row.claim)]
            fitting.sort(key=lambda row: digest(row.claim, row.evidence))
            pairs = [
                (row, label)
                for label in (True, False)
                for row in [r for r in fitting if labels.is_positive(r) == label][: count // 2]
            ]
            found.append(Sample(name, weight, await read(judge, task, pairs)))
    return found


def _silent(pair: Pair) -> Pair:
    """The report without the sentences that state the fact: on the topic, and saying nothing."""
    sentences = report_sentences(pair.coverage_item())
    stating = Matcher(pair.claim, sentences).excerpt()
    rest = [as_text([sentence]) for sentence in sentences if sentence not in stating]
    return Pair(claim=pair.claim, evidence="\n\n".join(rest))


def _long(found: Weighed | Judgment) -> Weighed | Judgment:
    if isinstance(found, Judgment):
        return found
    signals = replace(found.signals, text_words=1_000)
    return found._replace(features=weights.features("support", signals))


def fit(sets: Sequence[Sample]) -> weights.Features:
    """Logistic loss, weighted by set and label."""
    rows = [
        (found.features, label, sample.weight_of(label))
        for sample in sets
        for found, label in sample.rows
        if isinstance(found, Weighed) and not found.veto
    ]
    names = {way: list(own) for way, own in rows[0][0].items()}
    entailed, alike = (np.array([list(row[0][way].values()) for row in rows]) for way in names)
    signs, counts = np.array([1 - 2 * row[1] for row in rows]), np.array([row[2] for row in rows])
    split = entailed.shape[1]

    def loss(w: Floats) -> float:
        log_odds = np.logaddexp(entailed @ w[:split], alike @ w[split:])
        return float(counts @ np.logaddexp(0, signs * log_odds) + PENALTY * w @ w)

    start = np.zeros(split + alike.shape[1])
    start[[0, 1, split]] = -5, 1, -2
    bounds: list[tuple[float | None, float | None]] = [
        (0 if name in FOR else None, AT_MOST.get(name)) for own in names.values() for name in own
    ]
    # Or the fit can settle where one way does the work of both.
    bounds[1] = (MIN_ENTAILMENT, None)
    fitted = iter(minimize(loss, start, method="L-BFGS-B", bounds=bounds).x.round(2).tolist())
    return {way: {name: next(fitted) for name in own} for way, own in names.items()}


def show(task: JudgeTask, sets: Sequence[Sample], threshold: float) -> None:
    for sample in sets:
        right: dict[bool, list[bool]] = {True: [], False: []}
        for found, label in sample.rows:
            if isinstance(found, Judgment):
                accepted = bool(found.supported)
            else:
                accepted = not found.veto and weights.score(task, found.features) >= threshold
            right[label].append(accepted == label)
        shares = (f"{np.mean(own):.3f} of the {label}" for label, own in right.items() if own)
        print(f"{task:10}{sample.name:16} right on {' and '.join(shares).lower()}")


async def main() -> None:
    judge = load_judge("nli")
    assert isinstance(judge, NliJudge)
    sets = {task: await samples(judge, task) for task in get_args(JudgeTask)}
    fitted = {task: fit(own) for task, own in sets.items()}
    write_text(weights.FILE, json.dumps(fitted, indent=2) + "\n")
    print("On the items that were fitted:")
    for task, own in sets.items():
        show(task, own, judge.threshold(task))


if __name__ == "__main__":
    asyncio.run(main())
