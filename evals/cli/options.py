"""The flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

OnlyGivenConfig = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings as TOML.")
]
ConfigFile = Annotated[
    Path | None,
    Option(
        "--config", metavar="FILE", help="Settings as TOML.  [default: the project's research.toml]"
    ),
]
Sets = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="One setting, such as workers.max_steps=5. Repeatable."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Put one JSON value on stdout.")]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="A LiteLLM model.  [default: builtin/extractive]"),
]
MaxUsd = Annotated[float | None, Option("--max-usd", metavar="USD", help="The cap for one task.")]
JudgeName = Annotated[
    str | None,
    Option(
        "--judge",
        metavar="NAME",
        help="lexical, nli, a LiteLLM model, or auto to suit the reports.  [default: auto]",
    ),
]
Scorers = Annotated[
    list[str] | None,
    Option(
        "--scorer",
        metavar="FILE.py:NAME",
        help="Your own function (question, markdown), or an Inspect scorer. Repeatable.",
    ),
]
KeyEnv = Annotated[
    str | None,
    Option("--key-env", metavar="NAME", help="The variable that holds an endpoint's bearer token."),
]


class ModeChoice(StrEnum):
    auto = "auto"
    single = "single"
    multi = "multi"
    workflow = "workflow"
