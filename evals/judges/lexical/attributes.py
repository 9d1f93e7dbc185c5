"""What a value in a sentence is the value of."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from evals.judges.lexical import vocabulary
from evals.judges.lexical.stance import opposed
from evals.judges.lexical.statements import Statement
from evals.judges.lexical.tokens import Span, Token, key_of, keys, keys_of, word_at

KNOWN = frozenset(key_of(line.split()[0]) for line in vocabulary.ATTRIBUTES)
GENERIC = keys_of(vocabulary.GENERIC)
LIGHT = keys_of(vocabulary.LIGHT_WORDS) - KNOWN - GENERIC
_RELATED = [keys_of(pair.split()) for pair in vocabulary.RELATED]
_PHRASE_BREAKS = vocabulary.CLAUSE_BREAKS | {",", "and", "plus"}
_BLANK = Token("_", "")


class Wording(NamedTuple):
    """The words around a value, without it and without the subject."""

    near: Sequence[Token]
    """Its own phrase and label."""
    wide: frozenset[str]
    """The keys of those, and of the phrases beside it that hold no other number."""
    headings: frozenset[str]
    named: frozenset[str]
    """The keys of a noun that names the attribute outright: "fee" in "its fee is 2%"."""
    counted: frozenset[str]
    """What a plain number counts: "offices" in "25 offices"."""


@dataclass(frozen=True)
class Attribute:
    keys: frozenset[str]
    modifiers: frozenset[tuple[str, str]] = frozenset()
    """Pairs such as ("monthly", "fee")."""
    rivals: tuple[frozenset[str], ...] = ()
    """The keys of the same subject's other attributes."""

    @classmethod
    def of(cls, *wordings: Sequence[Token]) -> "Attribute":
        return cls(
            frozenset().union(*map(meaning, wordings)),
            frozenset(pair for wording in wordings for pair in _modifiers(wording)),
        )

    def is_named_in(self, found: frozenset[str]) -> bool:
        """Whether all, or most of many, of its telling words are among `found`."""
        found = _with_related(found)
        telling = self.keys - GENERIC or self.keys
        enough = len(telling & found) >= len(telling) - len(telling) // 3
        return enough and not opposed(self.keys, found)

    def is_contradicted(self, wording: Wording) -> bool:
        """Whether the words give the value to a look-alike: "annual fee" for "monthly fee"."""
        if opposed(self.keys, meaning(wording.near)):
            return True
        present = wording.wide | wording.headings
        for modifier, head in _modifiers(wording.near):
            own = {word for word, noun in self.modifiers if noun == head}
            if own and modifier not in self.keys and not own & present:
                return not (self.keys - GENERIC - {head}) & wording.wide
        return False

    def is_replaced(self, ours: Wording, theirs: Wording) -> bool:
        """Whether "profit rose 5%" meets "revenue rose 5%"."""
        found = _with_related(theirs.wide | theirs.headings)
        missing = (meaning(ours.near) & KNOWN) - GENERIC - found
        instead = (
            (meaning(theirs.near) & KNOWN) - GENERIC - _with_related(self.keys | ours.headings)
        )
        return bool(missing and instead)

    def fits(self, wording: Wording, *, is_number: bool = True) -> bool:
        """False where the value clearly belongs to something else. Unknown words may paraphrase."""
        near = meaning(wording.near) or wording.wide or wording.headings & self._telling_keys()
        if not self.keys or not near:
            return True
        own = _with_related(self.keys)
        if self.is_contradicted(wording):
            return False
        for rival in self.rivals:
            theirs, ours = rival - own, own - rival
            if len(near & theirs) > len((near if near & ours else wording.wide) & ours):
                return False
        extra = near - own
        if not extra or (own - GENERIC) & near:
            return True
        elsewhere = (own - GENERIC) & wording.wide
        if (extra & KNOWN) - GENERIC:
            return not is_number and bool(elsewhere or not own & KNOWN)
        if elsewhere or (own - GENERIC) & wording.headings or not is_number:
            return True
        if own & near:
            # Both speak of a fee, say. It is another one if both say what it is for.
            return not (own - GENERIC and extra & _purposes(wording.near))
        return not (wording.named - GENERIC or wording.counted or (extra & KNOWN and own & KNOWN))

    def _telling_keys(self) -> frozenset[str]:
        return KNOWN.union(self.keys, *self.rivals)


def meaning(tokens: Iterable[Token]) -> frozenset[str]:
    return keys(tokens) - LIGHT


