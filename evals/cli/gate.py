"""`research gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option

from evals.cli.options import AsJson, ConfigFile, KeyEnv, MaxUsd, ModelName, Scorers, Sets
from evals.cli.run import CallsChoice, CallsFlag, Concurrency, Out, Recordings
from evals.terminal import show, show_json, tell

if TYPE_CHECKING:
    from evals.gate.policy import Policy
    from evals.gate.record import OpenedRun
    from evals.gate.result import GateResult

_Flags = dict[str, object]


def _file(about: str, *names: str) -> object:
    return Option(*names, metavar="FILE", dir_okay=False, help=about)


def _remove_earlier(path: Path | None) -> Path | None:
    """Delete the file if it is an earlier verdict, which CI must not post if this run fails."""
    if path and path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if start.startswith(b"## Verdict: ") or b'<testsuite name="research gate"' in start:
            path.unlink()
    return path


def _output(about: str) -> object:
    # Before the other flags are checked.
    return Option(
        metavar="FILE", dir_okay=False, help=about, callback=_remove_earlier, is_eager=True
    )


def _folder(about: str) -> object:
    return Option(metavar="DIR", file_okay=False, help=about)


def _flag(name: str, about: str) -> object:
    return Option(name, help=about)


def _usd(about: str) -> object:
    return Option(min=0, metavar="USD", help=about)


def gate(
    baseline: Annotated[Path, _folder("A run folder, or one that --accept wrote.")],
    candidate: Annotated[Path | None, _folder("A finished run.  [default: make one]")] = None,
    policy_file: Annotated[
        Path | None, _file("Metrics and margins.  [default: gate.toml]", "--policy")
    ] = None,
    release: Annotated[
        bool, _flag("--release", "Require 100 labels by people. With --accept, mark a release.")
    ] = False,
    accept: Annotated[bool, _flag("--accept", "Make the candidate the baseline.")] = False,
    self_test: Annotated[bool, _flag("--self-test", "Simulate the policy's error rates.")] = False,
    same_machine: Annotated[bool, _flag("--same-machine", "Both runs' times compare.")] = False,
    markdown: Annotated[Path | None, _output("Write the verdict for a pull request.")] = None,
    junit: Annotated[Path | None, _output("Write the verdict as JUnit XML.")] = None,
    suite: Annotated[str | None, Option(metavar="DIR", help="The suite, if it moved.")] = None,
    arm: Annotated[
        str | None, Option("--arm", metavar="ARM", help="What to run.  [default: the baseline's]")
    ] = None,
    key_env: KeyEnv = None,
    model: ModelName = None,
    scorers: Scorers = None,
    max_usd: MaxUsd = None,
    max_total_usd: Annotated[float | None, _usd("The cap for all live calls together.")] = None,
    calls: CallsFlag = CallsChoice.mixed,
    recordings: Recordings = None,
    no_early_stop: Annotated[bool, _flag("--no-early-stop", "Run every task.")] = False,
    out: Out = None,
    concurrency: Concurrency = None,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Decide whether a change may ship.

    Without --candidate, it runs today's pipeline on the baseline's questions, and pays only for
    calls that the baseline did not record. Where the baseline is of your own agent, it runs the
    code or calls the address that the baseline names. The same command resumes.
    Exits 0 for pass, 1 for block, 3 for inconclusive and 2 for bad input.
    """
    running: _Flags = {"--model": model, "--max-usd": max_usd, "--concurrency": concurrency}
    running |= {"--config": config, "--set": sets or None, "--recording": recordings or None}
    running |= {"--max-total-usd": max_total_usd, "--no-early-stop": no_early_stop or None}
    running |= {"--calls": None if calls is CallsChoice.mixed else calls}
    running |= {"--arm": arm, "--key-env": key_env, "--scorer": scorers or None}
    if key_env and not (arm or candidate):
        raise BadParameter("A key goes only to an address that you give: add --arm URL.")
    reports: _Flags = {"--markdown": markdown, "--junit": junit}
    if self_test:
        other: _Flags = {"--candidate": candidate, "--accept": accept or None, "--suite": suite}
        _refuse("--self-test", running | reports | other | {"--release": release or None})
    if candidate:
        _refuse("--candidate", running | {"--out": out, "--suite": None if accept else suite})
    if accept:
        _refuse("--accept", reports)

    from evals.gate.changes import require_comparable
    from evals.gate.policy import build_policy, load_policy
    from evals.gate.record import open_run
    from evals.gate.result import judge_runs
    from evals.gate.stages import with_stages
    from evals.runs.project import CONFIG, POLICY, find_file

    first = open_run(candidate if accept and candidate else baseline)
    # Beside the baseline, where `research init` puts them.
    project = baseline.parent if baseline.name else baseline.resolve().parent
    policy = load_policy(policy_file or find_file(POLICY, project), stage=first.run.manifest.stage)
    chosen = {
        "release": release or policy.release,
        "early_stopping": policy.early_stopping and not no_early_stop,
        "max_total_usd": policy.max_total_usd if max_total_usd is None else max_total_usd,
    }
    policy = build_policy("--max-total-usd", dict(policy) | chosen)
    if self_test:
        return _self_test(first, policy, same_machine, out or Path("runs/self-test"), as_json)
    if accept and candidate:
        return _accept(first, baseline, policy, suite, as_json)
    for path in filter(None, (markdown, junit)):
        path.parent.mkdir(parents=True, exist_ok=True)
    if candidate:
        result = judge_runs(first, open_run(candidate), policy, same_machine=same_machine)
        return _report(with_stages(result), markdown, junit, as_json)

    from evals.gate.baseline import require_replaceable
    from evals.gate.candidate import plan_candidate
    from evals.gate.running import run_and_judge, run_candidate
    from evals.runs.preparation import given_settings

    config = config or find_file(CONFIG, project)
    given = given_settings(config, sets, model=model, max_usd=max_usd, scorer=scorers or None)
    plan = plan_candidate(
        first,
        given,
        from_file=config is not None,
        suite=suite,
        out=out,
        recordings=recordings or (),
        calls=calls.value,
        arm=arm,
        key_env=key_env,
    )
    if accept:
        require_replaceable(baseline)
        made = run_candidate(plan, policy, concurrency)
        return _accept(made, baseline, policy, plan.run.setup.source, as_json)
    require_comparable(first.run.manifest, plan.run.manifest)
    result = run_and_judge(first, plan, policy, concurrency, same_machine)
    return _report(result, markdown, junit, as_json)


