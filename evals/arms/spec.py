"""From what a user typed for an arm to one of the pipeline's modes, or an agent."""

import re
from pathlib import Path
from typing import cast, get_args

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


def open_arm(text: str, key_env: str | None = None, base: Path = Path()) -> Arm:
    """Imports an agent's code. A file or a module is looked for from `base`."""
    if is_endpoint(text):
        return EndpointAgent(text, key_env)
    if key_env:
        raise InputError(f"{text}: only an HTTP endpoint is sent a key; leave the key out.")
    if text in get_args(Mode):
        return cast(Mode, text)
    if not (match := _CODE.fullmatch(text)):
        raise InputError(
            f"The arm is {text!r}; use {', '.join(get_args(Mode))}, or your own agent as"
            " file.py:name, module:name or http://host:port/path."
        )
    code = Code(match["where"], match["name"], base)
    found = code.load()
    if is_solver(found):
        return SolverAgent(code, found)
    if not callable(found) or isinstance(found, type):
        raise InputError(
            f"{code.name} is a {'class' if isinstance(found, type) else type(found).__name__};"
            " name a function that takes the question, or an Inspect solver."
        )
    return FunctionAgent(code, found)