def without(tokens: Sequence[Token], spans: Iterable[Span]) -> list[Token]:
    """The tokens with a blank for each one in `spans`, so that all keep their places."""
    kept = list(tokens)
    for start, end in spans:
        kept[start:end] = [_BLANK] * (end - start)
    return kept


def wording_around(statement: Statement, value: Span, subjects: Iterable[Span]) -> Wording:
    tokens = without(statement.tokens, [value, *subjects])
    body = statement.body if value[0] >= statement.body else 0
    edges = [body - 1]
    edges += [i for i in range(body, len(tokens)) if tokens[i].word in _PHRASE_BREAKS]
    phrases = [tokens[start + 1 : end] for start, end in pairwise([*edges, len(tokens)])]
    own = sum(edge < value[0] for edge in edges) - 1
    near = _own_part(phrases[own], value[0] - edges[own] - 1, statement.tokens[value[0]])
    wide = set(meaning(near))
    for side in (reversed(phrases[:own]), phrases[own + 1 :]):
        for phrase in side:
            if any(token.quantity for token in phrase):
                break
            wide |= meaning(phrase)
    if not wide and own:
        # "Acme charges 2% and Bolt 3%": the second value borrows the first one's words.
        wide |= meaning(token for phrase in phrases[:own] for token in phrase)
    labels = [tokens[start:end] for start, end in statement.labels if end < body]
    label = next((label for label in reversed(labels) if meaning(label)), [])
    named = _named(tokens, value[0], edges[own] + 1)
    if len(meaning(near)) < 2 and (len(tokens) - body <= 6 or value[0] == body):
        near, named = [*label, _BLANK, *near], named | meaning(label)
    wide |= meaning(tokens[:body])
    headings = meaning(token for title in statement.titles[-2:] for token in title)
    quantity = statement.tokens[value[0]].quantity
    # "A 7-day trial" names its attribute in the same way.
    is_span = statement.tokens[value[0]].word.endswith(("hour", "day", "week", "month", "year"))
    is_count = quantity is not None and (quantity.kind == "" or is_span)
    counted = meaning(takewhile(lambda token: token.key, tokens[value[1] :] if is_count else ()))
    return Wording(near, frozenset(wide), headings, named, counted)


def _own_part(phrase: Sequence[Token], at: int, value: Token) -> Sequence[Token]:
    """Cut "a fee of 2% with a refund fee of 3%" between its two values."""
    kind = value.quantity.kind if value.quantity else None
    others = [i for i, token in enumerate(phrase) if token.quantity and token.quantity.kind == kind]
    cuts = [i for i, token in enumerate(phrase) if token.word in ("with", "(", "or", "after")]
    left = max((i for i in others if i < at), default=len(phrase))
    right = min((i for i in others if i > at), default=-1)
    start = max((cut for cut in cuts if left < cut < at), default=0)
    return phrase[start : min((cut for cut in cuts if at < cut < right), default=len(phrase))]


def _named(tokens: Sequence[Token], value: int, start: int) -> frozenset[str]:
    index = value - 1
    while index > start and tokens[index].word in ("about", "around", "now", "in", "on"):
        index -= 1
    link = word_at(tokens, index)
    if link in vocabulary.COPULAS:
        return meaning(tokens[start:index])
    if link == "of":
        return meaning(tokens[max(start, index - 2) : index])
    # "Acme's trial lasts 7 days"
    owned = [at + 1 for at in range(start, index - 1) if tokens[at].word in ("'s", "its")]
    return meaning(tokens[owned[0] : index]) if owned and link.endswith("s") else frozenset()


def _modifiers(tokens: Sequence[Token]) -> Iterator[tuple[str, str]]:
    for first, second in pairwise(tokens):
        is_verb = first.key in GENERIC or second.word.endswith(("ed", "ly"))
        if is_verb or first.quantity or second.quantity or first.word.endswith("s"):
            continue
        if all(key and key not in LIGHT for key in (first.key, second.key)):
            yield first.key, second.key


def _purposes(tokens: Sequence[Token]) -> frozenset[str]:
    """The words that say what a fee or a limit is for."""
    found = {modifier for modifier, head in _modifiers(tokens) if head in GENERIC}
    for index, token in enumerate(tokens):
        if token.word in ("for", "per", "on"):
            found |= meaning(tokens[index + 1 : index + 4])
    return frozenset(found)


def _with_related(found: frozenset[str]) -> frozenset[str]:
    return found.union(*(pair for pair in _RELATED if pair & found))
