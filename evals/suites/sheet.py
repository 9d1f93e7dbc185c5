"""A suite's questions, from a spreadsheet or from JSON."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evals.suites.question import Question
from evals.tables import Table, column_name, read_table, split_cell
from evals.terminal import tell
from research_system.errors import InputError, describe

MAX_FILE_BYTES = 100_000_000
MAX_QUESTIONS = 100_000
MAX_ITEMS = 1_000
"""In each of a question's lists."""
MAX_ITEM_CHARS = 8_000

_JSON = (".json", ".jsonl", ".ndjson")
_FORMATS = (".csv", ".tsv", ".xlsx", ".xlsm", *_JSON)
# Often notes, or the original of an export. The reader says how to save those that it cannot read.
_LAST_RESORTS = (".txt", ".xls", ".xlsb", ".ods", ".numbers", ".parquet")
_LISTS = ("facts", "unanswerable", "forbidden", "criteria")
_OF_FACTS = {
    "weight": "weight",
    "weights": "weight",
    "fact_weights": "weight",
    "fact_sources": "sources",
}
"""Columns with a line for each fact, and the key of a fact that each gives."""
_PLURALS = {"fact": "facts", "criterion": "criteria"}
_NUMBERED = re.compile(r"(fact|unanswerable|forbidden|criteria|criterion|weight)s?[_#.-]*(\d+)")
_NOTHING = ("-", "–", "—", "n/a")
_NO_ITEMS = (*_NOTHING, "none", "null", "na", "nan")
_FLAGS = ("yes", "no", "true", "false", "y", "n", "x", "0", "1")
_tell_once = cache(tell)
_FORMULA_ERROR = re.compile(r"#(NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|SPILL!|ERROR!|N/A)")


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: list[tuple[int, Question]]
    unread: list[str]
    """The user's own columns."""

    def duplicates(self) -> dict[str, list[int]]:
        """The rows of each id that has several."""
        rows = defaultdict(list)
        for row, question in self.rows:
            rows[question.id].append(row)
        return {id: found for id, found in rows.items() if len(found) > 1}

    def questions(self) -> list[Question]:
        """Raises `InputError` where two have one id."""
        if twice := self.duplicates():
            id, (first, second, *_) = next(iter(twice.items()))
            others = " `research data check` lists all such ids." * (len(twice) > 1)
            raise InputError(
                f"{self.path}, row {second}: id {id!r:.60} is also on row {first}; give each"
                f" question one row and an id of its own.{others}"
            )
        return [question for _, question in self.rows]


def find_questions(folder: Path) -> Path:
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == "questions")
    for suffixes in (_FORMATS, _LAST_RESORTS):
        found = [path for path in named if path.suffix.lower() in suffixes]
        if len(found) > 1:
            names = " and ".join(path.name for path in found)
            raise InputError(f"{folder}: {names} may each be the questions; keep one.")
        if found:
            return found[0]
    raise InputError(
        f"{folder}: it has no questions.csv, .xlsx, .json or .jsonl; give your file of questions"
        " that name, or start with `research init`."
    )


def read_sheet(path: Path) -> Sheet:
    """Raises `InputError` with the row and the cause."""
    is_grid = path.suffix.lower() not in _JSON
    rename = _heading if is_grid else column_name
    table = read_table(path, ["question"], rename=rename, typed=True, max_bytes=MAX_FILE_BYTES)
    if len(table) > MAX_QUESTIONS:
        raise InputError(
            f"{path}: {len(table):,} questions, and the limit is {MAX_QUESTIONS:,}; split it."
        )
    key = next((name for name in ("id", "question_id") if name in table), None)
    if key is None:
        raise InputError(f"{path}: there is no id column; add one that names each question.")
    if is_grid:
        _refuse_near_names(table)
        table.labels(key)
        fix = "give each question one row, with an id, and with all its facts in one cell"
        table.refuse(table.text(key) == "", key, fix)
    rows = []
    for row, cells in table.records():
        cells["id"] = cells.pop(key)
        try:
            question = Question.model_validate(_fields(cells, is_grid))
            _check_size(question)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{path}, row {row}: {cause}.") from error
        rows.append((row, question))
    unread = [name for name in table.columns if name != key and not _field(name, is_grid)]
    return Sheet(path, rows, unread)


def _heading(cell: str) -> str:
    """`Facts (one a line):` is `facts`."""
    name = column_name(cell)
    bare = re.sub(r"\(.*\)", "", name).strip("_:*?").replace("-", "_")
    return bare if bare in (*Question.model_fields, *_OF_FACTS, "question_id") else name


