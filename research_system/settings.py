"""Building a `Config` from TOML files and `--set` flags."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dotenv
from pydantic import BaseModel, ValidationError

from research_system.config import ROLES, Config, ModelConfig
from research_system.errors import InputError, describe
from research_system.files import read_text

Settings = list[tuple[str, tuple[str, ...], Any]]
"""Single values in rising precedence: where each was given, its key, and the value."""

_PATH_KEYS = {("corpus",), ("prompts",)}
_BY_PROVIDER = {("web", "api_base"), ("web", "search_usd")}
_OF_ONE_MODEL = (
    "input_price",
    "output_price",
    "cached_input_price",
    "cache_write_price",
    "context_tokens",
)


def load_env() -> None:
    """Read the nearest `.env` file. Variables that are already set win.

    Inspect reads it in any case, and that must not change a run after its settings were checked.
    """
    dotenv.load_dotenv(dotenv.find_dotenv(usecwd=True))


def flatten(where: str, values: Mapping[str, Any], prefix: tuple[str, ...] = ()) -> Settings:
    settings: Settings = []
    for key, value in values.items():
        if isinstance(value, Mapping):
            settings += flatten(where, value, (*prefix, key))
        else:
            settings.append((where, (*prefix, key), value))
    return settings


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error


def read_settings(path: Path) -> Settings:
    """The settings in a TOML file. Paths in it are relative to the file."""
    return settings_in(path, str(path), read_toml(path))


def settings_in(file: Path, where: str, table: Mapping[str, Any]) -> Settings:
    """The settings in one table of a file."""
    dotted = ((tuple(".".join(key).split(".")), value) for _, key, value in flatten(where, table))
    return [
        (where, key, _beside(file, v) if key in (*_PATH_KEYS, ("scorers",)) else v)
        for key, v in dotted
    ]


def _beside(file: Path, value: object) -> object:
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    return file.parent / Path(value).expanduser() if isinstance(value, str) else value


def parse_setting(text: str) -> Settings:
    """One `dotted.key=value`. The value is TOML where it can be, and text otherwise."""
    key, equals, raw = (part.strip() for part in text.partition("="))
    if not (key and equals and raw):
        raise InputError(f"--set {text}: write it as dotted.key=value.")
    *prefix, last = key.split(".")
    as_typed = (key,) in _PATH_KEYS or (key == "sources" and raw[0] not in "[\"'")
    try:
        value = raw if as_typed else tomllib.loads(f"value = {raw}")["value"]
    except tomllib.TOMLDecodeError:
        value = raw
    # A secret given by mistake must not be echoed into a log.
    shown = key if re.search(r"key|secret|password", key, re.IGNORECASE) or "@" in raw else text
    return flatten(f"--set {shown}", {last: value}, tuple(prefix))


def build_config(settings: Settings) -> Config:
    """Lay settings over the defaults. An error names where the bad one was given."""
    known = set(_keys(Config))
    tree: dict[str, Any] = {}
    places: dict[tuple[str, ...], str] = {}
    for where, given, value in settings:
        key = tuple(".".join(given).split("."))
        if (*key, "name") in known:
            key = (*key, "name")
        if key in _BY_PROVIDER:
            name = ".".join(key)
            raise InputError(f"{where}: {name} is set for each provider, as {name}.searxng.")
        if key not in known and key[:-1] not in _BY_PROVIDER:
            close = difflib.get_close_matches(".".join(key), [".".join(k) for k in known], n=1)
            hint = (
                f"did you mean {close[0]}?"
                if close
                else "docs/reference/configuration.md lists them."
            )
            raise InputError(f"{where}: {'.'.join(key)} is not a setting; {hint}")
        section = tree
        for name in key[:-1]:
            section = section.setdefault(name, {})
        if key[-1] == "name" and section.get("name", value) != value:
            # A model chosen later must not get the price or fallback that came with the earlier.
            for fact in _OF_ONE_MODEL:
                if places.get((*key[:-1], fact)) == places[key]:
                    del section[fact], places[(*key[:-1], fact)]
            fallback = (*key[:-1], "fallback")
            if places.get((*fallback, "name")) == places[key]:
                for own in [k for k in places if k[:-1] == fallback and places[k] == places[key]]:
                    del section["fallback"][own[-1]], places[own]
                if not section["fallback"]:
                    del section["fallback"]
        section[key[-1]] = value
        places[key] = where
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        at = error.errors()[0]["loc"]
        # An error can be about a section, a setting, or one entry of a list.
        about = (w for key, w in reversed(places.items()) if key[: len(at)] == at[: len(key)])
        where = next(about, "settings") if at else "settings"
        raise InputError(f"{where}: {describe(error)}.") from error


def _keys(section: type[BaseModel], prefix: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, field in section.model_fields.items():
        if name == "roles":
            for role in ROLES:
                yield from _keys(ModelConfig, (name, role))
        elif name == "fallback":
            yield from ((*prefix, name, own) for own in section.model_fields if own != name)
        elif isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), (*prefix, name))
        else:
            yield (*prefix, name)


def load_config(path: str | Path) -> Config:
    """Read a TOML file of settings. Raises `InputError` with the file and the cause."""
    return build_config(read_settings(Path(path)))
