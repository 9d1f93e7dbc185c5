"""Sentences together with what they stand under and what they follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.tokens import Token, Tokens, keys, tokenise
from evals.reading import Claim, cues
from evals.reading.pages import cells_as_text, read_lines
from evals.reading.sentences import split_sentences

_MAX_LABEL_WORDS = 14
_MAX_TITLE_WORDS = 8
_MAX_TOKENS = 200
_OVERLAP = 40


@dataclass(eq=False)
class Statement:
    tokens: Tokens
    context: tuple[Tokens, ...] = ()
    """Headings and lead-ins, outermost first."""
    previous: "Statement | None" = field(default=None, repr=False)
    """The sentence before it under the same headings."""
    continues: bool = False
    """Whether `previous` is in the same paragraph."""
    claim: Claim | None = None

    @cached_property
    def keys(self) -> frozenset[str]:
        return keys(self.tokens)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(token.word for token in self.tokens)

    @cached_property
    def labels(self) -> tuple[tuple[int, int], ...]:
        """Where "Acme" and "Fee" stand in "Acme: Fee: $15"."""
        spans: list[tuple[int, int]] = []
        start = 0
        for index, token in enumerate(self.tokens[:-1] if ":" in self.words else ()):
            # A comma ends the value of "Acme: Oslo, Bolt: Rome", but not "Area, total: 5".
            is_value = token.word == "," and (
                self.tokens[index + 1].capital or any(t.quantity for t in self.tokens[start:index])
            )
            if index - start > _MAX_LABEL_WORDS or (spans and (token.word == ";" or is_value)):
                break
            if token.word == ":":
                spans.append((start, index))
                start = index + 1
        return tuple(spans)

    @cached_property
    def titles(self) -> list[Tokens]:
        """The context without the question that heads a report, which names every attribute."""
        return [
            title
            for index, title in enumerate(self.context)
            if index or (len(title) <= _MAX_TITLE_WORDS and all(t.word != "?" for t in title))
        ]

    @property
    def body(self) -> int:
        """Where the labels end."""
        return self.labels[-1][1] + 1 if self.labels else 0


@dataclass(eq=False)
class Text:
    """A report or a piece of evidence."""

    statements: Sequence[Statement]

    @cached_property
    def lower_case(self) -> frozenset[str]:
        """The keys of words that are written without a capital somewhere, and so are no names."""
        return frozenset(t.key for s in self.statements for t in s.tokens if not t.capital)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset().union(*(statement.keys for statement in self.statements))

    @cached_property
    def quantities(self) -> list[tuple[Statement, int, Quantity]]:
        return [
            (statement, index, token.quantity)
            for statement in self.statements
            for index, token in enumerate(statement.tokens)
            if token.quantity
        ]


@lru_cache(maxsize=32)
def read_claims(claims: tuple[Claim, ...], *, with_gaps: bool = False) -> Text:
    """What some claims state. Clauses such as "the fee was not found" are left out by default."""
    statements: list[Statement] = []
    for claim in claims:
        source, text = cues.split_attribution(claim.text)
        context = tuple(map(tokenise, filter(None, (*claim.context, source))))
        for sentence in split_sentences(text):
            if sentence.endswith("?"):
                context = (*context[:8], tokenise(sentence[:300]))
                continue
            for tokens in _windows(sentence if with_gaps else cues.split_gaps(sentence)[0]):
                last = statements[-1] if statements else None
                before = last.claim if last else None
                beside = before is not None and before.context == claim.context
                continues = before is not None and before.block == claim.block
                previous = last if beside else None
                statements.append(Statement(tokens, context, previous, continues, claim))
    return Text(statements)


@lru_cache(maxsize=64)
def read_evidence(evidence: str) -> Text:
    statements: list[Statement] = []
    for line in read_lines(evidence):
        context = tuple(tokenise(heading[:300]) for heading in line.headings)
        parts = cells_as_text(line.text, line.header) if line.header else split_sentences(line.text)
        continues = False
        for part in parts:
            for tokens in _windows(part):
                last = statements[-1] if statements else None
                previous = last if last and last.context == context else None
                statements.append(Statement(tokens, context, previous, continues))
                continues = True
    return Text(statements)


def _windows(sentence: str) -> Iterator[tuple[Token, ...]]:
    """Text without full stops is read in overlapping pieces, which keeps the cost linear."""
    tokens = tokenise(sentence)
    for start in range(0, max(len(tokens) - _OVERLAP, bool(tokens)), _MAX_TOKENS - _OVERLAP):
        yield tokens[start : start + _MAX_TOKENS]
