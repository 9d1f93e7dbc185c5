"""Each metric over the runs, baselines and releases under a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from matplotlib.figure import Figure

from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.plots import COLOURS, GREY, WIDTH, styled
from evals.runs.folder import Run, load_manifest
from evals.runs.manifest import Manifest
from evals.runs.overview import means_of, origin
from evals.runs.table import read_scores
from evals.stats import Mean
from research_system import InputError
from research_system.files import Json


@dataclass(frozen=True)
class PastRun:
    path: Path
    created: datetime
    manifest: Manifest
    metrics: dict[str, Mean]

    def to_dict(self) -> Json:
        return {
            "path": str(self.path),
            "created": self.created.isoformat(),
            "commit": self.manifest.commit,
            "metrics": {name: mean.to_dict() for name, mean in self.metrics.items()},
        }

    @property
    def yardstick(self) -> tuple[object, ...]:
        own = self.manifest
        graded = own.judge.version, own.grading_version, [scorer.hash for scorer in own.scorers]
        return own.suite.hash, own.suite.corpus_hash, *graded


def read_history(folder: Path) -> list[PastRun]:
    """The finished runs, oldest first. A run with no recorded time has that of its manifest."""
    runs = []
    for scores in sorted(folder.rglob("scores.csv")):
        if (file := scores.with_name("manifest.json")).is_file():
            manifest = load_manifest(scores.parent)
            created = manifest.created or datetime.fromtimestamp(file.stat().st_mtime, UTC)
            means = means_of(Run(manifest, read_scores(scores), []))
            runs.append(PastRun(scores.parent, created, manifest, means))
    if not runs:
        raise InputError(f"{folder}: there is no finished run under this folder.")
    return sorted(runs, key=lambda run: run.created)


def history_blocks(folder: Path, runs: Sequence[PastRun]) -> list[Block]:
    metrics = _metrics(runs)
    rows = [
        [
            str(number),
            str(run.path.relative_to(folder)),
            f"{run.created:%Y-%m-%d %H:%M}",
            (run.manifest.commit or "")[:7],
            *(_cell(run.metrics.get(name)) for name in metrics),
        ]
        for number, run in enumerate(runs, start=1)
    ]
    notes = ["Brackets are 95% intervals; a ? marks one that is not reliable. Times are UTC."]
    if breaks := ", ".join(str(at + 1) for at in _breaks(runs)):
        notes.append(
            f"The questions, documents or judge change at run {breaks}, so a step there need not be"
            " the system's. `research analyze` compares two such runs fairly."
        )
    notes += dict.fromkeys(note for run in runs for note in origin(run.manifest))
    table = TableBlock(["", "Run", "Made", "Commit", *metrics], rows, labels=4)
    return [table, *(TextBlock(f"Note: {note}") for note in notes)]


def plot_history(runs: Sequence[PastRun]) -> Figure:
    metrics = _metrics(runs)
    figure = Figure(figsize=(WIDTH, 0.9 + 1.3 * max(len(metrics), 1)), layout="constrained")
    panels = figure.subplots(max(len(metrics), 1), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(map(styled, panels), metrics, strict=False):
        for number, run in enumerate(runs, start=1):
            if mean := run.metrics.get(name):
                colour = GREY if mean.doubts else COLOURS[0]
                axes.plot([number] * 2, [mean.low, mean.high], color=colour)
                axes.plot(number, mean.estimate, "o", color=colour)
        for at in _breaks(runs):
            axes.axvline(at + 0.5, color=COLOURS[1], linestyle=":")
        axes.set_title(name, loc="left", fontsize=10, parse_math=False)
    panels[-1].xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    panels[-1].set_xlim(0.5, len(runs) + 0.5)
    panels[-1].set_xlabel(
        "Run, oldest first. Lines are 95% intervals, grey where not reliable."
        + "\nA dotted line marks a change of questions, documents or judge." * bool(_breaks(runs))
    )
    models = sorted({name for run in runs for name in run.manifest.models.values()})
    if models:
        figure.suptitle(f"Runs of {', '.join(models)}", fontsize=10, parse_math=False)
    return figure


def _metrics(runs: Sequence[PastRun]) -> list[str]:
    names = dict.fromkeys(name for run in runs for name in run.metrics)
    return [name for name in names if name != "passed"]


def _breaks(runs: Sequence[PastRun]) -> list[int]:
    pairs = enumerate(pairwise(runs), start=1)
    return [at for at, (one, later) in pairs if one.yardstick != later.yardstick]


def _cell(mean: Mean | None) -> str:
    if mean is None:
        return ""
    digits = 4 if 0 < abs(mean.estimate) < 0.1 else 2
    interval = f"({mean.low:.{digits}f} to {mean.high:.{digits}f})"
    return f"{mean.estimate:.{max(digits, 3)}f} {interval}{'?' * bool(mean.doubts)}"
