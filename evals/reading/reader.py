"""Walk a report's blocks, and collect its claims, its gaps and its references."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from evals.reading import cues
from evals.reading.authors import author_year_style
from evals.reading.blocks import MarkdownBlock, read_blocks
from evals.reading.cues import SectionKind
from evals.reading.markers import Citation, Line, join, without_marks
from evals.reading.numbered import plain_number_style
from evals.reading.paragraphs import is_name, letters, read_sentences, statements
from evals.reading.references import References, split_entries, starts_entry
from evals.reading.report import Gap, ReadClaim, ReadReport
from evals.reading.rows import MAX_CONTEXT_CHARS, MAX_SHARED, read_cells
from evals.reading.sentences import count_words, split_sentences

_LEAD_IN_LEVEL = 7
_MAX_NAME_WORDS = 6
_COLONS = (":", "：")
_LISTS = (SectionKind.REFERENCES, SectionKind.READING)
_FIGURE = re.compile(r" \W?\d")
_NOTE = re.compile(r"note\b|confidence: (?:high|medium|low)\b", re.I)


def read_report(markdown: str, *, question: str = "") -> ReadReport:
    """Read any Markdown. Sentences that only echo `question` are no claims.

    >>> read_report("Tea is hot [1].\\n\\n[1] Tea: https://tea.example").claims[0].urls
    ('https://tea.example',)
    """
    blocks = _blocks_of(markdown)
    reader = _Reader(question, blocks)
    # Whether "(Doe, 2020)" or "(1)" cites is known only when the reference list has been read.
    if cite := reader.unmarked_style():
        cited = [
            b if at in reader.listing else b.with_lines(cite) for at, b in enumerate(blocks, 1)
        ]
        reader = _Reader(question, cited)
    return ReadReport(tuple(reader.resolved()), tuple(reader.gaps), question)


@lru_cache(maxsize=16)
def _blocks_of(markdown: str) -> tuple[MarkdownBlock, ...]:
    """Parse a report once, though each scorer reads it."""
    return tuple(read_blocks(markdown))


class _Heading(NamedTuple):
    level: int
    title: str
    section: SectionKind
    cited: tuple[Citation, ...]


class _Found(NamedTuple):
    """A claim whose citations are not yet looked up."""

    claim: ReadClaim
    citations: list[Citation]
    fallback: tuple[Citation, ...] = ()
    """Those of its heading, which count if it gets no others."""


class _Parent(NamedTuple):
    """A lead-in or a list item that the next block may stand under."""

    title: str
    section: SectionKind
    cited: tuple[Citation, ...]


class _Reader:
    def __init__(self, question: str, blocks: Sequence[MarkdownBlock]) -> None:
        self.claims: list[_Found] = []
        self.gaps: list[Gap] = []
        self.listing: set[int] = set()
        """The numbers of the blocks that are wholly part of a reference list."""
        self._blocks = blocks
        self._references = References()
        self._numbered: list[tuple[int, MarkdownBlock]] = []
        self._echoes = {letters(text) for text in (question, *split_sentences(question))}
        self._headings: list[_Heading] = []
        # Both by depth of list, where 0 is none.
        self._parents: dict[int, _Parent] = {}
        self._starts: dict[int, int] = {}
        self._last = MarkdownBlock([])
        self._block = 0
        self._before = ""
        for block in blocks:
            self._read(block)

    def _read(self, block: MarkdownBlock) -> None:
        self._block += 1
        if block.code:
            self.listing.add(self._block)
            if self._section is SectionKind.REFERENCES:
                self._references.add(block.lines, self._block, block, rank=2)
        elif block.level:
            self._begin(block)
            self._open(block.level, block.lines[0])
        elif block.header:
            self._begin(block)
            self._row(block)
        else:
            self._paragraph(block)
        self._last = block

    @property
    def _section(self) -> SectionKind:
        kinds = [x.section for x in self._headings] + [x.section for x in self._parents.values()]
        return next(
            (kind for kind in reversed(kinds) if kind is not SectionKind.BODY), SectionKind.BODY
        )

    @property
    def _context(self) -> tuple[str, ...]:
        titles = [heading.title for heading in self._headings]
        return (*titles, *(parent.title for parent in self._parents.values()))

    def _open(self, level: int, line: Line) -> None:
        title = line.plain
        kind = SectionKind.BODY if letters(title) in self._echoes else cues.section_of(title)
        self._headings = [heading for heading in self._headings if heading.level < level]
        # An address that is written out in a heading is its topic.
        cited = tuple(citation for citation in line.cited if not citation.bare)[:MAX_SHARED]
        self._headings.append(_Heading(level, title[:MAX_CONTEXT_CHARS], kind, cited))
        self._parents, self._before = {}, ""

    def _paragraph(self, block: MarkdownBlock) -> None:
        self._parents = {depth: x for depth, x in self._parents.items() if depth < block.depth}
        lines = self._without_entries(self._below_title(block), block)
        credit = lines[-1] if lines and _is_credit(lines[-1]) else None
        if body := lines[:-1] if credit else lines:
            self._begin(block)
            self._body(body, block)
        if credit:
            is_own_item = block.opens_item and not body
            self._credit(credit, block.depth + bool(block.depth and not is_own_item))

    def _below_title(self, block: MarkdownBlock) -> Sequence[Line]:
        """A bold line is a heading in all but name, unless it is the answer itself."""
        first, *rest = block.lines
        title = first.plain
        titled = first.bold and not title.endswith((".", "。"))
        titled = titled and (not first.citations or (is_name(title) and not _is_credit(first)))
        names_list = cues.section_of(title) in _LISTS and not first.citations
        if block.depth or not (titled or names_list):
            return block.lines
        self._begin(block)
        if (count_words(title) > 4 or _FIGURE.search(title)) and not title.endswith(_COLONS):
            self._prose(first)
        self._open(_LEAD_IN_LEVEL, first)
        return rest

    def _body(self, lines: Sequence[Line], block: MarkdownBlock) -> None:
        line = join(lines)
        text = line.plain
        is_note = block.quoted and not line.citations and (not self.claims or _NOTE.match(text))
        if not text or is_note:
            return
        head, rest = _label_and_rest(line)
        kind = cues.section_of(head) if rest is not None or block.depth else SectionKind.BODY
        if kind is SectionKind.UNANSWERED and rest and rest.strip():
            self.gaps.append(Gap(without_marks(rest), self._context))
        elif not _is_label(line, block):
            for part in statements(lines):
                self._prose(part)
        elif cues.NOT_FOUND.search(text):
            kind = SectionKind.UNANSWERED
        if block.depth or text.endswith(_COLONS):
            lead = split_sentences(text)[0 if block.depth else -1]
            cited = line.cited[:MAX_SHARED] if lead.endswith(_COLONS) else ()
            self._parents[block.depth] = _Parent(lead[:MAX_CONTEXT_CHARS], kind, cited)

    def _prose(self, line: Line) -> None:
        is_gap = self._section is SectionKind.UNANSWERED
        if is_gap:
            self.gaps.append(Gap(line.plain, self._context))
        is_open_field = is_gap and any(map(cues.OPEN_FIELD.search, self._context[-2:]))
        for sentence in read_sentences(line):
            text, citations = sentence.text, list(sentence.citations)
            if text.endswith(_COLONS) and is_name(text) and not citations:
                continue  # "For instance:"
            # What the field has left open is a finding, where a source says so.
            is_finding = is_open_field and citations and not cues.is_gap(text)
            under = (label[:MAX_CONTEXT_CHARS] for label in sentence.under)
            claim = ReadClaim(
                text,
                context=(*self._context, *under),
                block=self._block,
                unverified=sentence.unverified or (is_gap and not is_finding),
                attributed=sentence.attributed,
                disputed=sentence.disputed,
                kind=sentence.kind,
                formula=sentence.formula,
            )
            if not is_gap:
                self._add(claim, citations, [text])
            elif citations and letters(text):
                # Even where it answers nothing, what it cites is put to the judge.
                self.claims.append(_Found(claim, citations))

    def _row(self, block: MarkdownBlock) -> None:
        first, *others = block.lines
        if self._section in _LISTS and (starts_entry(first) or not _has_markers(join(others))):
            number = first.plain.strip(".")
            row = replace(block, number=number if number.isdecimal() else "")
            self._references.add([join(block.lines)], self._block, row, rank=2)
            self.listing.add(self._block)
            return
        if self._section is SectionKind.UNANSWERED:
            self.gaps.append(Gap(": ".join(cell.plain for cell in block.lines), self._context))
            return
        # With no blank line above it, a table's credit is parsed as its last row.
        if _is_credit(first) and not any(cell.text for cell in others):
            self._credit(first, 0)
            return
        for cell in read_cells(block, self._inherited()):
            if cell.is_empty:
                self.gaps.append(Gap(cell.text, self._context))
                continue
            claim = ReadClaim(
                **cues.read_marks(cell.text)._asdict(),
                context=(*self._context, *filter(None, [cell.under])),
                block=self._block,
                attributed=cell.attributed,
            )
            self._add(claim, list(cell.citations), split_sentences(claim.text))

    def _add(self, claim: ReadClaim, citations: list[Citation], sentences: Sequence[str]) -> None:
        """Note the gaps in a claim's sentences, and keep it if it asserts or cites something."""
        asserts = False
        for sentence in sentences:
            if letters(sentence) in self._echoes or sentence.endswith(("?", "？")):
                continue
            rest, gaps = cues.split_gaps(sentence)
            before = self._before if cues.only_gaps(sentence) else rest
            self.gaps += [Gap(gap, claim.context, before[:MAX_CONTEXT_CHARS]) for gap in gaps]
            asserts, self._before = asserts or bool(rest), rest or sentence
        if not letters(claim.text) or not (asserts or citations):
            return
        lead = self._context[-1] if self._parents else ""
        section = self._section
        claim = replace(
            claim,
            unverified=claim.unverified or section is SectionKind.UNVERIFIED,
            attributed=claim.attributed or any(map(cues.is_attributed, (claim.text, lead))),
            disputed=claim.disputed
            or section is SectionKind.CONFLICT
            or bool(cues.DISAGREEMENT.search(lead)),
        )
        if citations or cues.only_gaps(claim.text):
            self.claims.append(_Found(claim, citations))
        else:
            above = next((x.cited for x in reversed(self._headings) if x.cited), ())
            self.claims.append(_Found(claim, self._inherited(), above))

    def _inherited(self) -> list[Citation]:
        """The citations of a lead-in such as "The fees are [1]:" cover the items under it."""
        leads = [parent.cited for parent in self._parents.values() if parent.cited]
        return list(leads[-1]) if leads else []

    def _begin(self, block: MarkdownBlock) -> None:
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
        for _, citations, _ in self.claims[self._starts.get(depth, now) :]:
            citations.extend(() if citations else line.cited[:MAX_SHARED])
        self._starts |= {deeper: now for deeper in self._starts if deeper >= depth}

    def _without_entries(self, lines: Sequence[Line], block: MarkdownBlock) -> Sequence[Line]:
        """Hand over the lines that belong to a reference list, and return the others."""
        if self._section in _LISTS:
            # "Data sources" may as well head a part of the body, which cites like any other.
            if not any(map(starts_entry, lines)) and _has_markers(join(lines)):
                return lines
            rank = 2 if self._section is SectionKind.REFERENCES else 0
            self._references.add(lines, self._block, block, rank=rank)
            self.listing.add(self._block)
            return []
        entries, prose = split_entries(lines)
        self._references.add(entries, self._block, block)
        if entries and not prose:
            self.listing.add(self._block)
        if block.number and block.depth == 1:
            self._numbered = [] if block.number == "1" else self._numbered
            self._numbered.append((self._block, block))
        return prose

    def _untitled_list(self) -> list[tuple[int, MarkdownBlock]]:
        """Where markers have no list, it is a last numbered list of addresses, however headed."""
        items = [join(block.lines) for _, block in self._numbered]
        addresses = sum(any(citation.url for citation in item.cited) for item in items)
        is_list = 2 * addresses > len(items) and not any(map(_has_markers, items))
        return self._numbered if is_list and not self._references.has_labels else []

    def unmarked_style(self) -> Callable[[Line], Line] | None:
        """What marks a line's citations, if the report cites by author or with plain numbers."""
        entries, untitled = self._references.entries, self._untitled_list()
        listed = self.listing | {at for at, _ in untitled}
        body = [
            line for at, b in enumerate(self._blocks, 1) if at not in listed for line in b.lines
        ]
        works = [(entry.head, entry.url, entry.text) for entry in entries]
        labels = {label for entry in entries for label in entry.labels}
        labels |= {block.number for _, block in untitled}
        return plain_number_style(body, labels) or author_year_style(body, works)

    def resolved(self) -> Iterator[ReadClaim]:
        found = [(x.claim, x.citations or x.fallback) for x in self.claims]
        if any(not citation.url for _, citations in found for citation in citations):
            untitled = dict(self._untitled_list())
            for at, block in untitled.items():
                self._references.add(block.lines, at, block)
            found = [pair for pair in found if pair[0].block not in untitled]
        # A number may be linked where it is first cited, and stand alone after that.
        linked = {c.label: c.url for _, cited in found for c in cited if c.label and c.url}
        for claim, citations in found:
            urls, missing = [], {}
            for citation in [c for c in citations if not c.mention] or citations:
                entry = None if citation.url else self._references.find(citation.label, claim.block)
                url = entry.url if entry else citation.url or linked.get(citation.label)
                if url:
                    urls.append(url)
                else:
                    missing[citation.label] = entry.text if entry else citation.entry
            yield replace(
                claim,
                urls=tuple(dict.fromkeys(urls)),
                missing_references=tuple(missing),
                missing_entries=tuple(missing.values()),
            )


def _is_label(line: Line, block: MarkdownBlock) -> bool:
    """Whether a line only introduces what follows."""
    text = line.plain
    if text.endswith(_COLONS):
        return not any(map(str.isdigit, text)) and len(split_sentences(text)) == 1
    is_short = count_words(text) <= 3 and not any(c.isdigit() or c in _COLONS for c in text)
    return block.depth == 1 and line.bold and is_short and not line.citations


def _label_and_rest(line: Line) -> tuple[str, str | None]:
    head, *rest = re.split("[:：]", line.text, maxsplit=1)
    return head, rest[0] if rest else None


def _is_credit(line: Line) -> bool:
    """Whether a line says only where something came from: "[1][2]", "Source: Eurostat [1]"."""
    if not (line.citations and letters(line.plain)):
        return bool(line.citations)
    head, rest = _label_and_rest(line)
    is_short = count_words(without_marks(rest or "")) <= _MAX_NAME_WORDS * len(line.citations)
    return is_short and cues.section_of(without_marks(head)) in _LISTS


def _has_markers(line: Line) -> bool:
    """Whether a line cites by label, with no address of its own as an entry has."""
    return bool(line.cited) and not any(citation.url for citation in line.cited)
