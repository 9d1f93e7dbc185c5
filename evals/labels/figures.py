"""What the labels show: corrected citation precision, and who agrees with whom."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import combinations
from typing import Any

import pandas as pd

from evals.labels.sample import Sample
from evals.labels.store import Labels, consensus
from evals.stats import (
    UndefinedMetricError,
    arm_mean,
    corrected_difference,
    corrected_precision,
    paired_difference,
)
from evals.stats.agreement import agreement
from evals.stats.bootstrap import as_warnings
from evals.stats.display import Result

MAX_SKIPPED = 0.1
"""The share of claims that may be passed over before the intervals are flagged."""
METRIC = "citation_precision"

Json = dict[str, Any]


def label_figures(sample: Sample, labels: Labels) -> Json | None:
    """Plain JSON values, or None without a label. A difference is candidate minus baseline."""
    if not labels:
        return None
    counted, shares = consensus(labels)
    reached = sample.reached(shares)
    passed = {id for _, id in reached}
    skipped = len(passed - shares.keys())
    doubts: tuple[str, ...] = ()
    if skipped > MAX_SKIPPED * len(passed):
        doubts = (
            f"labelling skipped {skipped} of the first {len(passed)} claims, perhaps not at random",
        )

    tables = {
        arm: _claims(
            sample, arm, {id: shares[id] for a, id in reached if a == arm and id in shares}
        )
        for arm in sample.runs
    }
    precision = {
        arm: {
            "raw": _defined(arm_mean, sample.runs[arm].scores, METRIC),
            "corrected": _doubted(_defined(corrected_precision, table), doubts),
            "labels": int(table.dropna(subset="label")["claim"].nunique()),
        }
        for arm, table in tables.items()
    }
    if len(tables) == 2:
        scores = [run.scores for run in sample.runs.values()]
        precision["difference"] = {
            "raw": _defined(paired_difference, *scores, METRIC),
            "corrected": _doubted(_defined(corrected_difference, *tables.values()), doubts),
            "labels": len(shares),
        }
    return {
        "format_version": 1,
        "seed": sample.draw.seed,
        "drawn": max(len(sample.items), len(passed)),
        "labelled": len(shares),
        "skipped": skipped,
        "kind": counted[0].kind,
        "labellers": [
            {**asdict(labeller), "labels": len(given), "counted": labeller in counted}
            for labeller, given in labels.items()
        ],
        "precision": precision,
        "agreement": list(_agreements(tables, labels)),
    }


def _claims(sample: Sample, arm: str, labels: dict[str, float]) -> pd.DataFrame:
    run = sample.runs[arm]
    groups = dict(run.scores.reindex(columns=["question_id", "group"]).to_numpy().tolist())
    table = pd.DataFrame(
        [
            (row.id, groups.get(row.id), sample.id_of(row), row.supported, not row.evidence)
            for row in run.claims
        ],
        columns=["question_id", "group", "claim", "supported", "no_evidence"],
    )
    table = table.assign(label=table["claim"].map(labels)).astype({"supported": float})
    table.attrs["name"] = arm
    return table


def _agreements(tables: dict[str, pd.DataFrame], labels: Labels) -> Iterator[Json]:
    """On distinct claims: the judge with each labeller, then each two labellers."""
    rows = pd.concat([table for table in tables.values() if len(table)])
    claims = rows.groupby("claim")[["question_id", "group", "supported"]].first()
    answers = {who.name: pd.Series(given, dtype=float) for who, given in labels.items()}
    judge = claims["supported"]
    pairs: list[tuple[str | None, str]] = [(None, name) for name in answers]
    for first, second in [*pairs, *combinations(answers, 2)]:
        both = claims.assign(first=answers[first] if first else judge, second=answers[second])
        both = both.dropna(subset=["first", "second"])
        if len(both):
            yield {"first": first, "second": second, **agreement(both)}


def _defined(estimate: Callable[..., Result], *arguments: object) -> Json | None:
    try:
        return estimate(*arguments).to_dict()
    except UndefinedMetricError:
        return None


def _doubted(result: Json | None, doubts: tuple[str, ...]) -> Json | None:
    if result:
        result["doubts"] += doubts
        result["warnings"] += as_warnings(doubts)
    return result
