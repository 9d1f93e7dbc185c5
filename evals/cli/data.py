"""`research data`: suites and public data."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from evals.cli.options import AsJson, ConfigFile, JudgeName, Sets
from evals.terminal import show, show_json, tell

_LINES_SHOWN = {"Problem": 200, "Note": 10}

app = typer.Typer(
    help="Generate, list, download and check suites and public data.", no_args_is_help=True
)


@app.command()
def generate(
    questions: Annotated[int, Option(metavar="N", help="How many questions.")] = 150,
    seed: Annotated[int, Option(metavar="S", help="The release suite has seed 0.")] = 1,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new or empty folder.  [default: suites/generated-N-S]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a fresh suite about an invented world."""
    import shlex

    from evals.suites.generate import write_suite

    folder = out or Path("suites", f"generated-{questions}-{seed}")
    pages = write_suite(folder, questions, seed)
    if as_json:
        show_json({"folder": str(folder), "questions": questions, "pages": pages, "seed": seed})
        return
    show(f"Wrote a generated suite to {folder}. Questions: {questions:,}. Pages: {pages:,}.")
    show(f"Run it with: research compare --suite {shlex.quote(str(folder.absolute()))}")


@app.command(name="list")
def list_(as_json: AsJson = False) -> None:
    """Show the bundled suites, and which public sets are here."""
    from evals.suites.catalog import BUNDLED
    from evals.suites.public import PUBLIC_SETS, data_folder, set_state

    suites = [{"name": name, "about": suite.about} for name, suite in BUNDLED.items()]
    sets = [
        {"name": name, "state": set_state(name), **vars(about)}
        for name, about in PUBLIC_SETS.items()
    ]
    if as_json:
        show_json({"suites": suites, "folder": str(data_folder()), "public_sets": sets})
        return
    show("Suites")
    for suite in suites:
        show(f"  {suite['name']:<14} {suite['about']}")
    show(f"\nPublic sets, in {data_folder()}")
    for row in sets:
        show(f"  {row['name']:<14} {row['state']:<11} for {row['use']}")
        show(f"  {'':<26} by {row['credit']} ({row['licence']})")


@app.command()
def download(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Public sets or suites; else all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch public sets now, so that later commands need no network."""
    from evals.suites.catalog import BUNDLED
    from evals.suites.public import PUBLIC_SETS, data_folder, files_of, public_file

    wanted = [
        needed
        for name in names or PUBLIC_SETS
        for needed in (BUNDLED[name].needs if name in BUNDLED else [name])
    ]
    files = {name: files_of(name) for name in wanted}
    for name in files:
        tell(f"{name}: {len(files[name])} files")
        for file in files[name]:
            public_file(file)
    if as_json:
        show_json({"folder": str(data_folder()), "public_sets": list(files)})
    elif files:
        show(f"Verified in {data_folder()}: {', '.join(files)}.")
    else:
        show("Nothing to download: that ships with the package.")


@app.command()
def check(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME|FOLDER]...",
            help="Public sets, suites or suite folders; else all that is here.",
        ),
    ] = None,
    judge: JudgeName = None,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Find duplicate ids, unreadable files, facts that no page supports, and wrong checksums.

    It downloads no data, and exits 1 when it finds a problem.
    """
    from evals.curation.check import check_data
    from evals.runs.preparation import given_settings
    from evals.runs.project import config_for

    results = check_data(
        names or [],
        given_settings(
            config_for(config, names[0] if names and len(names) == 1 else None), sets, judge=judge
        ),
        tell,
    )
    if as_json:
        show_json([vars(result) | {"ok": not result.problems} for result in results])
    for result in () if as_json else results:
        show(f"{result.name}: {result.summary}")
        for label, lines in (("Problem", result.problems), ("Note", result.notes)):
            for line in lines[: _LINES_SHOWN[label]]:
                show(f"  {label}: {line}")
            if rest := lines[_LINES_SHOWN[label] :]:
                show(f"  And {len(rest):,} more; --json has them all.")
    if any(result.problems for result in results):
        raise typer.Exit(1)
