"""`research compare` and `research run`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from evals.cli.options import (
    AsJson,
    ConfigFile,
    JudgeName,
    KeyEnv,
    MaxUsd,
    ModelName,
    Sets,
    given_settings,
)
from evals.cli.output import show, show_json, tell

if TYPE_CHECKING:
    from evals.arms.spec import Arm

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
    from evals.runs.cluster.address import scheduler_address

    return None if given is None else scheduler_address(given)


Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", callback=_address, help="Spread the tasks over a Dask cluster."),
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


_ARM = "auto, single, multi, workflow, or your agent: FILE.py:NAME, MODULE:NAME or a URL."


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
    limit: Limit = None,
    repeats: Repeats = 3,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    recordings: Recordings = None,
    calls: CallsFlag = Calls.mixed,
    no_record: NoRecord = False,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Run one agent and a team at equal budget, or any two arms, and report.

    The same command resumes a comparison that was interrupted.
    """
    named = ["auto", *arms][-2:] if arms else ["single", "multi"]
    if len(arms or ()) > 2 or named[0] == named[1]:
        raise BadParameter("Give two different arms; `research experiment` takes more.")

    from evals.arms.spec import is_endpoint, open_arm
    from evals.cli.progress import carry_out, cluster_at
    from evals.reporting import write_comparison
    from evals.runs.planning import plan_comparison

    settings = given_settings(config, sets, model=model, max_usd=max_usd, judge=judge)
    if keys and len(keys) != sum(map(is_endpoint, named)):
        raise BadParameter("Give --key-env once for each endpoint; '' stands for no key.")
    left = iter(keys or ())
    first, second = (open_arm(arm, next(left, None) if is_endpoint(arm) else None) for arm in named)
    _check_flags([first, second], model, recordings, calls)
    folder, planned = plan_comparison(
        suite,
        settings,
        limit,
        repeats,
        out,
        arms=(first, second),
        recordings=recordings or (),
        calls=calls.value,
        record=not no_record,
        remote=bool(scheduler),
    )
    with cluster_at(scheduler, planned) as cluster:
        finished = carry_out(folder, planned, concurrency, cluster)
    summary = write_comparison(folder, *finished)
    if as_json:
        show_json(summary)
    else:
        show("\n".join(["", *summary["answer"], "", *(f"Note: {w}" for w in summary["warnings"])]))
    tell(f"\nReport: {folder / 'report.html'}")


def run(
    arm: Annotated[str, Option("--arm", metavar="ARM", help=_ARM)] = "auto",
    key_env: KeyEnv = None,
    stage: Annotated[Stage, Option(help="triage stops once the route is chosen.")] = Stage.full,
    suite: SuiteName = "release",
    model: ModelName = None,
    judge: JudgeName = None,
    limit: Limit = None,
    repeats: Repeats = 3,
    max_usd: MaxUsd = None,
    out: Out = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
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
    from evals.arms.spec import open_arm
    from evals.cli.progress import carry_out, cluster_at
    from evals.preparation import prepare
    from evals.runs.overview import overview
    from evals.runs.planning import plan_agent, plan_run

    settings = given_settings(config, sets, model=model, max_usd=max_usd, judge=judge)
    opened = open_arm(arm, key_env)
    _check_flags([opened], model, recordings, calls)
    setup = prepare(suite, settings, limit=limit, stage=stage.value)
    if isinstance(opened, str):
        planned = plan_run(
            setup,
            opened,
            repeats,
            out,
            recordings=recordings or (),
            calls=calls.value,
            record=not no_record,
            remote=bool(scheduler),
        )
    else:
        planned = plan_agent(setup, opened, repeats, out)
    with cluster_at(scheduler, [planned]) as cluster:
        [finished] = carry_out(planned.folder, [planned], concurrency, cluster)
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


def _check_flags(
    arms: "list[Arm]", model: str | None, recordings: list[Path] | None, calls: Calls
) -> None:
    agents = [arm.info for arm in arms if not isinstance(arm, str)]
    alone = len(agents) == len(arms)
    if agents and (calls is Calls.replay or (recordings and alone)):
        raise BadParameter(
            f"The calls of {agents[0].name} are not recorded, and cannot be replayed."
        )
    if model and alone and all(agent.kind != "solver" for agent in agents):
        raise BadParameter(f"--model has no effect: {agents[0].name} chooses its own model.")
