"""`research score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from evals.cli.options import AsJson, ConfigFile, JudgeName, Sets, given_settings
from evals.cli.output import show, show_json, tell
from evals.cli.run import Concurrency, Limit, Out, SuiteName

_NAMED = 5


def score(
    reports: Annotated[
        Path,
        Argument(metavar="REPORTS.jsonl", help="Rows of id, markdown and, if several, repeat."),
    ],
    suite: SuiteName = "release",
    judge: JudgeName = None,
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
    from evals.arms.given import GivenReports, run_of
    from evals.cli.progress import carry_out
    from evals.preparation import prepare
    from evals.runs.overview import overview
    from evals.runs.planning import plan_agent

    settings = given_settings(config, sets, judge=judge)
    setup = prepare(suite, settings, limit=limit)
    if limit is None and (made := run_of(reports)) and made.suite.hash != setup.suite.hash:
        # A run that was given a --limit answered all that it was asked.
        first = prepare(suite, settings, limit=made.suite.questions)
        setup = first if first.suite.hash == made.suite.hash else setup
    given = GivenReports(reports, setup)
    planned = plan_agent(setup, given, given.repeats, out)
    if given.missing:
        named = ", ".join(f"{id} (repeat {repeat})" for id, repeat in given.missing[:_NAMED])
        more = len(given.missing) - _NAMED
        tell(f"Warning: no report for {named}" + (f" and {more:,} more." if more > 0 else "."))
    [finished] = carry_out(planned.folder, [planned], concurrency)
    summary = overview(finished)
    if as_json:
        show_json(summary | {"missing": len(given.missing), "folder": str(planned.folder)})
    else:
        show("\n".join(["", *summary["answer"]]))
    tell(f"\nRun: {planned.folder}")
