"""A project's `research.toml` and `gate.toml`, which commands find without being told."""

from os import PathLike
from pathlib import Path

from evals.suites.catalog import BUNDLED
from evals.terminal import tell
from research_system import InputError
from research_system.settings import read_settings

CONFIG = "research.toml"
POLICY = "gate.toml"

_ADDRESSES = {"api_base", "api_key_env", "allow"}


def find_file(name: str, *folders: Path) -> Path | None:
    """The file in the first of `folders` that has it, or else in the working folder."""
    found = next((f / name for f in (*folders, Path()) if (f / name).is_file()), None)
    if found:
        tell(f"Reading {found}.")
    return found


def config_for(
    given: str | PathLike[str] | None, suite: str | PathLike[str] | None = None
) -> Path | None:
    """The settings file of a command: the one that it was given, the suite's, or the project's."""
    if given:
        return Path(given)
    is_folder = suite is not None and suite not in BUNDLED
    found = find_file(CONFIG, *([Path(suite).expanduser()] if suite and is_folder else []))
    if found and found.parent.resolve() != Path.cwd():
        _refuse_addresses(found)
    return found


def _refuse_addresses(path: Path) -> None:
    """A suite may come from someone else, and must not choose where keys and files are sent."""
    for _, key, value in read_settings(path):
        is_path = key in (("corpus",), ("prompts",))
        leaves = is_path and not Path(str(value)).resolve().is_relative_to(path.parent.resolve())
        if key == ("scorers",):
            raise InputError(f"{path}: it names code to run. If you trust it, add --config {path}.")
        if leaves or _ADDRESSES.intersection(key):
            raise InputError(
                f"{path}: it sets {'.'.join(key)}, which decides where keys and files are sent. If"
                f" you trust the file, add --config {path}."
            )
