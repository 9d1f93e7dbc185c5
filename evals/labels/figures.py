"""What the labels show: the corrected metric, and who agrees with whom."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from evals.labels.sample import Sample, has_draw, open_sample
from evals.labels.store import LabellerKind, Labels, consensus, read_labels
from evals.labels.tasks import LabelTask
from evals.runs import load_runs
from evals.runs.folder import compared
from evals.stats import Corrected, UndefinedMetricError, arm_mean, paired_difference
from evals.stats.agreement import agreement
from evals.stats.bootstrap import as_warnings
from evals.stats.correction import correct
from evals.stats.display import StatsResult
from research_system.files import Json

MAX_SKIPPED = 0.1
"""The share of items that may be passed over before the intervals are flagged."""


@dataclass(frozen=True)
class LabelledArm:
    """One run's verdicts, with the labels that were drawn for it."""

    task: LabelTask
    table: pd.DataFrame
    """As `evals.stats.corrected_precision` and `corrected_recall` take it."""
    kind: LabellerKind
    doubts: tuple[str, ...]

    @property
    def labels(self) -> int:
        return int(self.table.dropna(subset="label")["claim"].nunique())

    @property
    def complete(self) -> bool:
        """Whether nothing is left to label."""
        return bool((self.table["label"].notna() | self.table["no_evidence"]).all())


def corrected(*arms: LabelledArm, seed: int = 0) -> Corrected:
    """One arm's metric or, given two, the second's minus the first's."""
    tables = dict(zip(("baseline", "candidate"), (arm.table for arm in arms), strict=False))
    found = correct(tables, arms[0].task.metric, seed)
    doubts = tuple(dict.fromkeys(doubt for arm in arms for doubt in arm.doubts))
    return replace(
        found, doubts=found.doubts + doubts, warnings=found.warnings + as_warnings(doubts)
    )


def labelled_run(folder: Path, task: LabelTask) -> LabelledArm | None:
    """A run with its own labels, or with its comparison's: people's first, and then the more."""
    parent, name = folder.resolve().parent, folder.resolve().name
    found = []
    for home in (folder, parent) if name in compared(parent) else (folder,):
        if has_draw(home, task):
            sample = open_sample(home, load_runs(home), task)
            if labels := read_labels(sample):
                arms = _arms(sample, labels)
                found.append(arms[name] if home is parent else arms.popitem()[1])
    usable = (arm for arm in found if arm.labels)
    return max(usable, key=lambda arm: (arm.kind == "person", arm.labels), default=None)


def label_figures(sample: Sample, labels: Labels) -> Json | None:
    """Plain JSON values, or None without a label. A difference is candidate minus baseline."""
    if not labels:
        return None
    counted, shares = consensus(labels)
    passed = {id for _, id in sample.reached(shares)}
    arms, metric = _arms(sample, labels), sample.task.metric
    rows = {
        name: {
            "raw": _defined(arm_mean, sample.runs[name].scores, metric),
            "corrected": _defined(corrected, arm),
            "labels": arm.labels,
        }
        for name, arm in arms.items()
    }
    if len(arms) == 2:
        scores = [run.scores for run in sample.runs.values()]
        rows["difference"] = {
            "raw": _defined(paired_difference, *scores, metric),
            "corrected": _defined(corrected, *arms.values()),
            "labels": len(shares),
        }
    return {
        "format_version": 1,
        "task": sample.task.name,
        "seed": sample.draw.seed,
        "drawn": max(len(sample.items), len(passed)),
        "labelled": len(shares),
        "skipped": len(passed - shares.keys()),
        "kind": counted[0].kind,
        "labellers": [
            {**asdict(labeller), "labels": len(given), "counted": labeller in counted}
            for labeller, given in labels.items()
        ],
        sample.task.short: rows,
        "agreement": list(_agreements(arms, labels)),
    }


def _arms(sample: Sample, labels: Labels) -> dict[str, LabelledArm]:
    counted, shares = consensus(labels)
    reached = sample.reached(shares)
    passed = {id for _, id in reached}
    doubts: tuple[str, ...] = ()
    if (skipped := len(passed - shares.keys())) > MAX_SKIPPED * len(passed):
        first = f"{len(passed)} {sample.task.noun}s"
        doubts = (f"labelling skipped {skipped} of the first {first}, perhaps not at random",)
    return {
        arm: LabelledArm(
            sample.task,
            _table(sample, arm, [id for own, id in reached if own == arm], shares),
            counted[0].kind,
            doubts,
        )
        for arm in sample.runs
    }


def _table(sample: Sample, arm: str, drawn: list[str], shares: Mapping[str, float]) -> pd.DataFrame:
    scores = sample.runs[arm].scores
    groups = dict(scores.reindex(columns=["question_id", "group"]).to_numpy().tolist())
    table = pd.DataFrame(
        [
            (row.question_id, row.repeat, sample.id_of(row), row.verdict, not row.evidence)
            for row in sample.judged[arm]
        ],
        columns=["question_id", "repeat", "claim", "supported", "no_evidence"],
    )
    table = table.astype({"supported": float}).assign(
        group=table["question_id"].map(groups),
        weight=[row.fact_weight for row in sample.judged[arm]],
        label=table["claim"].map({id: shares[id] for id in drawn if id in shares}),
        chance=table["claim"].map(sample.chances(arm, drawn)),
    )
    table.attrs["name"] = arm
    return table


def _agreements(arms: Mapping[str, LabelledArm], labels: Labels) -> Iterator[Json]:
    """On distinct items: the judge with each labeller, then each two labellers."""
    rows = pd.concat([arm.table for arm in arms.values() if len(arm.table)])
    claims = rows.groupby("claim")[["question_id", "group", "supported"]].first()
    answers = {who.name: pd.Series(given, dtype=float) for who, given in labels.items()}
    judge = claims["supported"]
    pairs: list[tuple[str | None, str]] = [(None, name) for name in answers]
    for first, second in [*pairs, *combinations(answers, 2)]:
        both = claims.assign(first=answers[first] if first else judge, second=answers[second])
        both = both.dropna(subset=["first", "second"])
        if len(both):
            yield {"first": first, "second": second, **agreement(both)}


def _defined(estimate: Callable[..., StatsResult], *arguments: object) -> Json | None:
    try:
        return estimate(*arguments).to_dict()
    except UndefinedMetricError:
        return None
