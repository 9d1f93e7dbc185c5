"""The claims of a report, what it leaves unanswered, and its references."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evals.reading import cues
from evals.reading.blocks import Block, Citation, Line, join, read_blocks, without_marks
from evals.reading.cues import Section
from evals.reading.sentences import MARK, split_sentences

_LEAD_IN_LEVEL = 7
_MAX_CONTEXT_CHARS = 300
_VALUE_HEADER = re.compile(r"(?:value|answer|finding|detail|result|figure|amount|claim)s?|", re.I)
_SOURCE_HEADER = re.compile(r"(?:source|reference|ref|citation|link|url)s?\.?", re.I)
_DATE_HEADER = re.compile(r"(?:source |page )?dated?|as of|published|updated", re.I)
_RANK_HEADER = re.compile(r"#|no\.?|rank", re.I)
_BRACKETED = re.compile(r"<([^<>]+)>$")
_ENDS_CITED = re.compile(rf"{MARK}[.!?。\"”) ]{{0,3}}$")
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
    references = reader.references or {str(n): url for n, url in enumerate(reader.listed, 1)}
    claims = []
    for claim, citations in reader.claims:
        urls = [citation.url or references.get(citation.label, "") for citation in citations]
        missing = [citation.label for citation, url in zip(citations, urls, strict=True) if not url]
        claims.append(replace(claim, urls=_unique(urls), missing_references=_unique(missing)))
    return Report(tuple(claims), tuple(reader.gaps))


class _Reader:
    def __init__(self, question: str) -> None:
        self.claims: list[tuple[Claim, list[Citation]]] = []
        self.gaps: list[Gap] = []
        self.references: dict[str, str] = {}
        self.listed: list[str] = []
        self._echoes = {_letters(text) for text in (question, *split_sentences(question))}
        self._headings: list[tuple[int, str, Section]] = []
        # The lead-in (depth 0) and the list items that the next block may stand under.
        self._parents: dict[int, tuple[Line, Section]] = {}
        self._block = 0
        self._before = ""

    def read(self, block: Block) -> None:
        self._block += 1
        if block.level:
            self._open(block.level, block.lines[0].plain)
        elif block.header:
            self._row(block)
        else:
            self._paragraph(block)

    @property
    def _section(self) -> Section:
        kinds = [kind for *_, kind in self._headings] + [kind for _, kind in self._parents.values()]
        return next((kind for kind in reversed(kinds) if kind is not Section.BODY), Section.BODY)

    @property
    def _context(self) -> tuple[str, ...]:
        titles = [title for _, title, _ in self._headings]
        titles += [line.plain for line, _ in self._parents.values()]
        return tuple(title[:_MAX_CONTEXT_CHARS] for title in titles)

    def _open(self, level: int, title: str) -> None:
        kind = Section.BODY if _letters(title) in self._echoes else cues.section_of(title)
        self._headings = [heading for heading in self._headings if heading[0] < level]
        self._headings.append((level, title, kind))
        self._parents, self._before = {}, ""

    def _paragraph(self, block: Block) -> None:
        self._parents = {depth: x for depth, x in self._parents.items() if depth < block.depth}
        lines = block.lines
        title = lines[0].plain
        titled = lines[0].bold and not title.endswith(".") and not lines[0].citations
        if not block.depth and (titled or cues.section_of(title) is Section.REFERENCES):
            # A bold line is a heading in all but name, unless it is the answer itself.
            is_statement = len(title.split()) > 4 or _FIGURE.search(title)
            if is_statement and not title.endswith(":"):
                self._prose(lines[0], block)
            self._open(_LEAD_IN_LEVEL, title)
            lines = lines[1:]
        if self._section is Section.REFERENCES:
            self._reference_entries(lines, block.number)
            return
        lines = [line for line in lines if not self._took_reference(line)]
        line = join(lines)
        text = line.plain
        is_note = block.quoted and not line.citations and (not self.claims or _NOTE.match(text))
        if not text or is_note:
            self._cite_last(line)
            return
        head, colon, rest = line.text.partition(":")
        kind = cues.section_of(head) if colon or block.depth else Section.BODY
        if kind is Section.REFERENCES and line.citations:
            self._cite_last(line)
        elif kind is Section.UNANSWERED and rest.strip():
            self.gaps.append(Gap(without_marks(rest), self._context))
        elif not _is_label(line, block):
            # "Label: value" lines that follow each other are separate statements.
            apart = len(lines) > 1 and all(": " in part.text for part in lines[1:])
            for part in lines if apart else [line]:
                self._prose(part, block)
        elif cues.NOT_FOUND.search(text):
            kind = Section.UNANSWERED
        if block.depth or text.endswith((":", "：")):
            lead = Line(split_sentences(text)[0 if block.depth else -1], line.citations)
            self._parents[block.depth] = (lead, kind)

    def _prose(self, line: Line, block: Block) -> None:
        if self._section is Section.UNANSWERED:
            self.gaps.append(Gap(line.plain, self._context))
            return
        groups = iter(line.citations)
        disputed = bool(cues.DISAGREEMENT.search(line.text))
        asked = ""
        for piece in _pieces(line.text, whole=block.depth > 0):
            citations = [c for _ in range(piece.count(MARK)) for c in next(groups)]
            text = without_marks(piece)
            self._add(text, citations or self._inherited(), under=asked, disputed=disputed)
            asked = text if text.endswith("?") else ""

    def _row(self, block: Block) -> None:
        if self._section is Section.REFERENCES:
            self._reference_entries([join(block.lines)], block.lines[0].plain.strip("."))
            return
        if self._section is Section.UNANSWERED:
            self.gaps.append(Gap(": ".join(cell.plain for cell in block.lines), self._context))
            return
        shared, source, date = self._inherited(), "", ""
        cells: list[tuple[Line, Line]] = []
        for head, cell in zip(block.header, block.lines, strict=False):
            is_source = _SOURCE_HEADER.fullmatch(head.plain)
            if (is_source and cell.citations) or not cell.plain:
                shared += _citations(cell)
            if is_source:
                source = cell.text
            elif _DATE_HEADER.fullmatch(head.plain) and any(
                _SOURCE_HEADER.fullmatch(other.plain) for other in block.header
            ):
                date = cell.plain
            elif cells or not _RANK_HEADER.fullmatch(head.plain):
                cells.append((head, cell))
        if not cells:
            return
        attributed = bool(source) and cues.is_attributed(f"according to {source} {date}")
        corner, name = cells[0] if len(cells) > 1 else (Line(""), Line(""))
        shared += _citations(name)
        for index, (head, cell) in list(enumerate(cells))[len(cells) > 1 :]:
            labels = [name.plain, head.plain]
            if _VALUE_HEADER.fullmatch(head.plain):
                labels = [other.plain for _, other in cells[: min(index, 3)]]
            labels = [label[:_MAX_CONTEXT_CHARS] for label in labels if label]
            text = ": ".join([*labels, cell.plain])
            if not cues.EMPTY_CELL.fullmatch(cell.plain):
                citations = _citations(cell) or shared + _citations(head)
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
        leads = [line for line, _ in self._parents.values() if line.text.endswith(":")]
        return _citations(leads[-1]) if leads else []

    def _cite_last(self, line: Line) -> None:
        """A line of nothing but citations covers the uncited claims of the block before it."""
        for claim, citations in reversed(self.claims):
            if claim.block != self._block - 1:
                break
            citations.extend([] if citations else _citations(line))

    def _took_reference(self, line: Line) -> bool:
        """Take "[1] Title: URL" for a reference, also where no heading says so."""
        citations = _citations(line)
        if not (line.text.startswith(MARK) and citations[0].label and citations[-1].url):
            return False
        self.references.setdefault(citations[0].label, citations[-1].url)
        return True

    def _reference_entries(self, lines: Sequence[Line], number: str) -> None:
        entries: list[tuple[str, list[Line]]] = [(number, [])]
        for line in lines:
            if line.text.startswith(MARK) and (label := line.citations[0][0].label):
                entries.append((label, []))
            entries[-1][1].append(line)
        for label, parts in entries:
            entry = join(parts)
            # The last address, because a title may hold one too.
            urls = [citation.url for citation in _citations(entry) if citation.url]
            url = ["", *urls, *_BRACKETED.findall(entry.text)][-1]
            if label and url:
                self.references.setdefault(label, url)
            elif parts and not label:
                self.listed.append(url)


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
    return (" ".join(piece) for piece in pieces)


def _is_label(line: Line, block: Block) -> bool:
    """Whether a line only introduces what follows."""
    text = line.plain
    if text.endswith((":", "：")):
        return not any(map(str.isdigit, text)) and len(split_sentences(text)) == 1
    is_name = len(text.split()) <= 3 and not any(map(str.isdigit, text)) and ":" not in text
    return block.depth == 1 and line.bold and is_name and not line.citations


def _citations(line: Line) -> list[Citation]:
    return [citation for group in line.citations for citation in group]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
