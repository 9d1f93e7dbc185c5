"""Runs one arm, or compares two."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import get_args

from evals.api.results import Comparison, RunResult
from evals.arms.spec import Arm, is_endpoint, open_arm
from evals.runner.cluster.address import scheduler_address
from evals.runner.execution import cluster_at, execute_runs
from evals.runner.planning import Calls, plan_agent, plan_comparison, plan_run
from evals.runs.folder import MAX_REPEATS
from evals.runs.overview import overview
from evals.runs.preparation import Stage, given_settings, prepare
from evals.runs.project import config_for
from evals.terminal import tell
from research_system import InputError
from research_system.settings import load_env

StrPath = str | PathLike[str]


def run(
    *,
    arm: str = "auto",
    key_env: str | None = None,
    stage: Stage = "full",
    suite: StrPath = "release",
    model: str | None = None,
    judge: str | None = None,
    scorers: Sequence[str] | str = (),
    limit: int | None = None,
    repeats: int = 3,
    narrow_repeats: int | None = None,
    max_usd: float | None = None,
    out: StrPath | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    recordings: Sequence[StrPath] | StrPath = (),
    calls: Calls = "mixed",
    record: bool = True,
    config: StrPath | None = None,
    settings: Mapping[str, object] | Sequence[str] | None = None,
) -> RunResult:
    """Run one arm on a suite, as `research run` does. Calling it again resumes the run.

    The keywords are the command's flags. `arm` is a mode of the pipeline, or your agent as
    `"file.py:name"`, `"module:name"`, `"cmd:COMMAND"` or a URL. `settings` is `--set`, such as
    `{"tools.hits": 3}`. Raises `InputError` for bad input, before anything is spent.

    >>> evals.run(arm="single", limit=20, repeats=1).scores.fact_recall.mean()  # doctest: +SKIP
    """
    _check(limit, repeats, concurrency, calls, stage)
    if narrow_repeats is not None and narrow_repeats not in range(1, MAX_REPEATS + 1):
        raise InputError(f"narrow_repeats is {narrow_repeats!r}; use 1 to {MAX_REPEATS}.")
    load_env()
    config = config_for(config, suite)
    given = given_settings(
        config, settings, model=model, max_usd=max_usd, judge=judge, scorer=scorers or None
    )
    opened, recorded, folder = _open(arm, key_env), _paths(recordings), Path(out) if out else None
    _tell_of_model([opened], model)
    scheduler = None if scheduler is None else scheduler_address(scheduler)
    setup = prepare(_name(suite), given, limit=limit, stage=stage)
    setup = replace(setup, narrow_repeats=narrow_repeats)
    if isinstance(opened, str):
        planned = plan_run(
            setup,
            opened,
            repeats,
            folder,
            recordings=recorded,
            calls=calls,
            record=record,
            remote=bool(scheduler),
        )
    else:
        planned = plan_agent(
            setup, opened, repeats, folder, recordings=recorded, calls=calls, record=record
        )
    with cluster_at(scheduler, [planned]) as cluster:
        [finished] = execute_runs(planned.folder, [planned], concurrency, cluster)
    if stage == "full":
        return RunResult.of(finished, planned.folder, overview(finished))
    from evals.reporting.routing import write_routing_report

    summary = write_routing_report(planned.folder, setup.suite, finished)
    return RunResult.of(finished, planned.folder, summary)


def compare(
    *,
    arms: Sequence[str] | str = ("single", "multi"),
    key_env: Sequence[str] | str = (),
    suite: StrPath = "release",
    model: str | None = None,
    judge: str | None = None,
    scorers: Sequence[str] | str = (),
    limit: int | None = None,
    repeats: int = 3,
    max_usd: float | None = None,
    out: StrPath | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    recordings: Sequence[StrPath] | StrPath = (),
    calls: Calls = "mixed",
    record: bool = True,
    config: StrPath | None = None,
    settings: Mapping[str, object] | Sequence[str] | None = None,
) -> Comparison:
    """Run two arms under one cap and write their report, as `research compare` does.

    `arms` are the baseline and the candidate; one arm alone is set against `"auto"`. `key_env` has
    a variable's name for each arm that is an endpoint. The other keywords are those of `run`.

    >>> evals.compare(limit=20, repeats=1).difference("fact_recall")  # doctest: +SKIP
    """
    from evals.reporting.comparison import write_comparison

    _check(limit, repeats, concurrency, calls)
    names = list(arms) if isinstance(arms, list | tuple) else [arms]
    names = ["auto", *names] if len(names) == 1 else names
    if len(names) != 2 or names[0] == names[1]:
        raise InputError("Give two different arms; `research experiment` takes more.")
    keys = [key_env] if isinstance(key_env, str) else list(key_env)
    endpoints = [name for name in names if isinstance(name, str) and is_endpoint(name)]
    if keys and len(keys) != len(endpoints):
        raise InputError("Give --key-env once for each endpoint; '' stands for no key.")
    load_env()
    config = config_for(config, suite)
    given = given_settings(
        config, settings, model=model, max_usd=max_usd, judge=judge, scorer=scorers or None
    )
    key_of = dict(zip(endpoints, keys, strict=False))
    first, second = (_open(name, key_of.get(str(name))) for name in names)
    recorded = _paths(recordings)
    _tell_of_model([first, second], model)
    scheduler = None if scheduler is None else scheduler_address(scheduler)
    folder, planned = plan_comparison(
        _name(suite),
        given,
        limit,
        repeats,
        Path(out) if out else None,
        arms=(first, second),
        recordings=recorded,
        calls=calls,
        record=record,
        remote=bool(scheduler),
    )
    with cluster_at(scheduler, planned) as cluster:
        finished = execute_runs(folder, planned, concurrency, cluster)
    summary = write_comparison(folder, *finished)
    runs = {
        plan.label: RunResult.of(done, plan.folder, overview(done))
        for plan, done in zip(planned, finished, strict=True)
    }
    return Comparison(folder, runs, summary)


def _open(arm: object, key_env: str | None) -> Arm:
    if not isinstance(arm, str):
        raise InputError(
            f'The arm is a {type(arm).__name__}; save it in a file and give "file.py:name". A run'
            " is tied to its agent's files, so that an edited agent is never taken for the old one."
        )
    return open_arm(arm, key_env)


def _name(suite: StrPath) -> str:
    """A path is always a folder, even if a bundled suite has its name."""
    return suite if isinstance(suite, str) else str(Path(suite).resolve())


def _paths(given: Sequence[StrPath] | StrPath) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


def _check(
    limit: int | None, repeats: int, concurrency: int | None, calls: str, stage: str = "full"
) -> None:
    for name, count in (("limit", limit), ("repeats", repeats), ("concurrency", concurrency)):
        if not (type(count) is int and count >= 1) and (count is not None or name == "repeats"):
            raise InputError(f"{name} is {count!r}; use a whole number, 1 or more.")
    if repeats > MAX_REPEATS:
        raise InputError(f"repeats is {repeats}; use at most {MAX_REPEATS}.")
    for name, value, allowed in (("calls", calls, Calls), ("stage", stage, Stage)):
        if value not in get_args(allowed):
            raise InputError(f"{name} is {value!r}; use one of {', '.join(get_args(allowed))}.")


def _tell_of_model(arms: list[Arm], model: str | None) -> None:
    for agent in (arm.info for arm in arms if model and not isinstance(arm, str)):
        if agent.kind != "solver":
            tell(
                f"{agent.name} chooses its own model. The settings of {model} give its calls only"
                " an address, a key and a price."
            )
