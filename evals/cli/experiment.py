"""`research experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, JudgeName, ModelName, OnlyGivenConfig, Sets
from evals.cli.run import Concurrency, Limit, Out, Scheduler
from evals.terminal import show, show_json, tell


def experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml")],
    model: ModelName = None,
    judge: JudgeName = None,
    limit: Limit = None,
    repeats: Annotated[
        int | None, Option(min=1, max=100, metavar="N", help="[default: the file's]")
    ] = None,
    out: Out = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    config: OnlyGivenConfig = None,
    sets: Sets = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check it, say the most that it can spend, and stop.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run named arms on the same questions, and compare them.

    The same command resumes an experiment that was interrupted.
    """
    from evals.experiments.running import schedule
    from evals.experiments.spec import read_experiment
    from evals.runner.execution import cluster_at, execute_runs
    from evals.runner.planned import locked
    from evals.runs import load_run
    from evals.runs.preparation import given_settings

    spec = read_experiment(file)
    given = given_settings(config, sets, model=model, judge=judge)
    planned = schedule(spec, given, limit=limit, repeats=repeats, out=out, remote=bool(scheduler))
    tell(planned.announcement())
    if dry_run:
        if as_json:
            show_json({"tasks_left": planned.tasks_left, "max_usd": planned.max_usd})
        return
    with cluster_at(scheduler, planned.runs) as cluster, locked(planned.folder):
        for arm, run in zip(spec.arms, planned.in_turn(), strict=True):
            if not run.finished:
                tell(f"\nArm {arm.label}")
                execute_runs(run.folder, [run], concurrency, cluster)
        from evals.experiments.report import write_experiment

        summary = write_experiment(planned.folder, spec, [load_run(r.folder) for r in planned.runs])
    if as_json:
        show_json(summary | {"folder": str(planned.folder)})
    else:
        show(
            "\n".join(
                [
                    "",
                    *summary["headlines"],
                    "",
                    *summary["answer"],
                    "",
                    *(f"Note: {n}" for n in summary["notes"]),
                ]
            )
        )
    tell(f"\nReport: {planned.folder / 'report.html'}")
