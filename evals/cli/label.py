"""`research label`: correct the judge with labels on a random sample of a run's claims or facts."""

import getpass
import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from evals.cli.judge import TaskName
from evals.cli.options import AsJson
from evals.terminal import show, show_json, tell

if TYPE_CHECKING:
    from evals.labels.sample import Sample
    from evals.labels.store import Labeller, Labels


class _StartByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help"):
            args = ["start", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_StartByDefault,
    help="Label 100 random claims or facts of a run, to correct its scores.\n\n"
    "Claims correct citation precision. Facts, with --task coverage, correct fact recall. "
    '"research label RUN" is short for "research label start RUN".',
    no_args_is_help=True,
    rich_markup_mode=None,
)

FolderArgument = Annotated[
    Path, Argument(metavar="RUN", help="A run folder or a comparison's folder.")
]
Size = Annotated[int | None, Option(min=1, metavar="N", help="How many to draw.  [default: 100]")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Fixes the draw.  [default: 0]")]
_SUPPORT = TaskName("support")
_TASKS = "support: claims, for citation precision. coverage: facts, for fact recall."
ToLabel = Annotated[TaskName, Option(help=_TASKS)]
TaskOption = Annotated[
    TaskName | None, Option(help=f"{_TASKS}  [default: support, unless only facts have labels]")
]
By = Annotated[str | None, Option(metavar="NAME", help="The person who labels.")]
ByModel = Annotated[str | None, Option(metavar="NAME", help="The model that labels, if no person.")]


@app.command()
def start(
    folder: FolderArgument,
    task: ToLabel = _SUPPORT,
    by: By = None,
    by_model: ByModel = None,
    size: Size = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Label by keyboard, or go on where you stopped.

    The labeller is your login name unless you give one. With no terminal, write the sheet instead.
    """
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        tell("There is no terminal to label in, so here is a sheet.")
        sheet(folder, task, None, size, seed, as_json)
        return

    from evals.labels.store import add_labels
    from evals.labels.terminal import label_by_keyboard

    sample, labels = _open(folder, task, seed, size)
    labeller = _labeller(labels, getpass.getuser() if by is by_model is None else by, by_model)
    mine = labels.get(labeller, {})
    tell(f"Labelling as {labeller.name}, a {labeller.kind}; --by NAME labels as someone else.")

    def save(id: str, supported: bool) -> None:
        add_labels(sample, labeller, {id: supported})
        mine[id] = supported

    try:
        label_by_keyboard(sample.task, sample.items, mine, save)
    except KeyboardInterrupt:
        tell("\nStopped. Every answer is saved; the same command goes on from here.")
        raise typer.Exit(130) from None
    done = sum(item.id in mine for item in sample.items)
    tell(f"\n{labeller.name} has labelled {done} of {len(sample.items)} {sample.task.noun}s.\n")
    if labels or mine:
        _report(sample, as_json)
    elif as_json:
        show_json(None)


@app.command()
def sheet(
    folder: FolderArgument,
    task: ToLabel = _SUPPORT,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="[default: sheet.csv in RUN/labels, or in its coverage]"),
    ] = None,
    size: Size = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Write the claims or facts as a CSV file, to label in a spreadsheet."""
    from evals.labels.sheet import write_sheet

    sample, _ = _open(folder, task, seed, size)
    path, nouns = out or sample.home / "sheet.csv", f"{sample.task.noun}s"
    write_sheet(path, sample)
    sample.save()
    command = shlex.join(["research", "label", "import", str(folder), str(path), "--by", "NAME"])
    tell(f"Wrote {len(sample.items)} {nouns}. Fill in the column {sample.task.answer}.")
    tell(sample.task.rule)
    tell(f"Then save it as CSV, and run: {command}")
    tell("If a model gives the labels, put --by-model NAME in place of --by NAME.")
    if as_json:
        show_json({"sheet": str(path), nouns: len(sample.items)})
    else:
        show(str(path))


@app.command("import")
def import_sheet(
    folder: FolderArgument,
    file: Annotated[Path, Argument(metavar="SHEET", help="The labelled CSV file.")],
    task: Annotated[
        TaskName | None, Option(help="[default: what the sheet was written for]")
    ] = None,
    by: By = None,
    by_model: ByModel = None,
    as_json: AsJson = False,
) -> None:
    """Read the labels of a sheet. An empty cell erases no earlier label."""
    from evals.labels.sheet import read_sheet, task_of
    from evals.labels.store import add_labels

    sample, labels = _open(folder, task or TaskName(task_of(file).name))
    labeller = _labeller(labels, by, by_model)
    given, earlier = read_sheet(file, sample), labels.get(labeller, {})
    fresh = {id: label for id, label in given.items() if earlier.get(id) != label}
    add_labels(sample, labeller, fresh)
    changed = len(fresh.keys() & earlier.keys())
    tell(
        f"Labels by {labeller.name}, a {labeller.kind}: {len(fresh) - changed} new, "
        f"{changed} changed, {len(given) - len(fresh)} as before.\n"
    )
    _report(sample, as_json)


@app.command()
def report(folder: FolderArgument, task: TaskOption = None, as_json: AsJson = False) -> None:
    """Print the corrected figures, and rewrite a comparison's report."""
    _report(_open_labelled(folder, task)[0], as_json)


@app.command()
def export(folder: FolderArgument, task: TaskOption = None) -> None:
    """Print the labels as JSON Lines for "research calibrate"."""
    from evals.labels.export import calibration_rows
    from evals.labels.store import consensus

    sample, labels = _open_labelled(folder, task)
    rows, ties = calibration_rows(sample, labels)
    for row in rows:
        print(json.dumps(row))
    counted = ", ".join(f"{who.name} (a {who.kind})" for who in consensus(labels)[0])
    tell(
        f"Exported {len(rows)} labels by {counted}." + (f" Ties left out: {ties}." if ties else "")
    )
    tell(f"Measure a judge on them with: research calibrate FILE --task {sample.task.name}")


def _open(
    folder: Path, task: TaskName, seed: int | None = None, size: int | None = None
) -> tuple["Sample", "Labels"]:
    from evals.labels.sample import open_sample
    from evals.labels.store import read_labels
    from evals.labels.tasks import TASKS
    from evals.runs import load_runs
    from evals.runs.folder import compared
    from research_system.errors import InputError

    sample = open_sample(folder, load_runs(folder), TASKS[task.value], seed=seed, size=size)
    if not sample.pool:
        raise InputError(f"{folder}: {sample.task.nothing}, so there is nothing to label.")
    labels = read_labels(sample)
    parent = folder.resolve().parent
    if folder.resolve().name in compared(parent) and (parent / "summary.json").is_file():
        tell(f"This is one arm. The comparison's report uses only labels given to {parent}.")
    return sample, labels


def _open_labelled(folder: Path, task: TaskName | None) -> tuple["Sample", "Labels"]:
    from evals.labels.tasks import TASKS
    from research_system.errors import InputError

    if task is None:
        labelled = [name for name, own in TASKS.items() if (folder / own.folder / "by").is_dir()]
        task = TaskName(labelled[0] if labelled else "support")
        if labelled[1:]:
            tell("These are the claims' labels. For the facts', add --task coverage.")
    sample, labels = _open(folder, task)
    if not labels:
        command = shlex.join(["research", "label", str(folder), *sample.task.flags])
        raise InputError(f"{folder}: its {sample.task.noun}s have no labels yet; run: {command}")
    return sample, labels


def _labeller(labels: "Labels", by: str | None, by_model: str | None) -> "Labeller":
    from evals.labels.store import find_labeller
    from research_system.errors import InputError

    if by is not None and by_model is None:
        return find_labeller(labels, by, "person")
    if by is None and by_model is not None:
        return find_labeller(labels, by_model, "model")
    raise InputError("Say who labelled: either --by NAME for a person, or --by-model NAME.")


def _report(sample: "Sample", as_json: bool) -> None:
    from evals.labels.figures import label_figures
    from evals.labels.store import read_labels
    from evals.reporting.comparison import write_comparison
    from evals.reporting.labels import label_blocks
    from evals.reporting.plain import plain_text

    figures = label_figures(sample, read_labels(sample))
    if as_json:
        show_json(figures)
    else:
        show(plain_text(label_blocks(sample.task, figures)))
    if len(sample.runs) == 2:
        write_comparison(sample.folder, *sample.runs.values())
        tell(f"\nRewrote {sample.folder / 'report.html'}")
