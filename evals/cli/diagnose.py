"""`research diagnose`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson
from evals.terminal import show, show_json, tell


def diagnose(
    run: Annotated[Path, Argument(metavar="RUN")],
    candidate: Annotated[Path | None, Argument(metavar="[CANDIDATE]")] = None,
    suite: Annotated[
        str | None, Option(metavar="PATH", help="Where the run's suite or corpus is, if it moved.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Name the stage that lost each missed fact, and what to change.

    With two runs, or a comparison's folder, show which stage accounts for the difference.
    """
    from evals.diagnosis.folders import diagnose_each, difference_of
    from evals.judges.spending import SpendCap, judging_under
    from evals.reporting.losses import advice_blocks, funnel_blocks
    from evals.reporting.plain import plain_text
    from evals.runs.folder import compared, load_manifest
    from evals.runs.overview import origin

    folders = {"baseline": run, "candidate": candidate} if candidate else {"run": run}
    if not candidate and (arms := compared(run)):
        folders = {arm: run / arm for arm in arms}
    with judging_under(spend := SpendCap()):
        runs = dict(zip(folders, diagnose_each(list(folders.values()), suite), strict=True))
    if spend.spent:
        tell(f"The judge cost {spend.spent:.4f} USD.")
    *first, last = runs.values()
    difference = difference_of(first[0], last) if first else None
    notes = (note for folder in folders.values() for note in origin(load_manifest(folder)))
    for note in dict.fromkeys(notes):
        tell(f"Note: {note}")
    if as_json:
        both = {
            "baseline": first[0].to_dict() if first else None,
            "difference": difference.to_dict() if difference else None,
        }
        show_json(last.to_dict() | (both if first else {}))
        return
    advice = advice_blocks(last, difference.largest if difference else None)
    show(plain_text([*funnel_blocks(runs, difference), *advice]))
