"""The `research` command. Commands import what they need when they run, so that help is quick."""

import _thread
import sys
import threading
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from evals.cli import (
    ab,
    analyze,
    ask,
    claims,
    data,
    diagnose,
    doctor,
    draft,
    experiment,
    freeze,
    gate,
    history,
    init,
    judge,
    label,
    plan,
    prefer,
    run,
    score,
    serve,
)

__all__ = ["main"]

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Set up": [init.init, draft.draft, doctor.doctor, freeze.freeze],
    "Run and compare": [run.compare, run.run, score.score, experiment.experiment, plan.plan],
    "Decide and explain": [
        gate.gate,
        analyze.analyze,
        prefer.prefer,
        history.history,
        diagnose.diagnose,
        claims.claims,
    ],
    "Check the judge": [judge.judge, judge.calibrate],
    "Use the pipeline in production": [ask.ask, serve.serve, serve.key, serve.export, ab.ab],
}
_NESTED = {"data": (data.app, "Set up"), "label": (label.app, "Check the judge")}


class _ByJob(TyperGroup):
    """Lists the commands in `--help` under the job that they do."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in _GROUPS.items():
            names = [command.__name__ for command in commands]
            names += [name for name, (_, group) in _NESTED.items() if group == title]
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:10}", self.commands[name].get_short_help_str(99)) for name in names]
                )


app = typer.Typer(
    cls=_ByJob,
    help="Decide with evidence whether a change to a deep-research agent may ship.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in chain(*_GROUPS.values()):
    app.command()(_command)
for _name, (_nested, _) in _NESTED.items():
    app.add_typer(_nested, name=_name)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"research-system {version('research-system')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    from research_system.masking import MaskedStream
    from research_system.settings import load_env

    # They stay in place, for the traceback of an error that nothing catches.
    sys.stdout = MaskedStream(sys.stdout, messages=False)
    sys.stderr = MaskedStream(sys.stderr, messages=True)
    load_env()


def main() -> None:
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
