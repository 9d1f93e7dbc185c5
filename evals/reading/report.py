"""The claims of a report, what it leaves unanswered, and its references."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from evals.reading import cues
from evals.reading.blocks import Block, read_blocks
from evals.reading.cues import Section
from evals.reading.markers import FILE, Citation, Line, join, without_marks
from evals.reading.references import References, split_entries, starts_entry
from evals.reading.sentences import MARK, count_words, split_sentences

_LEAD_IN_LEVEL = 7
_MAX_CONTEXT_CHARS = 300
_MAX_SHARED = 60
"""The most citations that one lead-in, row or credit gives to other claims."""
_MAX_NAME_WORDS = 6
_COLONS = (":", "：")
_LISTS = (Section.REFERENCES, Section.READING)
_VALUE_HEADER = re.compile(r"(?:value|answer|finding|detail|result|figure|amount|claim)s?|", re.I)
_SOURCE_HEADER = re.compile(
    r"(?:data )?(?:source|reference|ref|citation|link|url)(?:s|\(s\))?\.?"
    r"|(?:数据|资料|信息|参考)?来源|出处|引用|参考(?:文献|资料)?|链接",
    re.I,
)
_DATE_HEADER = re.compile(r"(?:source |page )?dated?|as of|published|updated", re.I)
_RANK_HEADER = re.compile(r"#|no\.?|rank|序号|排名", re.I)
_FILE_NAME = re.compile(rf"[^,;]{{1,200}}{FILE}")
_ENDS_CITED = re.compile(rf"{MARK}[.!?。！？।\"”)） ]{{0,3}}$")
_SPACE_AFTER_STOP = re.compile("(?<=[。！？]) ")
_FIGURE = re.compile(r" \W?\d")
_NOTE = re.compile(r"note\b", re.I)


@dataclass(frozen=True)
class Claim:
    """A sentence of a paragraph, a list item or a table cell."""

    text: str
    """Plain text without citations. A cell reads "row: column: value"."""
    urls: tuple[str, ...] = ()
    missing_references: tuple[str, ...] = ()
    """Cited numbers for which the reference list has no address."""
    missing_entries: tuple[str, ...] = ()
    """What the list says for each of those; empty where it has no entry."""
    context: tuple[str, ...] = ()
    """The headings, lead-ins and list items that it stands under, outermost first."""
    block: int = 0
    """Claims of one paragraph, list item or table row share this."""
    unverified: bool = False
    attributed: bool = False
    """Put in the mouth of a source, with a date."""
    disputed: bool = False
    """Shown where the report says that sources disagree."""

    @property
    def cited(self) -> bool:
        return bool(self.urls or self.missing_references)


@dataclass(frozen=True)
class Gap:
    """Something that the report says it could not answer."""

    text: str
    context: tuple[str, ...] = ()
    before: str = ""
    """The text just before it, which a pronoun may point to."""


@dataclass(frozen=True)
class Report:
    claims: tuple[Claim, ...] = ()
    gaps: tuple[Gap, ...] = ()

    @property
    def asserted(self) -> tuple[Claim, ...]:
        return tuple(claim for claim in self.claims if not claim.unverified)


def read_report(markdown: str, *, question: str = "") -> Report:
    """Read any Markdown. Sentences that only echo `question` are no claims.

    >>> read_report("Tea is hot [1].\\n\\n[1] Tea: https://tea.example").claims[0].urls
    ('https://tea.example',)
    """
    reader = _Reader(question)
    for block in read_blocks(markdown):
        reader.read(block)
    return Report(tuple(reader.resolved()), tuple(reader.gaps))


class _Parent(NamedTuple):
    """A lead-in or a list item that the next block may stand under."""

    title: str
    section: Section
    cited: tuple[Citation, ...]


class _Reader:
    def __init__(self, question: str) -> None:
        self.claims: list[tuple[Claim, list[Citation]]] = []
        self.gaps: list[Gap] = []
        self._references = References()
        self._numbered: list[tuple[int, Block]] = []
        self._echoes = {_letters(text) for text in (question, *split_sentences(question))}
        self._headings: list[tuple[int, str, Section]] = []
        # Both by depth of list, where 0 is none.
        self._parents: dict[int, _Parent] = {}
        self._starts: dict[int, int] = {}
        self._last = Block([])
        self._block = 0
        self._before = ""

    def read(self, block: Block) -> None:
        self._block += 1
        if block.code:
            if self._section is Section.REFERENCES:
                self._references.add(block.lines, self._block, block, rank=2)
        elif block.level:
            self._begin(block)
            self._open(block.level, block.lines[0].plain)
        elif block.header:
            self._begin(block)
            self._row(block)
        else:
            self._paragraph(block)
        self._last = block

    @property
    def _section(self) -> Section:
        kinds = [kind for *_, kind in self._headings] + [x.section for x in self._parents.values()]
        return next((kind for kind in reversed(kinds) if kind is not Section.BODY), Section.BODY)

    @property
    def _context(self) -> tuple[str, ...]:
        titles = [title for _, title, _ in self._headings]
        return (*titles, *(parent.title for parent in self._parents.values()))

    def _open(self, level: int, title: str) -> None:
        kind = Section.BODY if _letters(title) in self._echoes else cues.section_of(title)
        self._headings = [heading for heading in self._headings if heading[0] < level]
        self._headings.append((level, title[:_MAX_CONTEXT_CHARS], kind))
        self._parents, self._before = {}, ""

    def _paragraph(self, block: Block) -> None:
        self._parents = {depth: x for depth, x in self._parents.items() if depth < block.depth}
        lines = self._without_entries(self._below_title(block), block)
        credit = lines[-1] if lines and _is_credit(lines[-1]) else None
        if body := lines[:-1] if credit else lines:
            self._begin(block)
            self._body(body, block)
        if credit:
            is_own_item = block.opens_item and not body
            self._credit(credit, block.depth + bool(block.depth and not is_own_item))

    def _below_title(self, block: Block) -> Sequence[Line]:
        """A bold line is a heading in all but name, unless it is the answer itself."""
        first, *rest = block.lines
        title = first.plain
        titled = first.bold and not title.endswith((".", "。")) and not first.citations
        names_list = cues.section_of(title) in _LISTS and not first.citations
        if block.depth or not (titled or names_list):
            return block.lines
        self._begin(block)
        if (count_words(title) > 4 or _FIGURE.search(title)) and not title.endswith(_COLONS):
            self._prose(first, block)
        self._open(_LEAD_IN_LEVEL, title)
        return rest

    def _body(self, lines: Sequence[Line], block: Block) -> None:
        line = join(lines)
        text = line.plain
        is_note = block.quoted and not line.citations and (not self.claims or _NOTE.match(text))
        if not text or is_note:
            return
        head, rest = _label_and_rest(line)
        kind = cues.section_of(head) if rest is not None or block.depth else Section.BODY
        if kind is Section.UNANSWERED and rest and rest.strip():
            self.gaps.append(Gap(without_marks(rest), self._context))
        elif not _is_label(line, block):
            for part in _statements(lines):
                self._prose(part, block)
        elif cues.NOT_FOUND.search(text):
            kind = Section.UNANSWERED
        if block.depth or text.endswith(_COLONS):
            lead = split_sentences(text)[0 if block.depth else -1]
            cited = line.cited[:_MAX_SHARED] if lead.endswith(_COLONS) else ()
            self._parents[block.depth] = _Parent(lead[:_MAX_CONTEXT_CHARS], kind, cited)

    def _prose(self, line: Line, block: Block) -> None:
        is_gap = self._section is Section.UNANSWERED
        if is_gap:
            self.gaps.append(Gap(line.plain, self._context))
        groups = iter(line.citations)
        disputed = bool(cues.DISAGREEMENT.search(line.text))
        asked = ""
        for piece in _pieces(line.text, whole=block.depth > 0):
            citations = [c for _ in range(piece.count(MARK)) for c in next(groups)]
            text = without_marks(piece)
            if not is_gap:
                self._add(text, citations or self._inherited(), under=asked, disputed=disputed)
            elif citations and _letters(text):
                # It answers nothing, but what it cites is still put to the judge.
                claim = Claim(text, context=self._context, block=self._block, unverified=True)
                self.claims.append((claim, citations))
            asked = text if text.endswith(("?", "？")) else ""

    def _row(self, block: Block) -> None:
        first, *others = block.lines
        if self._section in _LISTS and (starts_entry(first) or not _has_markers(join(others))):
            number = first.plain.strip(".")
            row = replace(block, number=number if number.isdecimal() else "")
            self._references.add([join(block.lines)], self._block, row, rank=2)
            return
        if self._section is Section.UNANSWERED:
            self.gaps.append(Gap(": ".join(cell.plain for cell in block.lines), self._context))
            return
        # With no blank line above it, a table's credit is parsed as its last row.
        if _is_credit(first) and not any(cell.text for cell in others):
            self._credit(first, 0)
            return
        shared, source, date = self._inherited(), "", ""
        cells: list[tuple[Line, Line]] = []
        is_sources = [_SOURCE_HEADER.fullmatch(head.plain) for head in block.header]
        has_source = any(is_sources)
        for head, cell, is_source in zip(block.header, block.lines, is_sources, strict=False):
            if is_source and not cell.cited and _FILE_NAME.fullmatch(cell.plain):
                shared.append(Citation(url=cell.plain))
            if is_source or not cell.plain:
                shared += cell.cited
            if is_source:
                source = cell.text
            elif has_source and _DATE_HEADER.fullmatch(head.plain):
                date = cell.plain
            elif cells or not _RANK_HEADER.fullmatch(head.plain):
                cells.append((head, cell))
        if not cells:
            return
        attributed = bool(source) and cues.is_attributed(f"according to {source} {date}")
        corner, name = cells[0] if len(cells) > 1 else (Line(""), Line(""))
        shared = [*shared, *name.cited][:_MAX_SHARED]
        for index, (head, cell) in list(enumerate(cells))[len(cells) > 1 :]:
            labels = [name.plain, head.plain]
            if _VALUE_HEADER.fullmatch(head.plain):
                labels = [other.plain for _, other in cells[: min(index, 3)]]
            labels = [label[:_MAX_CONTEXT_CHARS] for label in labels if label]
            text = ": ".join([*labels, cell.plain])
            if not cues.EMPTY_CELL.fullmatch(cell.plain):
                citations = [*(cell.cited or (*shared, *head.cited[:_MAX_SHARED]))]
                self._add(text, citations, under=corner.plain, attributed=attributed)
            elif cell.plain:
                self.gaps.append(Gap(": ".join(labels), self._context))

    def _add(
        self,
        text: str,
        citations: list[Citation],
        *,
        under: str = "",
        attributed: bool = False,
        disputed: bool = False,
    ) -> None:
        text, marked = cues.UNVERIFIED.subn("", text)
        text = " ".join(text.split())
        context = (*self._context, under[:_MAX_CONTEXT_CHARS]) if under else self._context
        asserts = False
        for sentence in split_sentences(text):
            if _letters(sentence) in self._echoes or sentence.endswith(("?", "？")):
                continue
            rest, gaps = cues.split_gaps(sentence)
            before = (rest or self._before)[:_MAX_CONTEXT_CHARS]
            self.gaps += [Gap(gap, context, before) for gap in gaps]
            asserts, self._before = asserts or bool(rest), rest or sentence
        if not _letters(text) or not (asserts or citations):
            return
        lead = context[-1] if self._parents else ""
        claim = Claim(
            text,
            context=context,
            block=self._block,
            unverified=bool(marked) or self._section is Section.UNVERIFIED,
            attributed=attributed or cues.is_attributed(text) or cues.is_attributed(lead),
            disputed=disputed
            or self._section is Section.CONFLICT
            or bool(cues.DISAGREEMENT.search(lead)),
        )
        self.claims.append((claim, citations))

    def _inherited(self) -> list[Citation]:
        """The citations of a lead-in such as "The fees are [1]:" cover the items under it."""
        leads = [parent.cited for parent in self._parents.values() if parent.cited]
        return list(leads[-1]) if leads else []

    def _begin(self, block: Block) -> None:
        """Note where the paragraph, table, list or item starts that a credit would cover."""
        last, now = self._last, len(self.claims)
        if not (block.depth and last.depth) and not (block.header and block.header is last.header):
            self._starts = {0: now, 1: now}
        if block.opens_item:
            self._starts = {depth: at for depth, at in self._starts.items() if depth <= block.depth}
            self._starts[block.depth + 1] = now

    def _credit(self, line: Line, depth: int) -> None:
        """A line such as "Source: [1]" covers the uncited claims of what stands above it."""
        now = len(self.claims)
        for _, citations in self.claims[self._starts.get(depth, now) :]:
            citations.extend(() if citations else line.cited[:_MAX_SHARED])
        self._starts |= {deeper: now for deeper in self._starts if deeper >= depth}

    def _without_entries(self, lines: Sequence[Line], block: Block) -> Sequence[Line]:
        """Hand over the lines that belong to a reference list, and return the others."""
        if self._section in _LISTS:
            # "Data sources" may as well head a part of the body, which cites like any other.
            if not any(map(starts_entry, lines)) and _has_markers(join(lines)):
                return lines
            rank = 2 if self._section is Section.REFERENCES else 0
            self._references.add(lines, self._block, block, rank=rank)
            return []
        entries, prose = split_entries(lines)
        self._references.add(entries, self._block, block)
        if block.number and block.depth == 1:
            self._numbered = [] if block.number == "1" else self._numbered
            self._numbered.append((self._block, block))
        return prose

    def _take_untitled_list(self) -> None:
        """Where markers have no list, it is a last numbered list of addresses, however headed."""
        items = [join(block.lines) for _, block in self._numbered]
        addresses = sum(any(citation.url for citation in item.cited) for item in items)
        is_needed = any(not c.url for _, citations in self.claims for c in citations)
        if is_needed and 2 * addresses > len(items) and not any(map(_has_markers, items)):
            for at, block in self._numbered:
                self._references.add(block.lines, at, block)
            taken = {at for at, _ in self._numbered}
            self.claims = [pair for pair in self.claims if pair[0].block not in taken]

    def resolved(self) -> Iterator[Claim]:
        if not self._references.has_labels:
            self._take_untitled_list()
        # A number may be linked where it is first cited, and stand alone after that.
        linked = {c.label: c.url for _, cited in self.claims for c in cited if c.label and c.url}
        for claim, citations in self.claims:
            urls, missing = [], {}
            for citation in citations:
                entry = None if citation.url else self._references.find(citation.label, claim.block)
                url = entry.url if entry else citation.url or linked.get(citation.label)
                if url:
                    urls.append(url)
                else:
                    missing[citation.label] = entry.text if entry else ""
            yield replace(
                claim,
                urls=tuple(dict.fromkeys(urls)),
                missing_references=tuple(missing),
                missing_entries=tuple(missing.values()),
            )


def _pieces(text: str, *, whole: bool) -> Iterator[str]:
    """The sentences of a paragraph; of a list item, each run of them that a citation closes."""
    pieces: list[list[str]] = []
    closed = True
    for sentence in split_sentences(text):
        mark = cues.UNVERIFIED.match(sentence)
        if pieces and mark and not mark[0].endswith(":"):
            pieces[-1].append(mark[0])
            sentence = sentence[mark.end() :]
        if pieces and not (closed and _letters(sentence)):
            pieces[-1].append(sentence)
        else:
            pieces.append([sentence])
        closed = not whole or bool(_ENDS_CITED.search(sentence[-5:]))
    return (_SPACE_AFTER_STOP.sub("", " ".join(piece)) for piece in pieces)


def _statements(lines: Sequence[Line]) -> Iterator[Line]:
    """Lines are one text, except "Label: value" lines, and where a citation ends a statement."""
    are_labelled = all(": " in line.text or "：" in line.text for line in lines[1:])
    start = 0
    for at, (line, following) in enumerate(pairwise(lines), 1):
        opening = following.text[:1]
        is_new = opening.isalpha() and not opening.islower() and following.citations
        if are_labelled or (line.text.endswith(MARK) and is_new):
            yield join(lines[start:at])
            start = at
    yield join(lines[start:])


def _is_label(line: Line, block: Block) -> bool:
    """Whether a line only introduces what follows."""
    text = line.plain
    if text.endswith(_COLONS):
        return not any(map(str.isdigit, text)) and len(split_sentences(text)) == 1
    is_name = count_words(text) <= 3 and not any(c.isdigit() or c in _COLONS for c in text)
    return block.depth == 1 and line.bold and is_name and not line.citations


def _label_and_rest(line: Line) -> tuple[str, str | None]:
    head, *rest = re.split("[:：]", line.text, maxsplit=1)
    return head, rest[0] if rest else None


def _is_credit(line: Line) -> bool:
    """Whether a line says only where something came from: "[1][2]", "Source: Eurostat [1]"."""
    if not (line.citations and _letters(line.plain)):
        return bool(line.citations)
    head, rest = _label_and_rest(line)
    is_short = count_words(without_marks(rest or "")) <= _MAX_NAME_WORDS * len(line.citations)
    return is_short and cues.section_of(without_marks(head)) in _LISTS


def _has_markers(line: Line) -> bool:
    """Whether a line cites by label, with no address of its own as an entry has."""
    return bool(line.cited) and not any(citation.url for citation in line.cited)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
