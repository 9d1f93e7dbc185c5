"""Reading users' files with errors that name the place, and writing ours whole or not at all."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from pydantic import BaseModel, ValidationError

from research_system.errors import InputError, describe
from research_system.masking import mask

Json = dict[str, Any]
Record = TypeVar("Record", bound=BaseModel)

_NOT_UTF8 = "the text is not UTF-8; save it as UTF-8."
# The first two pass over an escaped backslash and a whole pair.
_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][\da-fA-F]{2})"
)
_PACKAGE = Path(__file__).parent
# A wheel carries the data inside the package; a checkout has it beside the package.
DATASETS = next(filter(Path.is_dir, [_PACKAGE / "_datasets"]), _PACKAGE.parent / "datasets")


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, row {row}: {_NOT_UTF8}") from error


def read_jsonl(
    path: Path, model: type[Record], *, max_chars: int | None = None
) -> Iterator[tuple[int, Record]]:
    """Each record of a JSON Lines file with its row number. Blank rows are passed over."""
    for row, line in _lines(path, max_chars):
        if line.strip():
            try:
                whole = without_lone_surrogates(line.removesuffix("\n"))
                yield row, model.model_validate_json(whole.encode())
            except UnicodeEncodeError as error:
                raise InputError(f"{path}, row {row}: {_NOT_UTF8}") from error
            except ValidationError as error:
                broken = error.errors()[0]["type"] in ("json_invalid", "model_type")
                fix = "; write one JSON object a line" if broken else ""
                raise InputError(f"{path}, row {row}: {describe(error)}{fix}.") from error


def without_lone_surrogates(json_text: str) -> str:
    """JSON with U+FFFD for each escape of half a character, which no file or request can carry.

    Text that was cut in the middle of an emoji has one.
    """
    if "\\ud" not in json_text and "\\uD" not in json_text:
        return json_text
    return _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], json_text)


def _lines(path: Path, max_chars: int | None) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            read = partial(file.readline, max_chars + 1 if max_chars else -1)
            for row, line in enumerate(iter(read, ""), start=1):
                if max_chars and len(line) > max_chars and not line.endswith("\n"):
                    raise InputError(
                        f"{path}, row {row}: it is over the limit of {max_chars:,} characters;"
                        " split it, and write one JSON object a line."
                    )
                yield row, line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def read_unique(
    path: Path,
    model: type[Record],
    key: str,
    *,
    max_chars: int | None = None,
    check: Callable[[Record], str] | None = None,
) -> list[Record]:
    """The records of a JSON Lines file that has at least one, and no `key` twice.

    `check` gives what is wrong with a record, if anything is.
    """
    rows: dict[object, int] = {}
    records = []
    for row, record in read_jsonl(path, model, max_chars=max_chars):
        if check and (fault := check(record)):
            raise InputError(f"{path}, row {row}: {fault}.")
        value = getattr(record, key)
        if rows.setdefault(value, row) != row:
            raise InputError(
                f"{path}, row {row}: {key} {value!r} is also on row {rows[value]}; make it unique."
            )
        records.append(record)
    if not records:
        raise InputError(f"{path}: the file has no rows.")
    return records


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Where to write `path`, so that a kill leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.tmp")
    yield draft
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with drafted(path) as draft:
        draft.write_text(mask(text), encoding="utf-8", newline="")


def write_jsonl(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def cache_folder() -> Path:
    own = os.environ.get("RESEARCH_CACHE_DIR")
    return Path(own or platformdirs.user_cache_dir("research-system")).expanduser()


def digest(*parts: str) -> str:
    """A short hash of some texts, the same on every machine."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part.encode(errors="surrogatepass") + b"\0")
    return state.hexdigest()[:16]
