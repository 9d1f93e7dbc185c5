"""`research history`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson
from evals.terminal import show, show_json, tell


def history(
    folder: Annotated[Path, Argument(metavar="[DIR]", exists=True, file_okay=False)] = Path(),
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", dir_okay=False, help="[default: DIR/history.png; none with --json]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show each metric over the runs, baselines and releases under a folder."""
    from evals.reporting.history import history_blocks, plot_history, read_history
    from evals.reporting.plain import plain_text

    runs = read_history(folder)
    if as_json:
        show_json([run.to_dict() for run in runs])
    else:
        show(plain_text(history_blocks(folder, runs)))
    if plot := plot or (None if as_json else folder / "history.png"):
        plot_history(runs).savefig(plot, dpi=150, format="png")
        tell(f"\nPlot: {plot}")
