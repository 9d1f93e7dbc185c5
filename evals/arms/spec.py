"""From what a user typed for an arm to one of the pipeline's modes, or an agent."""

import inspect
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast, get_args

from evals.arms import command
from evals.arms.agent import Agent
from evals.arms.code import Code
from evals.arms.endpoint import EndpointAgent
from evals.arms.function import FunctionAgent
from evals.arms.inspect_solver import SolverAgent, is_solver
from research_system import InputError
from research_system.config import Mode

Arm = Mode | Agent

# Inspect writes file.py@name.
_CODE = re.compile(r"(?P<where>.+\.py|\w+(?:\.\w+)*)[:@](?P<name>[^\W\d]\w*(?:\.\w+)*)")


def is_endpoint(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def open_arm(
    text: str, key_env: str | None = None, base: Path = Path(), within: Sequence[Path] = ()
) -> Arm:
    """Imports an agent's code, from `base`. With `within`, it must lie in one of those folders."""
    if is_endpoint(text):
        return EndpointAgent(text, key_env)
    if key_env:
        raise InputError(f"{text}: only an HTTP endpoint is sent a key; leave the key out.")
    if text in get_args(Mode):
        return cast(Mode, text)
    if text.startswith(command.PREFIX):
        return command.CommandAgent(text, base)
    if not (match := _CODE.fullmatch(text)):
        raise InputError(
            f"The arm is {text!r}; use {', '.join(get_args(Mode))}, or your own agent as"
            " file.py:name, module:name, cmd:COMMAND or http://host:port/path."
        )
    code = Code(match["where"], match["name"], base)
    if within and not code.is_within(within):
        raise InputError(f"{code.name} is outside this project.")
    found = code.load()
    if within and _is_of_python_itself(found):
        raise InputError(f"{code.name} is no code of this project.")
    if is_solver(found):
        return SolverAgent(code, found)
    if not callable(found) or isinstance(found, type):
        raise InputError(
            f"{code.name} is a {'class' if isinstance(found, type) else type(found).__name__};"
            " name a function that takes the question, or an Inspect solver."
        )
    return FunctionAgent(code, found)


def _is_of_python_itself(found: object) -> bool:
    """Such as `os.system`, which any file that imports `os` leads to."""
    home = (getattr(found, "__module__", None) or "builtins").partition(".")[0]
    return inspect.isroutine(found) and home in sys.stdlib_module_names
