"""The flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from research_system.settings import Settings

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="Settings as TOML.")]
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
KeyEnv = Annotated[
    str | None,
    Option("--key-env", metavar="NAME", help="The variable that holds an endpoint's bearer token."),
]

_KEYS = {
    "model": ("model", "name"),
    "max_usd": ("budget", "max_usd"),
    "judge": ("judge", "name"),
    "corpus": ("corpus",),
}


class Arm(StrEnum):
    auto = "auto"
    single = "single"
    multi = "multi"
    workflow = "workflow"


def given_settings(config: Path | None, sets: list[str] | None, **flags: object) -> "Settings":
    """What the user set, in rising precedence: the file, each `--set`, then flags of their own."""
    from research_system.settings import parse_setting, read_settings

    settings = read_settings(config) if config else []
    for text in sets or ():
        settings += parse_setting(text)
    for name, value in flags.items():
        if value is not None:
            settings.append((f"--{name.replace('_', '-')}", _KEYS[name], value))
    return settings
