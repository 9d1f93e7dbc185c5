"""Evidence and reports as sentences, each with what a reader needs to understand it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from evals.judges.judge import CoverageItem
from evals.judges.values import Value, find_values, plain_figures
from evals.judges.words import content_words
from evals.reading import ReadClaim
from evals.reading.cues import NOT_FOUND
from evals.reading.pages import cells_as_text, read_lines
from evals.reading.sentences import split_sentences
from research_system.text import normalise

_MAX_WORDS = 90
_OVERLAP_WORDS = 25
_HEADING_CHARS = 120
_STRUCK = re.compile(r"~~[^~\n]+~~ ?|<(s|del|strike)>[^<]*</\1> ?")
_EMPHASIS = re.compile(r"\*\*|`|(?<!\w)__|__(?!\w)|(?<![\w*])\*(?=\w)|(?<=[\w:.])\*(?![\w*])")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,2000}\)")
_IDLE = re.compile(r"[.。](?!\d)|(?<!\d) | (?!\d)")
# Under such a heading or lead-in, a sentence may be shown as wrong.
_DENIES = re.compile(
    r"\b(?:false|myths?|wrong|incorrect|untrue|misconceptions?|rumou?rs?|outdated|not|no longer)\b",
    re.I,
)
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) +")


@dataclass(frozen=True, eq=False)
class Sentence:
    """A sentence, or a table cell that reads "row: column: value"."""

    text: str
    headings: tuple[str, ...]
    """What it stands under, outermost first."""
    block: int
    """Sentences of one paragraph, list item or table row share this."""
    place: int
    attributed: bool = False

    @cached_property
    def words(self) -> frozenset[str]:
        return content_words(self.text)

    @cached_property
    def heading_words(self) -> frozenset[str]:
        return frozenset().union(*map(content_words, self.headings))

    @cached_property
    def values(self) -> tuple[Value, ...]:
        return find_values(self.text)

    @cached_property
    def length(self) -> int:
        return self.text.count(" ") + 1


def without_struck(evidence: str) -> str:
    """A page shows struck text as what no longer holds."""
    return _STRUCK.sub("", evidence)


@lru_cache(maxsize=256)
def evidence_sentences(evidence: str) -> tuple[Sentence, ...]:
    return _numbered(_evidence(_LINK.sub(r"\1", _EMPHASIS.sub("", without_struck(evidence)))))


def report_sentences(item: CoverageItem) -> tuple[Sentence, ...]:
    """What a report asserts. A fact may itself be that something is unknown: then its gaps too."""
    claims = item.report.asserted
    if NOT_FOUND.search(item.fact.text):
        gaps = enumerate(item.report.gaps, start=1)
        claims += tuple(ReadClaim(gap.text, context=gap.context, block=-n) for n, gap in gaps)
    return claim_sentences(claims)


def is_copied(statement: str, sentences: Sequence[Sentence]) -> bool:
    """Whether a statement is a text's own sentences, word for word and sign for sign."""
    wanted = _bare(statement)
    for start, first in enumerate(sentences if wanted else ()):
        if _DENIES.search("".join(first.headings[-1:])):
            continue
        for labels in range(len(first.headings) + 1):
            said = _bare(": ".join([*first.headings[labels:], first.text]))
            for later in sentences[start + 1 : start + 4] if wanted.startswith(said) else ():
                said += _bare(later.text) if said != wanted else ""
            if said == wanted:
                return True
    return False


@lru_cache(maxsize=50_000)
def _bare(text: str) -> str:
    return _IDLE.sub("", normalise(text).casefold())


@lru_cache(maxsize=64)
def claim_sentences(claims: tuple[ReadClaim, ...]) -> tuple[Sentence, ...]:
    return _numbered((c.text, c.context, c.block, c.attributed) for c in claims)


_Row = tuple[str, Sequence[str], int, bool]


def _evidence(text: str) -> Iterator[_Row]:
    indents = (len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip())
    leads: dict[int, str] = {}
    lines = list(read_lines(text))
    headers = {line.header for line in lines}
    for block, (line, indent) in enumerate(zip(lines, indents, strict=True)):
        if line.text in headers and not line.header:
            continue
        bullet = _BULLET.match(line.text)
        own = line.text[bullet.end() :] if bullet else line.text.lstrip("#> ")
        depth = indent + 1 if bullet or line.header or "|" in own else 0
        leads = {at: lead for at, lead in leads.items() if at < depth}
        headings = (*line.headings, *leads.values())
        if line.header:
            corner = line.header.strip("| ").partition("|")[0].strip()
            headings += (corner,) if corner and not line.header.startswith("| |") else ()
            yield from ((cell, headings, block, False) for cell in cells_as_text(own, line.header))
        elif sentences := split_sentences(own):
            yield from ((sentence, headings, block, False) for sentence in sentences)
            if not line.is_heading and (bullet or own.endswith(":")):
                leads[depth] = sentences[0 if bullet else -1]


def _numbered(rows: Iterator[_Row]) -> tuple[Sentence, ...]:
    """A sentence too long for a model becomes several that overlap."""
    found: list[Sentence] = []
    for text, headings, block, attributed in rows:
        shown = tuple(plain_figures(h[:_HEADING_CHARS]).rstrip(":. ") for h in headings[-4:] if h)
        words = plain_figures(text).split()
        for start in range(0, max(len(words) - _OVERLAP_WORDS, 1), _MAX_WORDS - _OVERLAP_WORDS):
            own = " ".join(words[start : start + _MAX_WORDS])
            found.append(Sentence(own, shown, block, len(found), attributed))
    return tuple(found)
