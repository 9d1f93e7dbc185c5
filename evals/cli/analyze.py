"""`research analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson
from evals.terminal import show, show_json


def analyze(
    baseline: Annotated[Path, Argument(metavar="BASELINE")],
    candidate: Annotated[Path, Argument(metavar="CANDIDATE")],
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A column, a scorer or scorer.key. By default fact_recall; with no checklist,"
            " citation_precision; or else the only one.",
        ),
    ] = None,
    by_id: Annotated[
        bool, Option("--by-id", help="Pair by id even where the questions' wording differs.")
    ] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the bootstrap.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Give candidate minus baseline, paired by question.

    Each is a run folder, a score table or an Inspect log.
    """
    from evals.reporting import analysis

    result = analysis.analyze(baseline, candidate, metric, seed, by_id=by_id)
    if as_json:
        show_json(result.to_dict())
        return
    parts = [repr(result.difference)]
    parts += [repr(result.corrected)] if result.corrected else []
    parts += [f"{kind} questions, {part!r}" for kind, part in result.slices.items()]
    parts += [_claims_table(result.claims)] if result.claims else []
    parts += [repr(result.mcnemar)] if result.mcnemar else []
    parts += ["\n".join(f"Note: {note}" for note in result.notes)] if result.notes else []
    show("\n\n".join(parts))


def _claims_table(claims: dict[str, dict[str, int | None]]) -> str:
    lines = ["claims in all reports" + "".join(f"{side:>11}" for side in claims)]
    for column in claims["baseline"]:
        totals = (side[column] for side in claims.values())
        cells = ("n/a" if total is None else f"{total:,}" for total in totals)
        lines.append(f"  {column:<19}" + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)
