"""`research score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, ConfigFile, JudgeName, Scorers, Sets
from evals.cli.run import Concurrency, Limit, Out
from evals.terminal import show, show_json, tell

_NAMED = 5


def score(
    reports: Annotated[
        Path,
        Argument(metavar="REPORTS.jsonl", help="Rows of id, markdown and, if several, repeat."),
    ],
    suite: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A folder, or a name from `research data list`."
            "  [default: release, or else the questions in the file]",
        ),
    ] = None,
    judge: JudgeName = None,
    scorers: Scorers = None,
    limit: Limit = None,
    out: Out = None,
    concurrency: Concurrency = None,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Grade reports that already exist, into a run folder.

    A question with no report scores 0, and no gate passes on such a run.
    """
    from evals.arms.given import GivenReports
    from evals.arms.given_suite import prepare_given
    from evals.runner.execution import execute_runs
    from evals.runner.planning import plan_agent
    from evals.runs.overview import overview
    from evals.runs.preparation import given_settings
    from evals.runs.project import config_for

    setup, rows = prepare_given(
        reports,
        suite,
        given_settings(config_for(config, suite), sets, judge=judge, scorer=scorers or None),
        limit,
    )
    given = GivenReports(reports, rows, setup)
    planned = plan_agent(setup, given, given.repeats, out)
    if given.missing:
        named = ", ".join(f"{id} (repeat {repeat})" for id, repeat in given.missing[:_NAMED])
        more = len(given.missing) - _NAMED
        tell(f"Warning: no report for {named}" + (f" and {more:,} more." if more > 0 else "."))
    [finished] = execute_runs(planned.folder, [planned], concurrency)
    summary = overview(finished)
    if as_json:
        show_json(summary | {"missing": len(given.missing), "folder": str(planned.folder)})
    else:
        show("\n".join(["", *summary["answer"]]))
    tell(f"\nRun: {planned.folder}")
