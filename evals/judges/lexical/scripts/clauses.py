"""A report or a page as clauses, each with what it stands under and what it follows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.scripts.numbers import Number, read_numbers
from evals.reading import Claim, cues
from evals.reading.pages import cells_as_text, read_lines
from evals.reading.sentences import split_sentences
from research_system.languages import phrases
from research_system.languages.phrases import Phrase, Piece, Span
from research_system.languages.vocabulary import any_of

_BREAKS = ", ; 。 而 但 ส่วน แต่ ขณะที่ 반면 а но тогда_как بينما لكن اما जबकि लेकिन"
_JAPANESE_COMMA = re.compile("(?<=[\u3041-\u309f%円人名年])(?<![はが])、")
_LABEL_END = re.compile(r"(?<!\d):(?!//)|:(?![\d/])")
_LABEL_CHARS = 80
_SENTENCE_CHARS = 600


@dataclass(eq=False)
class Clause:
    phrase: Phrase
    """The whole sentence."""
    span: Span
    labels: tuple[Span, ...] = ()
    """Where "Acme" and "Fee" stand in "Acme: Fee: 2%"."""
    headings: tuple[str, ...] = ()
    previous: "Clause | None" = field(default=None, repr=False)
    """The clause before it in its paragraph."""
    claim: Claim | None = None

    @property
    def text(self) -> str:
        return self.phrase.text[slice(*self.span)]

    @cached_property
    def numbers(self) -> list[Number]:
        return [n for n in read_numbers(self.phrase.text) if self.span[0] <= n.start < self.span[1]]

    @cached_property
    def names(self) -> list[Span]:
        return self.phrase.names(self.span)

    @cached_property
    def keys(self) -> frozenset[str]:
        return phrases.keys_of(self.phrase.within(self.span))

    @cached_property
    def dates(self) -> list[Quantity]:
        """Its own, or else those of the nearest label, clause or heading that has any."""
        own = [n for n in read_numbers(self.phrase.text) if n.start < self.span[1]]
        own = [n for n in own if n.quantity.date]
        if dates := [n for n in own if n.start >= self.span[0]] or own[-1:]:
            return [number.quantity for number in dates]
        earlier = [self.previous.phrase] if self.previous else []
        for phrase in (*earlier, *map(phrases.read, reversed(self.headings))):
            if found := [n.quantity for n in read_numbers(phrase.text) if n.quantity.date]:
                return found
        return []

    def content(self, without: Sequence[Span] = ()) -> list[Piece]:
        """Its words, numbers aside."""
        return self.phrase.content(self.span, [*without, *(n[:2] for n in self.numbers)])


@lru_cache(maxsize=64)
def read_claims(claims: tuple[Claim, ...]) -> list[Clause]:
    clauses: list[Clause] = []
    for claim in claims:
        text = cues.split_attribution(claim.text)[1]
        for sentence in split_sentences(text):
            last = clauses[-1] if clauses else None
            follows = last and last.claim and last.claim.block == claim.block
            clauses += _read(sentence, claim.context, last if follows else None, claim)
    return clauses


@lru_cache(maxsize=64)
def read_evidence(evidence: str) -> list[Clause]:
    clauses: list[Clause] = []
    for line in read_lines(evidence):
        parts = cells_as_text(line.text, line.header) if line.header else split_sentences(line.text)
        for part in () if line.is_heading else parts:
            last = clauses[-1] if clauses and not line.header else None
            follows = last and last.headings == line.headings
            clauses += _read(part, line.headings, last if follows else None)
    return clauses


def _read(
    sentence: str, headings: tuple[str, ...], previous: Clause | None, claim: Claim | None = None
) -> Iterator[Clause]:
    if sentence.endswith(("?", "？", "؟")):
        return
    for part in phrases.split_thai(sentence):
        # Text without full stops is read in pieces, which keeps the cost linear.
        for at in range(0, len(part), _SENTENCE_CHARS):
            for clause in split_clauses(part[at : at + _SENTENCE_CHARS]):
                clause.headings, clause.previous, clause.claim = headings, previous, claim
                yield (previous := clause)


def split_clauses(sentence: str) -> list[Clause]:
    phrase = phrases.read(sentence)
    text, numbers = phrase.text, read_numbers(phrase.text)
    labels: list[Span] = []
    start = 0
    for colon in _LABEL_END.finditer(text):
        label = text[start : colon.start()]
        is_value = labels and re.search(r";|\d\W*,", label)
        if len(label) > _LABEL_CHARS or is_value or not text[colon.end() :].strip():
            break
        labels.append((start, colon.start()))
        start = colon.end()
    breaks = (*any_of(_BREAKS).finditer(text, start), *_JAPANESE_COMMA.finditer(text, start))
    cuts = {b.start() for b in breaks if not any(n.start <= b.start() < n.end for n in numbers)}
    # "A 1% B 2%" needs no comma.
    for one, other in pairwise(number for number in numbers if number.start >= start):
        is_apart = phrase.content((one.end, other.start))
        is_cut = any(one.end <= cut < other.start for cut in cuts)
        if one.quantity.kind == other.quantity.kind and is_apart and not is_cut:
            cuts.add(one.end)
    clauses: list[Clause] = []
    for end in sorted({*cuts, len(text)}):
        clause = Clause(phrase, (start, end), tuple(labels))
        # "A, B and C charge 2%" is one clause, and so is "In 2020, A charged 2%".
        amounts = [n for n in clause.numbers if clause.names or clauses or not n.quantity.date]
        if end == len(text) or amounts or clause.content(clause.names):
            clauses.append(clause)
            start = end
    return clauses