def _refuse_near_names(table: Table) -> None:
    """Passing over a column such as `Expected facts` would leave every checklist empty."""
    for field in set(_LISTS) - {"criteria"} - {_field(column, True) for column in table.columns}:
        for column in table.columns:
            if {field, field.removesuffix("s")} & set(re.split(r"[\W_]+", column)):
                raise InputError(
                    f'{table.name}: the column "{column}" would not be read; name it "{field}",'
                    " or leave that word out of its name."
                )


def _field(column: str, is_grid: bool) -> str | None:
    """`Fact 1` and `Fact 2` are both `facts`."""
    if numbered := is_grid and _NUMBERED.fullmatch(column):
        column = numbered[1]
    column = _PLURALS.get(column, column) if numbered or column == "criterion" else column
    return column if column in (*Question.model_fields, *_OF_FACTS) else None


def _fields(cells: dict[str, Any], is_grid: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    numbered = {
        column: match[2] for column in cells if is_grid and (match := _NUMBERED.fullmatch(column))
    }
    weights = {n: cells[c].strip() for c, n in numbered.items() if _field(c, True) == "weight"}
    weighed = "facts" if any(_field(column, is_grid) == "facts" for column in cells) else "criteria"
    is_paired = any(_field(column, True) == weighed for column in numbered)
    for column, cell in cells.items():
        field = _field(column, is_grid)
        if field in _OF_FACTS:
            continue
        if field is None or not isinstance(cell, str):
            # JSON's rows share their columns, so an empty cell there is a key that the row lacks.
            if cell != "" or is_grid:
                fields[column] = cell
            continue
        try:
            if _FORMULA_ERROR.fullmatch(cell):
                raise ValueError("a spreadsheet took it for a formula, so type ' before the text")
            if field in (*_LISTS, "human_steps"):
                items, weight = _items(field, cell.strip()), weights.get(numbered.get(column, ""))
                if field == weighed and weight and weight.lower() not in _NOTHING:
                    items = [_with(item, weight=weight.replace(",", ".")) for item in items]
                fields.setdefault(field, []).extend(items)
            elif not (is_grid and field in ("kind", "group") and cell.lower() in _NOTHING):
                fields[field] = cell
        except ValueError as error:
            raise ValueError(f"{column} is {cell!r:.60}; {error}") from None
    if weights and not is_paired:
        cells = cells | {"weights": list(filter(None, weights.values()))}
    for column in filter(cells.get, _OF_FACTS):
        field = weighed if _OF_FACTS[column] == "weight" else "facts"
        fields[field] = _with_column(fields.get(field, []), column, cells[column])
    return fields


def _with(item: Any, **keys: Any) -> Any:
    given = {"text": item} if isinstance(item, str) else item
    return keys | given if isinstance(given, dict) else item


def _with_column(items: list[Any], column: str, cell: Any) -> list[Any]:
    """The facts or criteria, each with its line of a column such as `weights`."""
    lines = cell if isinstance(cell, list) else split_cell(cell)
    if _OF_FACTS[column] == "sources":
        # Once a fact has been added or deleted, any of the sources may be any fact's.
        each = [[line] for line in lines] if len(lines) == len(items) else [lines] * len(items)
        sources = (list(dict.fromkeys(own)) for own in each)
        return [_with(item, sources=own) for item, own in zip(items, sources, strict=True)]
    if len(items) < 2 or (len(lines) == 1 and str(lines[0]).lower() in _NOTHING):
        return items
    if column == "weight" and len(lines) == 1:
        _tell_once("The column weight is not read: facts have weights, and questions have none.")
        return items
    if len(lines) != len(items):
        raise ValueError(
            f"{column} has {len(lines)} for {len(items)} items; give each one's weight on a line"
            " of its own, or rename the column"
        )
    weights = (str(line).replace(",", ".") for line in lines)
    return [_with(item, weight=weight) for item, weight in zip(items, weights, strict=True)]


def _items(field: str, cell: str) -> list[Any]:
    if cell.lower() in _NO_ITEMS:
        return []
    if field != "facts" and cell.lower() in _FLAGS:
        raise ValueError("this column is no flag, so write each item in words, or leave it empty")
    return split_cell(cell)


def _check_size(question: Question) -> None:
    facts, criteria = ([item.text for item in own] for own in (question.facts, question.criteria))
    lists = (facts, question.unanswerable, question.forbidden, criteria)
    for name, items in zip(_LISTS, lists, strict=True):
        if len(items) > MAX_ITEMS:
            raise ValueError(
                f"{name} has {len(items):,} items, and the limit is {MAX_ITEMS:,}; split the"
                " question"
            )
        if (longest := max(map(len, items), default=0)) > MAX_ITEM_CHARS:
            raise ValueError(
                f"an item of {name} has {longest:,} characters, and the limit is"
                f" {MAX_ITEM_CHARS:,}; write one sentence a line"
            )
