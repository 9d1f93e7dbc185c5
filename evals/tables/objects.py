"""JSON and JSON Lines: an object is a row, and its keys are the columns."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from evals.tables.grid import CHUNK_ROWS, as_column, check_length
from evals.tables.header import NOT_UTF8, UNDECODED, WantedColumns
from evals.tables.table import TEXT, Column, Table
from research_system.errors import InputError
from research_system.files import without_lone_surrogates

Objects = Iterable[tuple[int, Any]]

# Numbers keep their digits: a float would round a long id.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
)


def _decode(text: str) -> Any:
    return _DECODER.decode(without_lone_surrogates(text))


def read_json_lines(wanted: WantedColumns, lines: Iterable[str]) -> Table:
    return _table(wanted, _lines(wanted.file, lines))


def read_json(wanted: WantedColumns, text: str) -> Table:
    """A list of objects, alone or under one key. Its rows count the list's items."""
    try:
        document = _decode(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            # Warehouses export JSON Lines under this extension.
            return read_json_lines(wanted, text.split("\n"))
        raise _broken(wanted.file, f"line {error.lineno}", text[:200], error.msg) from error
    if isinstance(document, dict) and not wanted.is_header(list(document)):
        lists = [value for value in document.values() if isinstance(value, list)]
        document = lists[0] if len(lists) == 1 else document
    return _table(wanted, enumerate(document if isinstance(document, list) else [document], 1))


def _lines(file: str, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                yield number, _decode(line)
            except json.JSONDecodeError as error:
                cause = f"{error.msg}; write one JSON object a line"
                raise _broken(file, f"row {number}", line, cause) from error


def _broken(file: str, place: str, text: str, cause: str) -> InputError:
    is_text = not (UNDECODED.search(text) or "\0" in text)
    return InputError(f"{file}, {place}: {f'not valid JSON: {cause}' if is_text else NOT_UTF8}.")


def _table(wanted: WantedColumns, objects: Objects) -> Table:
    chunks: list[dict[str, Column]] = []
    numbers: list[Column] = []
    nested: dict[int, dict[str, object]] = {}
    rows = _named(wanted, objects)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        numbers.append(np.array([number for number, _ in chunk]))
        check_length(wanted.file, len(chunks) * CHUNK_ROWS + len(chunk))
        chunks.append({})
        for name in dict.fromkeys(name for _, row in chunk for name in row):
            cells = [row.get(name, "") for _, row in chunk]
            for at, cell in enumerate(cells):
                is_text = isinstance(cell, str)
                # Markdown's meaning depends on the indent of its first line.
                if cell != cell.strip() if is_text else isinstance(cell, list | dict):
                    nested.setdefault(chunk[at][0], {})[name] = cell
                if not is_text:
                    cells[at] = "" if cell is None else json.dumps(cell, ensure_ascii=False)
            chunks[-1][name] = as_column(wanted.file, cells, numbers[-1])
    if not chunks:
        raise InputError(f"{wanted.file}: the file has no rows.")
    columns = {
        name: np.concatenate(
            [
                part.pop(name) if name in part else np.full(len(own), "", TEXT)
                for part, own in zip(chunks, numbers, strict=True)
            ]
        )
        for name in dict.fromkeys([*(name for part in chunks for name in part), *wanted.needs])
    }
    return Table(wanted.file, columns, np.concatenate(numbers), nested=nested)


def _named(wanted: WantedColumns, objects: Objects) -> Iterator[tuple[int, dict[str, Any]]]:
    known: dict[tuple[str, ...], dict[str, int]] = {}
    for number, given in objects:
        if not isinstance(given, dict):
            raise InputError(f"{wanted.file}, row {number}: write each row as a JSON object.")
        if (keys := tuple(given)) not in known:
            known[keys] = wanted.positions(keys, f"{wanted.file}, row {number}")
        row = {name: given[keys[at]] for name, at in known[keys].items()}
        if isinstance(row.get(key := wanted.needs[0]), list | dict):
            raise InputError(
                f"{wanted.file}, row {number}: {key} holds several values; write an object for"
                ' each row (in pandas, orient="records").'
            )
        for name in () if wanted.short_rows else wanted.needs:
            if row.get(name) is None:
                raise InputError(f"{wanted.file}, row {number}: {name} is missing.")
        yield number, row
