"""`research compare` and `research run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from evals.cli.options import (
    Arm,
    AsJson,
    ConfigFile,
    JudgeName,
    MaxUsd,
    ModelName,
    Sets,
    given_settings,
)
from evals.cli.output import show, show_json, tell

SuiteName = Annotated[
    str, Option("--suite", metavar="NAME", help="A folder, or a name from `research data list`.")
]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Use the first N questions.")]
Repeats = Annotated[int, Option(min=1, max=100, metavar="N", help="Repeats of each question.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", file_okay=False, help="[default: under runs/, named after the settings]"),
]
Concurrency = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Tasks at once.  [default: 8; 1 for the embedded model]"),
]


class Calls(StrEnum):
    record = "record"
    replay = "replay"
    mixed = "mixed"


Recordings = Annotated[
    list[Path] | None,
    Option("--recording", metavar="PATH", help="A run whose calls may be replayed. Repeatable."),
]
CallsFlag = Annotated[
    Calls, Option(help="record: all live. replay: none live. mixed: live where not recorded.")
]
NoRecord = Annotated[bool, Option("--no-record", help="Keep no recording of the model's replies.")]


class Stage(StrEnum):
    full = "full"
    triage = "triage"


def compare(
    suite: SuiteName = "release",
    model: ModelName = None,
    judge: JudgeName = None,
    limit: Limit = None,
    repeats: Repeats = 3,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    recordings: Recordings = None,
    calls: CallsFlag = Calls.mixed,
    no_record: NoRecord = False,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Run one agent and a team at equal budget, and report.

    The same command resumes a comparison that was interrupted.
    """
    from evals.cli.progress import carry_out
    from evals.reporting import write_comparison
    from evals.runs.planning import plan_comparison

    settings = given_settings(config, sets, model=model, max_usd=max_usd, judge=judge)
    folder, planned = plan_comparison(
        suite,
        settings,
        limit,
        repeats,
        out,
        recordings=recordings or (),
        calls=calls.value,
        record=not no_record,
    )
    summary = write_comparison(folder, *carry_out(folder, planned, concurrency))
    if as_json:
        show_json(summary)
    else:
        show("\n".join(["", *summary["answer"], "", *(f"Note: {w}" for w in summary["warnings"])]))
    tell(f"\nReport: {folder / 'report.html'}")


def run(
    arm: Annotated[Arm, Option(help="auto follows triage.")] = Arm.auto,
    stage: Annotated[Stage, Option(help="triage stops once the route is chosen.")] = Stage.full,
    suite: SuiteName = "release",
    model: ModelName = None,
    judge: JudgeName = None,
    limit: Limit = None,
    repeats: Repeats = 3,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    recordings: Recordings = None,
    calls: CallsFlag = Calls.mixed,
    no_record: NoRecord = False,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Run one arm on a suite, into a run folder.

    The same command resumes a run that was interrupted.
    """
    from evals.cli.progress import carry_out
    from evals.preparation import prepare
    from evals.runs.overview import overview
    from evals.runs.planning import plan_run

    settings = given_settings(config, sets, model=model, max_usd=max_usd, judge=judge)
    setup = prepare(suite, settings, limit=limit, stage=stage.value)
    planned = plan_run(
        setup,
        arm.value,
        repeats,
        out,
        recordings=recordings or (),
        calls=calls.value,
        record=not no_record,
    )
    [finished] = carry_out(planned.folder, [planned], concurrency)
    if stage is Stage.triage:
        from evals.routing import write_routing_report

        summary = write_routing_report(planned.folder, setup.suite, finished)
    else:
        summary = overview(finished)
    if as_json:
        show_json(summary | {"folder": str(planned.folder)})
    else:
        show("\n".join(["", *summary["answer"]]))
    tell(f"\nRun: {planned.folder}")
