"""Reference lists, and the entry that a cited label leads to."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise

from evals.reading.authors import starts_with_authors
from evals.reading.blocks import MarkdownBlock
from evals.reading.markers import FILE, SOURCE_WORD, URL, Citation, Line, join, without_marks
from evals.reading.sentences import MARK

_NUMBER = re.compile(
    rf"(?:{SOURCE_WORD} ?)?(?:[(（](\d{{1,3}})[)）]"
    rf"|(\d{{1,3}})(?:[.):](?!\d)|[、．：）]| [-–—] | (?={MARK})))"
)
_DEFINITION = re.compile(rf"{MARK} :")
_TITLE = re.compile(rf"{SOURCE_WORD}[:：] ?")
_URL = re.compile(URL)
_BRACKETED = re.compile(r"<([^<>]+)>$")
_FILE = re.compile(FILE)
_BEFORE_FILE = re.compile(r"[:：] |：| [-–—|] |[\"“”<>]|[),;，] | [(（]|（")
_SITE = re.compile(r"(?:^| )((?:www\.[\w.-]+|[\w.-]+\.[a-z]{2,12}(?=/))(?:/\S*)?)(?<![.,;)])\W?$")
_IDENTIFIERS = {
    "https://doi.org/": re.compile(
        r"(?<![\w./])(10\.\d{4,9}/(?:[^\s()\]]|\(\S{1,20}?\))+)(?<![.,;。])"
    ),
    "https://arxiv.org/abs/": re.compile(
        r"\b(?:arxiv(?: preprint| id)?[:：,]? ?|abs/)"
        r"((?:\d{4}\.\d{4,5}|[a-z.-]{2,16}/\d{7})(?:v\d+)?)",
        re.I,
    ),
    "https://pubmed.ncbi.nlm.nih.gov/": re.compile(r"\bPMID:? ?(\d{4,9})"),
}
_TAIL_CHARS = 500


@dataclass
class ReferenceEntry:
    labels: tuple[str, ...]
    block: int
    rank: int
    """Of the entries that share a label, only those of the highest rank count."""
    is_item: bool
    lines: list[Line] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return without_marks(join(self.lines).text).lstrip(":. ")[-_TAIL_CHARS:]

    @cached_property
    def head(self) -> str:
        """Its start, after any number: where the authors and the year are."""
        text = join(self.lines).plain
        number = _NUMBER.match(text)
        return text[number.end() if number else 0 :].lstrip(":. ")[:_TAIL_CHARS]

    @cached_property
    def url(self) -> str:
        """Its first link, or else its last bare address, because a title may hold one too."""
        cited = [citation for citation in join(self.lines).cited if citation.url]
        links = [citation.url for citation in cited if not citation.bare]
        bare = [citation.url for citation in cited] + _BRACKETED.findall(self.text)
        return links[0] if links else bare[-1] if bare else _address_in(self.text)


class References:
    """A report may have a list for each section, each numbered from 1."""

    def __init__(self) -> None:
        self.entries: list[ReferenceEntry] = []
        self._open = False

    @property
    def has_labels(self) -> bool:
        return any(entry.labels for entry in self.entries)

    def add(self, lines: Sequence[Line], at: int, block: MarkdownBlock, *, rank: int = 1) -> None:
        """Take some lines of a paragraph, item or row, which is the report's block number `at`."""
        is_first = True
        for part in (part for line in lines for part in _entries_in(line)):
            labels, explicit = _labels(part)
            if not labels and is_first and block.number:
                labels = (block.number,)
            last = self.entries[-1] if self.entries else None
            # A title that is broken over lines may go on with a number.
            is_broken = last and self._open and not is_first and (last.rank > rank or last.is_item)
            labels = () if is_broken and not explicit else labels
            # An address may stand on a line of its own, or in an item under its title.
            near = last and (last.block == at or (last.labels and last.block == at - 1))
            is_more = bool(last and near and (self._open or (last.labels and not is_first)))
            is_next = not (last and last.labels and self._open) and starts_with_authors(part.plain)
            if labels or is_next or not is_more:
                self.entries.append(ReferenceEntry(labels, at, rank + explicit, block.opens_item))
                self._open = True
            self.entries[-1].lines.append(part)
            self.entries[-1].block = at
            self._open, is_first = self._open and not _has_address(part), False

    def find(self, label: str, block: int) -> ReferenceEntry | None:
        """The next entry with this label after a block, or else the last one before it."""
        if not (entries := self._by_label.get(label)):
            return None
        after = bisect_left(entries, block, key=lambda entry: entry.block)
        return entries[min(after, len(entries) - 1)]

    @cached_property
    def _by_label(self) -> dict[str, list[ReferenceEntry]]:
        if not self.has_labels:
            listed = [
                entry for entry in self.entries if entry.rank and (entry.url or entry.is_item)
            ]
            return {str(number): [entry] for number, entry in enumerate(listed, 1)}
        found: dict[str, list[ReferenceEntry]] = {}
        for entry in self.entries:
            for label in entry.labels:
                rivals = found.setdefault(label, [])
                if rivals and entry.rank > rivals[0].rank:
                    rivals.clear()
                if not rivals or entry.rank == rivals[0].rank:
                    rivals.append(entry)
        return found


