"""`research ab`."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from evals.cli.options import AsJson
from evals.terminal import show, show_json


def ab(
    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="A row per task, per-arm aggregates, or the service's database."
        ),
    ],
    unit: Annotated[
        str | None, Option(metavar="COL", help="The user's id. Leave it out for aggregates.")
    ] = None,
    variant: Annotated[str, Option(metavar="COL", help="The arm's name.")] = "variant",
    control: Annotated[str, Option(metavar="NAME")] = "control",
    treatment: Annotated[
        str | None, Option(metavar="NAME", help="Needed with more than two arms.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="A column, COL_per_task, COL_per_user, COL_p95 or COL/COL. Repeatable."
            "  [default: the standard metrics]",
        ),
    ] = None,
    guardrail: Annotated[
        list[str] | None,
        Option(metavar="METRIC=MARGIN", help="Such as rating=-0.1 or usd=+10%. Repeatable."),
    ] = None,
    arm: Annotated[
        list[str] | None,
        Option(metavar="NAME=WEIGHT", help="The planned split, if unequal. One for each arm."),
    ] = None,
    day: Annotated[
        str | None, Option(metavar="COL", help="The date. Adds the result as of each day.")
    ] = None,
    planned_users: Annotated[
        int, Option(metavar="N", help="Where peeking-safe intervals are tightest. Fix it first.")
    ] = 10_000,
    max_usd: Annotated[
        float | None, Option(metavar="USD", help="The cap of a task that has no cap_usd.")
    ] = None,
    as_json: AsJson = False,
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="Needed when the database holds several.")
    ] = None,
) -> None:
    """Analyse an online A/B test by user, with alarms that allow daily peeking."""
    weights = _pairs(arm, "--arm")
    try:
        arms = {name: float(weight) for name, weight in weights.items()}
    except ValueError:
        raise BadParameter("a weight is a number, as in control=90.", param_hint="--arm") from None

    from evals.online import analyze

    result = analyze(
        file,
        unit=unit,
        variant=variant,
        control=control,
        treatment=treatment,
        metrics=metric or (),
        guardrails=_pairs(guardrail, "--guardrail"),
        arms=arms or None,
        day=day,
        planned_users=planned_users,
        max_usd=max_usd,
        experiment=experiment,
    )
    if as_json:
        show_json(result.to_dict())
    else:
        show(repr(result))


def _pairs(given: list[str] | None, flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or ():
        name, _, value = text.rpartition("=")
        if not name or name in pairs:
            raise BadParameter(f"{text!r}: write NAME=VALUE, once for each name.", param_hint=flag)
        pairs[name] = value
    return pairs
