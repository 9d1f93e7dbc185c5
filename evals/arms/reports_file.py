"""Reports that already exist, as `research claims` and `research score` are given them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evals.arms.sectioned_report import read_sections
from evals.grading.sources import CitedText, read_sources
from evals.runs.table import from_text
from evals.tables import Table, column_name, read_table
from research_system.errors import InputError
from research_system.files import digest, read_text
from research_system.text import encodable

MAX_FILE_BYTES = 200_000_000
MAX_REPORT_CHARS = 1_000_000

_MARKDOWN_FILES = (".md", ".markdown")
_OTHER_NAMES = ("report", "article", "output")
_IDS = ("id", "question_id")
_QUESTIONS = ("question", "prompt", "query", "input")
_SOURCES = ("sources", "source_text", "source")
_REPEAT = re.compile(r"([0-9]{1,6})(?:[.,]0+)?")


@dataclass(frozen=True)
class GivenReport:
    id: str
    markdown: str
    place: str
    """Its file and row, for messages."""
    repeat: int = 1
    question: str = ""
    sources: tuple[CitedText, ...] = ()
    """The texts that it cites, where its row brings them."""
    has_id: bool = True
    """False where the row has none, and `id` is made from its question or its number."""


def read_reports(path: Path, *, needs_ids: bool = True) -> list[GivenReport]:
    """A table of `{id, repeat?, markdown}`, a run folder, or Markdown files named by their ids.

    With `needs_ids`, each report must have an id and repeat of its own, and a row with no id is
    known by its question. Otherwise it is known by its number. Raises `InputError` with the place
    and the cause.
    """
    if (path / "reports.jsonl").is_file():
        path /= "reports.jsonl"
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if _is_markdown(file))
        if not files:
            raise InputError(f"{path}: the folder has no reports.jsonl and no .md files.")
        reports = list(map(_from_file, files))
    elif _is_markdown(path):
        reports = [_from_file(path)]
    else:
        reports = list(_from_table(_table(path), needs_ids))
    places: dict[tuple[str, int], str] = {}
    for report in reports:
        if len(report.markdown) > MAX_REPORT_CHARS:
            raise InputError(
                f"{report.place}: the report has {len(report.markdown):,} characters, and the"
                f" limit is {MAX_REPORT_CHARS:,}; leave out embedded images and source texts."
            )
        first = places.setdefault((report.id, report.repeat), report.place)
        if needs_ids and first != report.place:
            raise InputError(
                f"{report.place}: id {report.id!r}, repeat {report.repeat}, is also in {first};"
                " give each report of a question its own repeat."
            )
    return reports


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN_FILES and not path.name.startswith(".")


def _check_size(path: Path, limit: int) -> None:
    if path.is_file() and (size := path.stat().st_size) > limit:
        raise InputError(f"{path}: {size / 1e6:,.1f} MB, and the limit is {limit / 1e6:,.0f} MB.")


def _from_file(path: Path) -> GivenReport:
    _check_size(path, 4 * MAX_REPORT_CHARS)
    return GivenReport(path.stem, read_text(path), str(path))


def _table(path: Path) -> Table:
    _check_size(path, MAX_FILE_BYTES)
    optional = (*_IDS, *_QUESTIONS, *_SOURCES, "repeat")
    try:
        return read_table(path, ["markdown"], optional=optional, rename=_as_markdown)
    except InputError as error:
        if 'two columns are named "markdown"' in str(error):
            # Beside `markdown`, a column called `output` or `report` is something else.
            return read_table(path, ["markdown"], optional=optional)
        with suppress(InputError):
            table = read_table(path, ["question"], optional=(*optional, "response"))
            if "response" in table:
                return table
        raise


def _as_markdown(header: str) -> str:
    name = column_name(header)
    return "markdown" if name in _OTHER_NAMES else name


def _from_table(table: Table, needs_ids: bool) -> Iterator[GivenReport]:
    seen: Counter[str] = Counter()
    for row, cells in table.records():
        place = f"{table.name}, row {row}"
        for column in ("markdown", "repeat", *_IDS):
            if not isinstance(cells.get(column, ""), str):
                raise InputError(f"{place}: {column} holds several values; give it as text.")
        try:
            markdown, sources = _contents(cells)
        except ValueError as error:
            raise InputError(f"{place}: {error}.") from None
        given, question = from_text(_first(cells, _IDS)), _first(cells, _QUESTIONS)
        if needs_ids and not (given or question or sources):
            raise InputError(f"{place}: id is missing; give the id of the report's question.")
        name = given or (_id_of(question) if question and needs_ids else str(row))
        seen[name] += 1
        repeat = _REPEAT.fullmatch(_first(cells, ("repeat",)) or str(1 if given else seen[name]))
        if not repeat:
            raise InputError(f"{place}: repeat is {cells['repeat']!r:.60}; use a whole number.")
        yield GivenReport(
            name, markdown, place, int(repeat[1]), question, tuple(sources), bool(given)
        )


def _contents(cells: dict[str, Any]) -> tuple[str, list[CitedText]]:
    report = cells.get("markdown", cells.get("response"))
    if not isinstance(report, str):
        return read_sections(report)
    # The other names are GPT Researcher's. Elsewhere such a column may hold anything.
    return report, read_sources(cells.get("sources") or _first(cells, _SOURCES))


def _id_of(question: str) -> str:
    """The same in every file, so that two systems' reports pair in whatever order they stand."""
    return f"q-{digest(' '.join(encodable(question).split()))[:10]}"


def _first(cells: dict[str, Any], columns: tuple[str, ...]) -> str:
    texts = (cell.strip() for cell in map(cells.get, columns) if isinstance(cell, str))
    return next(filter(None, texts), "")
