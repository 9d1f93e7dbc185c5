"""Early stopping: the order of the questions, and the test at each look. A look can only block."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from evals.gate.measure import Measure
from evals.gate.pairs import PairedScores
from evals.gate.policy import Rule
from evals.suites.question import Question

LOOKS = (10, 16, 22, 30, 45, 75)
"""After how many groups of questions."""
LOOK_ALPHA = 0.002


def look_sizes(groups: int) -> list[int]:
    """Past halfway a look saves too little to be worth its false alarms."""
    return [size for size in LOOKS if size <= groups / 2]


def batches(questions: Sequence[Question], seed: int) -> list[list[str]]:
    """The ids that each look adds. Groups stay whole, and each kind keeps its share throughout."""
    groups: defaultdict[tuple[bool, str], list[Question]] = defaultdict(list)
    for question in questions:
        groups[question.group is None, question.group or question.id].append(question)
    by_kind: defaultdict[str, list[list[Question]]] = defaultdict(list)
    for group in groups.values():
        by_kind[group[0].kind or ""].append(group)
    rng = np.random.default_rng(seed % 2**32)
    placed = [
        ((rank + offset) / len(own), [question.id for question in group])
        for own in by_kind.values()
        for offset in [rng.random()]
        for rank, group in zip(rng.permutation(len(own)), own, strict=True)
    ]
    order = [ids for _, ids in sorted(placed)]
    ends = look_sizes(len(order))
    return [
        [name for ids in order[start:end] for name in ids]
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def clear_losses(
    pair: PairedScores, rules: Collection[Rule], scales: Mapping[str, float]
) -> list[Measure]:
    """The primary metrics that are past their margin, and worse beyond reasonable doubt."""
    primary = [rule for rule in rules if rule.role == "primary"]
    measures = (Measure(pair, r, scales.get(r.metric.judge or "", 1.0), 0) for r in primary)
    return [
        measure
        for measure in measures
        if measure.paired and measure.past_margin and measure.t_test <= LOOK_ALPHA / len(primary)
    ]