def _refuse(mode: str, flags: _Flags) -> None:
    for name, value in flags.items():
        if value is not None:
            raise BadParameter(f"{name} has no effect with {mode}; leave one of them out.")


def _report(result: "GateResult", markdown: Path | None, junit: Path | None, as_json: bool) -> None:
    from evals.gate.output import as_junit, as_markdown, as_text
    from research_system.masking import mask_message

    for path, form in ((markdown, as_markdown), (junit, as_junit)):
        if path:
            path.write_text(mask_message(form(result)), encoding="utf-8")
    if as_json:
        show_json(result.to_dict())
    else:
        show(as_text(result))
    tell(f"\nCandidate: {result.candidate}")
    raise Exit(result.exit_code)


def _accept(
    run: "OpenedRun", folder: Path, policy: "Policy", suite: str | None, as_json: bool
) -> None:
    from evals.gate.baseline import accept

    for note in accept(run, folder, policy, suite):
        tell(note)
    if as_json:
        show_json({"format_version": 1, "accepted": str(run.folder), "baseline": str(folder)})
    else:
        show(f"{run.folder} is now the baseline in {folder}. Commit that folder.")


def _self_test(
    run: "OpenedRun", policy: "Policy", same_machine: bool, out: Path, as_json: bool
) -> None:
    from evals.gate import selftest

    out.mkdir(parents=True, exist_ok=True)
    tell("Simulating; no model is called.")
    found = selftest.self_test(run, policy, same_machine=same_machine)
    selftest.plot(found, path := out / "self-test.png")
    if as_json:
        show_json(found | {"plot": str(path)})
    else:
        show("\n".join(selftest.lines(found)))
    tell(f"\nPlot: {path}")
