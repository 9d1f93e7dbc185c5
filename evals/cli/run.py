"""`research compare` and `research run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from evals.cli.options import (
    AsJson,
    ConfigFile,
    JudgeName,
    KeyEnv,
    MaxUsd,
    ModelName,
    Scorers,
    Sets,
)
from evals.terminal import show, show_json, tell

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
    Option(
        min=1,
        metavar="N",
        help="Tasks at once.  [default: 8 in each process; 1 for the embedded model]",
    ),
]


def _address(given: str | None) -> str | None:
    from evals.runner.cluster.address import scheduler_address

    return None if given is None else scheduler_address(given)


Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", callback=_address, help="Spread the tasks over a Dask cluster."),
]


class CallsChoice(StrEnum):
    record = "record"
    replay = "replay"
    mixed = "mixed"


Recordings = Annotated[
    list[Path] | None,
    Option("--recording", metavar="PATH", help="A run whose calls may be replayed. Repeatable."),
]
CallsFlag = Annotated[
    CallsChoice, Option(help="record: all live. replay: none live. mixed: live where not recorded.")
]
NoRecord = Annotated[bool, Option("--no-record", help="Keep no recording of the model's replies.")]


class StageChoice(StrEnum):
    full = "full"
    triage = "triage"


_ARM = (
    "auto, single, multi, workflow, or your agent: FILE.py:NAME, MODULE:NAME, cmd:COMMAND or a URL."
)


def compare(
    arms: Annotated[
        list[str] | None,
        Option(
            "--arm",
            metavar="ARM",
            help=f"{_ARM} Give two, baseline first, or one to set against auto."
            "  [default: single and multi]",
        ),
    ] = None,
    keys: Annotated[
        list[str] | None,
        Option(
            "--key-env", metavar="NAME", help="The variable with each endpoint's key, in order."
        ),
    ] = None,
    suite: SuiteName = "release",
    model: ModelName = None,
    judge: JudgeName = None,
    scorers: Scorers = None,
    limit: Limit = None,
    repeats: Repeats = 3,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    recordings: Recordings = None,
    calls: CallsFlag = CallsChoice.mixed,
    no_record: NoRecord = False,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Run one agent and a team at equal budget, or any two arms, and report.

    The same command resumes a comparison that was interrupted.
    """
    from evals import api

    result = api.compare(
        arms=arms or ("single", "multi"),
        key_env=keys or (),
        suite=suite,
        model=model,
        judge=judge,
        scorers=scorers or (),
        limit=limit,
        repeats=repeats,
        max_usd=max_usd,
        out=out,
        concurrency=concurrency,
        scheduler=scheduler,
        recordings=recordings or (),
        calls=calls.value,
        record=not no_record,
        config=config,
        settings=sets,
    )
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"\n{result!r}")
    tell(f"\nReport: {result.folder / 'report.html'}")


def run(
    arm: Annotated[str, Option("--arm", metavar="ARM", help=_ARM)] = "auto",
    key_env: KeyEnv = None,
    stage: Annotated[
        StageChoice, Option(help="triage stops once the route is chosen.")
    ] = StageChoice.full,
    suite: SuiteName = "release",
    model: ModelName = None,
    judge: JudgeName = None,
    scorers: Scorers = None,
    limit: Limit = None,
    repeats: Repeats = 3,
    narrow_repeats: Annotated[
        int | None,
        Option(min=1, max=100, metavar="N", help="Those of narrow questions; 9 suits a baseline."),
    ] = None,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    recordings: Recordings = None,
    calls: CallsFlag = CallsChoice.mixed,
    no_record: NoRecord = False,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Run one arm on a suite, into a run folder.

    The same command resumes a run that was interrupted.
    """
    from evals import api

    result = api.run(
        arm=arm,
        key_env=key_env,
        stage=stage.value,
        suite=suite,
        model=model,
        judge=judge,
        scorers=scorers or (),
        limit=limit,
        repeats=repeats,
        narrow_repeats=narrow_repeats,
        max_usd=max_usd,
        out=out,
        concurrency=concurrency,
        scheduler=scheduler,
        recordings=recordings or (),
        calls=calls.value,
        record=not no_record,
        config=config,
        settings=sets,
    )
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"\n{result!r}")
    tell(f"\nRun: {result.folder}")
