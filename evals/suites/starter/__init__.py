"""The files with which a new user starts: an invented suite, settings and a gate policy."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from research_system.errors import InputError

_FILES = Path(__file__).with_name("files")
_SETTINGS = ("research.toml", "gate.toml")
_EXAMPLE = ("questions.csv", "documents", "suite.toml")
_SUITE = ("questions", "documents", "corpus", "suite")


def lay_out(folder: Path, extras: Mapping[str, str]) -> Iterator[tuple[str, bool]]:
    """Write what the folder lacks. Gives each name, and whether it was written or only kept.

    `extras` are the texts of further files. No invented question or page is put beside the
    user's own.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if own := sorted(path.name for path in folder.iterdir() if _is_of_suite(path)):
        yield from ((name, False) for name in own)
    else:
        for name in _EXAMPLE:
            yield name, _copy(_FILES / name, folder / name)
    for name in _SETTINGS:
        yield name, _copy(_FILES / name, folder / name)
    for name, text in extras.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        yield name, _write(folder / name, text.encode())


def example_in(folder: Path) -> list[Path]:
    """The parts of the example suite that a folder has, just as they were laid out."""

    def content(path: Path) -> object:
        if path.is_dir():
            return {file.name: content(file) for file in path.iterdir()}
        return path.is_file() and path.read_bytes()

    own = (folder / name for name in _EXAMPLE)
    names = {file.name for file in (_FILES / "documents").iterdir()}
    small = (path for path in own if not path.is_dir() or {f.name for f in path.iterdir()} == names)
    return [path for path in small if content(path) == content(_FILES / path.name)]


def _is_of_suite(path: Path) -> bool:
    return path.stem.lower() in _SUITE and path.suffix != ".py"


def _copy(source: Path, target: Path) -> bool:
    if not source.is_dir():
        return _write(target, source.read_bytes())
    target.mkdir()
    for file in source.iterdir():
        _copy(file, target / file.name)
    return True


def _write(target: Path, content: bytes) -> bool:
    try:
        with target.open("xb") as new:
            new.write(content)
    except FileExistsError:
        return False
    return True
