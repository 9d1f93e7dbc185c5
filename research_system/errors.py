"""Errors that callers are meant to handle."""

import re

from pydantic import ValidationError


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the place and the cause."""


class FatalError(Exception):
    """No part of the task can go on, so no worker or step may absorb this."""


def describe(error: ValidationError) -> str:
    """Say in one line what is wrong with a record, in the words of its own fields."""
    problems = []
    for problem in error.errors()[:3]:
        field = ".".join(map(str, problem["loc"]))
        given = problem["input"]
        if isinstance(given, str):
            given = re.sub(r"(?<=//)[^/]*@", "***@", given)
        cause = problem["msg"].removeprefix("Value error, ")
        cause = cause[0].lower() + cause[1:]
        if problem["type"] == "missing":
            problems.append(f"{field} is missing")
        elif problem["type"] == "extra_forbidden":
            problems.append(f"{field} is not a known key")
        elif field and not (problem["type"] == "value_error" and isinstance(given, dict)):
            problems.append(f"{field} is {given!r:.60}; {cause}")
        else:
            problems.append(cause)
    return "; ".join(problems)
