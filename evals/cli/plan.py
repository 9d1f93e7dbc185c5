"""`research plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, MaxUsd, Sets
from evals.terminal import show, show_json


def plan(
    pilot: Annotated[Path, Argument(metavar="PILOT", help="A run or a comparison.")],
    second: Annotated[Path | None, Argument(metavar="[SECOND]", help="Another arm's run.")] = None,
    metric: Annotated[str, Option(metavar="COLUMN")] = "fact_recall",
    effect: Annotated[
        float | None, Option(metavar="X", help="The difference to detect.  [default: 0.05]")
    ] = None,
    power: Annotated[float, Option(metavar="P")] = 0.8,
    alpha: Annotated[float, Option(metavar="P", help="Divide it among comparisons.")] = 0.05,
    correlation: Annotated[
        float, Option(metavar="R", help="Between the arms, where the pilot has only one.")
    ] = 0.8,
    reports_per_day: Annotated[int, Option(metavar="N")] = 20_000,
    peak: Annotated[float, Option(metavar="X", help="The busiest rate over the mean.")] = 5.0,
    multi_share: Annotated[
        float | None, Option(metavar="P", help="Questions for which triage chooses multi.")
    ] = None,
    cache_hits: Annotated[
        float | None, Option(metavar="P", help="Input sent again that is billed as cached.")
    ] = None,
    call_seconds: Annotated[
        float | None, Option(metavar="S", help="What a call takes besides writing.")
    ] = None,
    tokens_per_second: Annotated[
        float | None, Option(metavar="N", help="How fast the model writes.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Use this model's prices and context.")
    ] = None,
    max_usd: MaxUsd = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Size a comparison, and project a day's cost, from a pilot.

    What is not given is as in the pilot. No model is called.
    """
    from evals import planning
    from evals.runs.preparation import given_settings

    result = planning.plan(
        pilot,
        second,
        settings=given_settings(None, sets, model=model, max_usd=max_usd),
        traffic=planning.Traffic(
            reports_per_day=reports_per_day,
            peak=peak,
            multi_share=multi_share,
            cache_hits=cache_hits,
            call_seconds=call_seconds,
            tokens_per_second=tokens_per_second,
        ),
        metric=metric,
        effect=effect,
        power=power,
        alpha=alpha,
        correlation=correlation,
    )
    if as_json:
        show_json(result.to_dict())
    else:
        show(repr(result))