def starts_entry(line: Line) -> bool:
    """Whether a line opens with a label, as "[1] Title" does."""
    return line.text.startswith(MARK) and bool(line.citations[0][0].label)


def split_entries(lines: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The lines of a paragraph that are entries although no heading says so, and the others."""
    lines = [_without_title(line) for line in lines]
    wrapped = (join(pair) for pair in pairwise(lines) if not pair[1].plain)
    if not any(map(_is_entry, chain(lines, wrapped))):
        return [], lines
    entries: list[Line] = []
    prose: list[Line] = []
    is_open = False
    for line in lines:
        is_taken = is_open or starts_entry(line) or _is_entry(line)
        (entries if is_taken else prose).append(line)
        is_open = is_taken and not (_has_address(line) or _FILE.search(line.text))
    return entries, prose


def _without_title(line: Line) -> Line:
    """The entries of "Sources: [1] URL [2] URL"."""
    title = _TITLE.match(line.text)
    rest = Line(line.text[title.end() :], line.citations) if title else line
    return rest if title and _is_entry(rest) else line


def _is_entry(line: Line) -> bool:
    """A definition, or a label or authors and then an address."""
    if not starts_entry(line):
        is_last = line.text.rstrip(".").endswith(MARK) and bool(line.citations[-1][0].url)
        return is_last and not line.bold_start and starts_with_authors(line.plain, strict=True)
    if _DEFINITION.match(line.text) or any(c.url and not c.label for c in line.cited):
        return True
    return bool(_address_in(line.plain[-_TAIL_CHARS:], last=True))


def _has_address(line: Line) -> bool:
    return any(citation.url for citation in line.cited)


def _labels(part: Line) -> tuple[tuple[str, ...], bool]:
    """The labels that open an entry, and whether they are written as markers are."""
    if starts_entry(part):
        leading = part.citations[: len(part.text) - len(part.text.lstrip(MARK))]
        return tuple(c.label for group in leading for c in group if c.label), True
    found = _NUMBER.match(part.text)
    return ((str(int(found[1] or found[2])),) if found else ()), False


def _entries_in(line: Line) -> Iterator[Line]:
    """One line may hold several: "[1] URL | [2] URL"."""
    first, *rest = line.text.split(MARK)
    texts, groups = [first], list[tuple[Citation, ...]]()
    has_address = False
    for group, text in zip(line.citations, rest, strict=True):
        if group[0].label and has_address:
            yield Line("".join(texts), tuple(groups))
            texts, groups, has_address = [], [], False
        texts.append(MARK + text)
        groups.append(group)
        has_address = has_address or bool(group[0].url or _FILE.search(text))
    if groups or first.strip():
        yield Line("".join(texts), tuple(groups))


def _address_in(text: str, *, last: bool = False) -> str:
    """An address in code, with no scheme, from a DOI or the like, or of a file.

    With `last`, a file must end the text.
    """
    if urls := _URL.findall(text):
        return str(urls[-1])
    if (site := _SITE.search(text)) and not site[1].startswith("10."):
        return site[1]
    for resolver, pattern in _IDENTIFIERS.items():
        if identifier := pattern.search(text):
            return resolver + identifier[1]
    files = list(_FILE.finditer(text))
    if not files or (last and text[files[-1].end() :].strip(".)）>")):
        return ""
    name = _BEFORE_FILE.split(text[: files[-1].end()])[-1].strip(": ")
    word = name.rpartition(" ")[2]
    return word if "/" in word or "%" in word else name
