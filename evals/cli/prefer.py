"""`research prefer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, ConfigFile, Sets
from evals.terminal import show, show_json, tell


def prefer(
    first: Annotated[Path, Argument(metavar="COMPARISON | BASELINE")],
    second: Annotated[Path | None, Argument(metavar="[CANDIDATE]")] = None,
    judge: Annotated[
        str | None, Option(metavar="MODEL", help="A LiteLLM model.  [default: the runs' judge]")
    ] = None,
    max_total_usd: Annotated[
        float, Option(min=0, metavar="USD", help="The cap for all calls together.")
    ] = 10.0,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Ask an LLM which arm's reports are better, blind and in both orders.

    Give a comparison's folder, whose report then shows the result, or two run folders. Verdicts
    are cached, so the same command resumes.
    """
    from evals.judges import judge_config, load_judge
    from evals.judges.config import AUTO, LOCAL
    from evals.judges.llm.judge import LlmJudge
    from evals.judges.spending import CapReached, SpendCap, judging_under
    from evals.reporting import preference
    from evals.reporting.comparison import write_comparison
    from evals.runs import load_run, load_runs
    from evals.runs.preparation import given_settings
    from evals.runs.project import config_for
    from research_system import InputError
    from research_system.background import run_blocking
    from research_system.files import Json

    runs = (
        {"baseline": load_run(first), "candidate": load_run(second)} if second else load_runs(first)
    )
    if len(runs) != 2:
        raise InputError(f"{first} is one run; give the candidate's folder too.")
    old, new = runs.values()
    chosen = judge_config(given_settings(config_for(config), sets, judge=judge))
    if chosen.name == AUTO:
        # Only its name: a run may come from someone else, and must not choose where a key is sent.
        chosen = chosen.model_copy(update={"name": new.manifest.judge.name})
    if chosen.name in LOCAL or not isinstance(loaded := load_judge(chosen), LlmJudge):
        raise InputError(f"{chosen.name} cannot compare reports; name an LLM with --judge MODEL.")
    calls = 2 * sum(map(preference.needs_a_judge, preference.pairs_of(old, new).values()))
    tell(f"Up to {calls:,} calls to {loaded.name}, for at most {max_total_usd:g} USD.")

    async def judged() -> Json:
        with judging_under(SpendCap(max_total_usd)):
            return await preference.judge_preference(old, new, loaded, list(runs))

    try:
        found = run_blocking(judged())
    except CapReached:
        raise InputError(
            f"The next call could pass the cap of {max_total_usd:g} USD. The verdicts so far are"
            " kept; repeat the command to go on, or raise --max-total-usd."
        ) from None
    if not second:
        preference.write_preference(first, found)
        write_comparison(first, old, new)
        tell(f"Rewrote {first / 'report.html'}")
    if as_json:
        show_json(found)
    else:
        show("\n".join([found["sentence"], *(f"Note: {note}" for note in found["notes"])]))
