"""The `research` command. Commands import what they need when they run, so that help is quick."""

import _thread
import sys
import threading

import dotenv
import typer

from evals.cli import (
    ab,
    analyze,
    ask,
    claims,
    data,
    diagnose,
    experiment,
    freeze,
    gate,
    init,
    judge,
    label,
    plan,
    run,
    score,
    serve,
)

__all__ = ["main"]

app = typer.Typer(
    help="Decide with evidence whether a change to a deep-research agent may ship.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init.init)
app.command()(run.compare)
app.command()(run.run)
app.command()(ask.ask)
app.command()(score.score)
app.command()(claims.claims)
app.command()(freeze.freeze)
app.command()(analyze.analyze)
app.command()(gate.gate)
app.command()(diagnose.diagnose)
app.command()(experiment.experiment)
app.command()(plan.plan)
app.command()(ab.ab)
app.command()(serve.serve)
app.command()(serve.key)
app.command()(serve.export)
app.command()(judge.judge)
app.command()(judge.calibrate)
app.add_typer(label.app, name="label")
app.add_typer(data.app, name="data")


def main() -> None:
    # Inspect reads it in any case, and that must not change a run after its settings were checked.
    dotenv.load_dotenv(dotenv.find_dotenv(usecwd=True))
    sys.unraisablehook = _keep_ctrl_c
    try:
        app(prog_name="research")
    except Exception as error:
        from evals.stats import StatsError
        from research_system import FatalError, InputError

        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        elif isinstance(error, InputError | StatsError | FatalError):
            message = str(error)
        else:
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)


def _keep_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so send it again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
