"""`research freeze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson
from evals.terminal import show, show_json


def freeze(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="Run folders, or a comparison's folder.")
    ],
    out: Annotated[
        Path,
        Option(metavar="PATH", help="A new folder for a suite, or a .jsonl file for pages alone."),
    ],
    as_json: AsJson = False,
) -> None:
    """Turn the pages that live runs fetched into a corpus, to run on offline."""
    from dataclasses import asdict

    from evals.curation.freezing import freeze_runs

    frozen = freeze_runs(runs, out)
    if as_json:
        show_json({"format_version": 1, "path": str(out)} | asdict(frozen))
    else:
        show(frozen.summary(out))
