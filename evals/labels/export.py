"""The labels as rows for `research calibrate`."""

from typing import Any

from evals.labels.sample import Sample
from evals.labels.store import Labels, consensus


def calibration_rows(sample: Sample, labels: Labels) -> tuple[list[dict[str, Any]], int]:
    """A row for each item with the majority's label, and the number of ties left out."""
    shares = consensus(labels)[1]
    rows = [
        {"claim": item.claim, "evidence": item.evidence, "label": shares[id] > 0.5, **item.details}
        for id, item in sample.pool.items()
        if shares.get(id, 0.5) != 0.5
    ]
    return rows, len(shares) - len(rows)
