"""A calibration as text for the terminal, and as files."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from evals.judges.cards import Agreement, Estimate
from evals.labels.calibration.agreement import MIN_SYSTEM_ITEMS
from evals.labels.calibration.calibrate import Calibration, SetResult
from evals.labels.calibration.plot import plot_reliability
from evals.runs.table import as_text
from research_system.files import write_text

FILES = CARD, PLOT, DISAGREEMENTS = "card.json", "reliability.png", "disagreements.csv"
_WORST = 3
_WIDTH = 84


def write_calibration(calibration: Calibration, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / CARD, calibration.card.model_dump_json(indent=2) + "\n")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["data_set", "label", "accepted", "score", "reason", "claim", "evidence"])
    for result in calibration.results:
        for wrong in result.disagreements:
            cells = (result.figures.data_set, wrong.row.label, "yes" if wrong.accepted else "no")
            texts = (f"{wrong.score:.3f}", wrong.reason, wrong.row.claim, wrong.row.evidence)
            writer.writerow(map(as_text, (*cells, *texts)))
    # Without the mark, Excel does not read the file as UTF-8.
    write_text(folder / DISAGREEMENTS, "\ufeff" + text.getvalue())
    plot_reliability(calibration.card.judge, calibration.results).savefig(folder / PLOT, dpi=130)


def describe_result(result: SetResult) -> Iterator[str]:
    figures = result.figures
    yield f"{figures.data_set} ({figures.task}), labelled by {figures.labelled_by}"
    yield (
        f"  Measured on {figures.n:,} items about {figures.claims:,} claims;"
        f" {figures.unjudged:,} more were unjudged."
    )
    if figures.threshold:
        origin = (
            f"fitted on {result.fitted_on:,} other" if result.fitted_on else "not fitted on these"
        )
        yield f"  Threshold {figures.threshold:g}, {origin} items."
    yield f"\n  {'':32}estimate  95% interval"
    for name in ("sensitivity", "specificity", "balanced_accuracy", "kappa"):
        yield f"  {name.replace('_', ' '):32}{_cells(getattr(figures, name))}"
    yield f"\n  {'label':20}{'items':>10}  accepted  95% interval    should be"
    for name, found in figures.by_label.items():
        yield f"  {name:20}{found.n:10,}  {_cells(found.accepted)}  {int(found.positive)}"
    yield from _means(figures)
    if worst := result.disagreements[:_WORST]:
        yield f"\n  The worst of {len(result.disagreements):,} disagreements:"
    for wrong in worst:
        reason = f": {_cut(wrong.reason)}" if wrong.reason else ""
        yield f"  - labelled {wrong.row.label}, scored {wrong.score:.2f}{reason}"
        yield f"    claim:    {_cut(wrong.row.claim)}"
        yield f"    evidence: {_cut(wrong.row.evidence)}"


def _means(figures: Agreement) -> Iterator[str]:
    systems = figures.systems
    rows = [*(systems.by_system.items() if systems else ()), ("all items", figures.mean)]
    yield f"\n  {'mean of':20}{'items':>10}    labels  judge   error  95% interval"
    for name, mean in rows:
        if mean:
            error = "{estimate:+z.3f}  {low:+z.3f} to {high:+z.3f}".format(**dict(mean.error))
            yield f"  {_cut(name):20}{mean.n:10,}  {mean.labels:8.3f}  {mean.judge:.3f}  {error}"
    if systems:
        yield (
            f"  A system's mean is off by {systems.mean_absolute:.3f} on average, and by"
            f" {systems.largest_absolute:.3f} at most.\n  The judge orders"
            f" {systems.pairs_in_order:,} of {systems.pairs:,} pairs of systems as the labels do."
        )
    if systems and systems.left_out:
        yield f"  Systems left out, with under {MIN_SYSTEM_ITEMS} items: {systems.left_out:,}."


def _cells(found: Estimate) -> str:
    return f"{found.estimate:8.3f}  {found.low:.3f} to {found.high:.3f}"


def _cut(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "..."
