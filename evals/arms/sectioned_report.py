"""A report given as sections with citations, as Ai2's ScholarQA and AstaBench write them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ValidationError

from evals.grading.sources import CitedText, read_sources
from research_system.errors import describe

# Stands where a sentence comes from the model's memory, and so cites nothing.
_MODEL_TAG = re.compile(r" ?</?Model\b[^<>]{0,200}>")
_NUMBERED = re.compile(r"\[?(\d{1,3})\]?")
_NUMBERS = re.compile(r"(?<!\\)\[(?=\d[\d, –-]{0,30}\])")
_MARKUP = re.compile(r"([\\`*_\[\]<>])")
_FENCE = ("```", "~~~")


class _Citation(BaseModel):
    id: str
    snippets: list[str] | None = None
    title: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def url(self) -> str:
        url = (self.metadata or {}).get("url")
        return url.strip() if isinstance(url, str) else ""

    @property
    def marker(self) -> str:
        return f"[{self.id}]" if self.id.isdecimal() else self.id


class _Section(BaseModel):
    title: str | None = None
    text: str
    citations: list[_Citation] | None = None
    table: "_Section | None" = None


class _Response(BaseModel):
    sections: list[_Section]


def read_sections(response: object) -> tuple[str, list[CitedText]]:
    """Turn `{sections: [{title, text, citations, table}]}` into Markdown and its cited texts.

    Raises `ValueError` with the key and the cause.
    """
    try:
        sections = _Response.model_validate(response).sections
    except ValidationError as error:
        raise ValueError(describe(error)) from None
    references = _References(sections)
    blocks = []
    for section in sections:
        if section.title and section.title.strip():
            blocks.append(f"## {' '.join(section.title.split())}")
        blocks.append(_paragraphs(references.marked(section)))
        if section.table:
            blocks.append(_without_legend(references.marked(section.table, is_table=True)))
    markdown = "\n\n".join(filter(None, [*blocks, *references.listed()]))
    return markdown, read_sources(references.sources)


class _References:
    """Numbers the works that a report cites. A report that has numbers keeps them."""

    def __init__(self, sections: list[_Section]) -> None:
        self.sources: list[dict[str, Any]] = []
        self._numbers: dict[tuple[str, str, bool], int] = {}
        self._entries: dict[int, str] = {}
        self._addresses: dict[int, str] = {}
        self._anywhere: dict[str, int] = {}
        parts = [(section, False) for section in sections]
        parts += [(section.table, True) for section in sections if section.table]
        cited = [(c, is_table) for part, is_table in parts for c in part.citations or ()]
        self._has_numbers = not cited or any(_NUMBERED.fullmatch(c.id) for c, _ in cited)
        # A number that the text cites and no citation has must not be given to another work.
        written = (n for part, _ in parts for n in re.findall(r"\[(\d{1,3})\]", part.text))
        self._written = set(map(int, written)) if self._has_numbers else set()
        for citation, is_table in cited:
            self._add(citation, is_table)

    def marked(self, section: _Section, *, is_table: bool = False) -> str:
        """A section's text with a numbered marker for each id."""
        text = _MODEL_TAG.sub("", section.text).strip()
        if not self._has_numbers:
            text = _NUMBERS.sub(r"\\[", text)  # An interval, or a marker copied from a paper.
        own = {c.marker: self._numbers[_work(c, is_table)] for c in section.citations or ()}
        numbers = self._anywhere | own
        if not (markers := sorted(filter(str.strip, numbers), key=len, reverse=True)):
            return text
        pattern = rf"(?<!\w(?=\w))(?:{'|'.join(map(re.escape, markers))})(?!(?<=\w)\w)"
        text = re.sub(pattern, lambda found: f"[{numbers[found[0]]}]", text)
        return re.sub(r"(\[\d+\])\(", r"\1 (", text)  # Or it would be a link.

    def listed(self) -> Iterator[str]:
        if self._entries:
            yield "## References"
            yield from (f"[{number}] {entry}" for number, entry in sorted(self._entries.items()))

    def _add(self, citation: _Citation, is_table: bool) -> None:
        if (number := self._numbers.get(work := _work(citation, is_table))) is None:
            number = self._numbers[work] = self._free_number(citation)
            address = citation.url or " ".join(citation.id.strip("()[] ").split())
            if not citation.url and (address.isdecimal() or not address):
                address = f"source {number}"
            if is_table or (not citation.url and address in self._addresses.values()):
                address += f"#{number}"
            self._addresses[number] = address
            title = _escaped(" ".join((citation.title or address).split()))
            self._entries[number] = f"[{title}](<{_escaped(address)}>)"
        self._anywhere.setdefault(citation.marker, number)
        url = self._addresses[number]
        self.sources.append({"url": url, "title": citation.title, "snippets": citation.snippets})

    def _free_number(self, citation: _Citation) -> int:
        if (own := _NUMBERED.fullmatch(citation.id)) and int(own[1]) not in self._entries:
            return int(own[1])
        return max([0, *self._entries, *self._written]) + 1


def _work(citation: _Citation, is_table: bool) -> tuple[str, str, bool]:
    """A table cites whole papers, in which the few snippets behind the prose would be lost."""
    return citation.id, citation.url or citation.title or "", is_table


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\1", text)


def _paragraphs(text: str) -> str:
    """End a paragraph at each line's end, except inside a table or a block of code."""
    lines, in_code = [], False
    for line, following in pairwise([*text.split("\n"), ""]):
        in_code ^= line.lstrip().startswith(_FENCE)
        is_table = line.count("|") > 1 and following.count("|") > 1
        is_table = is_table and line.lstrip().startswith("|") == following.lstrip().startswith("|")
        ends = line.strip() and following.strip() and not (in_code or is_table)
        lines += [line, ""] if ends else [line]
    return "\n".join(lines)


def _without_legend(table: str) -> str:
    """Drop a first row that explains the columns. Unlike every other row, it cites no paper."""
    rows = [re.sub(r" {2,}", " ", row) for row in table.split("\n")]
    cites = [bool(re.search(r"(?<!\\)\[\d+\]", row)) for row in rows[2:]]
    if len(cites) > 1 and not cites[0] and all(cites[1:]):
        del rows[2]
    return "\n".join(rows)
