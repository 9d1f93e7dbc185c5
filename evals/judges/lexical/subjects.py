"""Whom a value in a sentence belongs to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from evals.judges.lexical import names
from evals.judges.lexical.names import Name
from evals.judges.lexical.statements import Statement
from evals.judges.lexical.tokens import Span, Token, word_at
from evals.judges.lexical.vocabulary import (
    ARTICLES,
    AUXILIARIES,
    CLAUSE_BREAKS,
    COMPARERS,
    PREPOSITIONS,
    PRONOUNS,
    RELATIONS,
)

_MAX_SENTENCES_BACK = 8
_CLAUSE_OPENERS = CLAUSE_BREAKS | {"", ":", ",", "and", "that", "because", "when", "as", "."}
_RELATIVES = ("which", "who", "whose", "where")
_ADVERBS = ("also", "now", "currently", "still", "only", "itself")


class Who(Enum):
    SELF = auto()
    RIVAL = auto()
    """Another subject of the question, or a look-alike."""
    STRANGER = auto()


class Mention(NamedTuple):
    start: int
    end: int
    who: Who


@dataclass(frozen=True)
class Subject:
    names: tuple[Name, ...]
    rivals: tuple[Name, ...] = ()
    ordinary: frozenset[str] = frozenset()
    """Keys of words known not to be names, even with a capital."""

    def mentions(self, tokens: Sequence[Token], value: Span = (0, 0)) -> list[Mention]:
        """The names in some tokens, in order, apart from the value itself."""
        words = {token.word for token in tokens}
        known = [
            Mention(*span, who)
            for who, group in ((Who.SELF, self.names), (Who.RIVAL, self.rivals))
            for name in group
            if name and name[0] in words
            for span in names.find(name, tokens)
        ]
        found: list[Mention] = []
        taken = set(range(*value))
        for start, end, who in sorted(known, key=lambda mention: mention.start - mention.end):
            # "Acme" in the value "Acme Hall" is no mention, but the value may be in a mention.
            if taken.isdisjoint(range(start, end)) or start < value[0] < end:
                if end != value[0] and names.is_part_of_longer_name(
                    tokens, (start, end), self.ordinary
                ):
                    who, end = Who.RIVAL, end + (end < len(tokens) and tokens[end].capital)
                found.append(Mention(start, end, who))
                taken.update(range(start, end))
        for start, end in names.proper_names(tokens, self.ordinary):
            if taken.isdisjoint(range(start, end)):
                name = names.as_name(tokens[start:end])
                if any(_is_short_for(name, own) for own in self.names):
                    found.append(Mention(start, end, self._short_form(name)))
                else:
                    alike = any(names.looks_alike(name, own) for own in self.names)
                    found.append(Mention(start, end, Who.RIVAL if alike else Who.STRANGER))
        return sorted(found, key=lambda mention: mention.start)

    def _short_form(self, name: Name) -> Who:
        return Who.RIVAL if any(_is_short_for(name, rival) for rival in self.rivals) else Who.SELF

    def owns(self, statement: Statement, value: Span) -> bool | None:
        """Whether the value is said of this subject; None where the text names nobody."""
        mentions = self.mentions(statement.tokens, value)
        body = [mention for mention in mentions if mention.start >= statement.body]
        owner = _owner_in_sentence(statement, body, value)
        return self._inherited(statement, mentions) if owner is None else owner

    def is_topic_of(self, statement: Statement) -> bool | None:
        """Whether a sentence as a whole is about this subject."""
        return self.owns(statement, (len(statement.tokens),) * 2)

    def _inherited(self, statement: Statement, mentions: list[Mention]) -> bool | None:
        """Look to the labels, the sentences before and the headings, nearest first."""
        owner = _owner_in_labels(statement, mentions)
        if "latter" in statement.words and statement.previous:
            named = self.mentions(statement.previous.tokens)
            owner = named[-1].who is Who.SELF if named else owner
        if owner is None:
            owner = self._owner_before(statement, same_paragraph=True)
        # "We" is whoever the page belongs to, and so is all under a title that is just the name.
        is_own = bool(statement.words & {"we", "our"}) or any(
            names.as_name(title) in self.names for title in statement.context
        )
        for title in reversed(statement.context):
            if owner is None:
                owner = self._owner_in_title(title, is_own=is_own)
        return self._owner_before(statement, same_paragraph=False) if owner is None else owner

    def _owner_before(self, statement: Statement, *, same_paragraph: bool) -> bool | None:
        for _ in range(_MAX_SENTENCES_BACK):
            if statement.previous is None or (same_paragraph and not statement.continues):
                break
            statement = statement.previous
            tokens = statement.tokens
            mentions = self.mentions(tokens)
            body = [mention for mention in mentions if mention.start >= statement.body]
            heads = [m for m in body if _is_head(tokens, m, body, len(tokens))]
            # In "Jo Doe founded it" the talk is still of "it".
            if heads and (heads[-1].who is not Who.STRANGER or "it" not in statement.words):
                named = {mention.who for mention in body}
                if heads[-1].who is Who.STRANGER and Who.SELF in named:
                    return True
                return heads[-1].who is Who.SELF
            if known := [m for m in body if m.who is not Who.STRANGER and not _is_foil(tokens, m)]:
                return known[0].who is Who.SELF
            if (owner := _owner_in_labels(statement, mentions)) is not None:
                return owner
        return None

    def _owner_in_title(self, title: Sequence[Token], *, is_own: bool) -> bool | None:
        if title and any(title[0].word.startswith("".join(name) + ".") for name in self.names):
            return True  # The subject's own site.
        mentions = self.mentions(title)
        named = {mention.who for mention in mentions}
        if named - {Who.STRANGER}:
            return Who.RIVAL not in named
        # An unknown word may be a name or a topic.
        is_name = mentions and mentions[0][:2] == (0, len(title)) and len(title) <= 3
        is_topic = len(title) == 1 and title[0].word.endswith("s")
        return False if is_name and not is_topic and not is_own else None


def _is_short_for(short: Name, full: Name) -> bool:
    """A surname or initials. A first word is not enough: Acme is not Acme Labs."""
    if len(short) != 1 or len(full) < 2:
        return False
    initials = "".join(word[0] for word in full if word not in PREPOSITIONS and word != "and")
    return short[0] == full[-1] or (len(initials) > 1 and short[0] == initials)


def _owner_in_labels(statement: Statement, mentions: Sequence[Mention]) -> bool | None:
    for start, end in reversed(statement.labels):
        if named := {m.who for m in mentions if start <= m.start < end} - {Who.STRANGER}:
            return Who.RIVAL not in named
    is_name = statement.labels and mentions and mentions[0][:2] == statement.labels[0]
    return False if is_name else None


def _owner_in_sentence(
    statement: Statement, mentions: Sequence[Mention], value: Span
) -> bool | None:
    tokens, (start, end) = statement.tokens, value
    if "respectively" in statement.words and (paired := _paired(tokens, mentions, start)):
        return paired.who is Who.SELF
    before = [mention for mention in mentions if mention.start < start]
    after = [mention for mention in mentions if mention.start >= end]
    if after and _is_assigned(tokens, end, after[0], mentions):
        return after[0].who is Who.SELF
    heads = [mention for mention in before if _is_head(tokens, mention, mentions, start)]
    known = [m for m in mentions if m.who is not Who.STRANGER and not _is_foil(tokens, m)]
    near = [m for m in known if _in_one_phrase(tokens, min(m.end, end), max(m.start, start))]
    is_number = start < end and tokens[start].quantity is not None
    if not heads:
        nearest = [m for m in reversed(known) if m.start < start] + near or known
        if not nearest or (word_at(tokens, statement.body) in PRONOUNS and is_number):
            return True if any(m.who is Who.SELF for m in near) else None
        return nearest[0].who is Who.SELF
    head = heads[-1]
    if any(mention.who is Who.SELF for mention in _joined(tokens, head, before)):
        return True
    # The object of a verb shares in it: "Bolt bought Acme in 2011" is about Acme too.
    for mention in known:
        is_object = mention.who is Who.SELF and mention.start > head.start
        if is_object and mention in near and not (is_number and _is_own_figure(tokens, start)):
            return True
        if mention.who is Who.SELF and head.who is Who.STRANGER and not is_number:
            between = tokens[min(mention.end, end) : max(mention.start, start)]
            if not any(token.word in CLAUSE_BREAKS or token.word == "and" for token in between):
                return True
    if head.who is Who.STRANGER and not is_number and not known and statement.labels:
        return None
    return False


def _is_own_figure(tokens: Sequence[Token], index: int) -> bool:
    """A date can be that of an event with two parties; an amount is the clause's subject's."""
    quantity = tokens[index].quantity
    deal = any(token.key == "acquir" for token in tokens[:index])
    return quantity is not None and quantity.date is None and not deal


def _in_one_phrase(tokens: Sequence[Token], start: int, end: int) -> bool:
    return not any(t.word in CLAUSE_BREAKS or t.word in (",", "and") for t in tokens[start:end])


def _before(tokens: Sequence[Token], mention: Mention) -> int:
    """Where the word before a name stands, an article aside."""
    return mention.start - (2 if word_at(tokens, mention.start - 1) in ARTICLES else 1)


def _is_foil(tokens: Sequence[Token], mention: Mention) -> bool:
    """Whether a name is there only for comparison: "unlike Acme", "a rival of Acme"."""
    at = _before(tokens, mention)
    word, earlier = word_at(tokens, at), word_at(tokens, at - 1)
    return (
        word in COMPARERS
        or word == "not"
        or (word in PREPOSITIONS and earlier in (*COMPARERS, "rival", "competitor", "alternative"))
    )


def _is_head(tokens: Sequence[Token], mention: Mention, all_: Sequence[Mention], at: int) -> bool:
    """Whether a name is the subject of a clause that is still open at `at`."""
    before, following = word_at(tokens, _before(tokens, mention)), word_at(tokens, mention.end)
    between = [token.word for token in tokens[mention.end : at]]
    if between.count(")") > between.count("("):
        return False
    if (
        between == ["("]
        and word_at(tokens, at + 1) == ")"
        and before not in PREPOSITIONS - COMPARERS
    ):
        return True
    if following == "," and word_at(tokens, mention.end + 1) in _RELATIVES:
        if "," not in between[1:] and "and" not in between:
            return True
        if before not in _CLAUSE_OPENERS:
            return False
    if _is_foil(tokens, mention):
        return before in ("versus", "vs", "with", "to", "than") and (
            mention.end == at or (following in ("'s", "at") and len(between) <= 2)
        )
    if before in RELATIONS:  # "Acme's rival Bolt charges"
        is_verb = following in AUXILIARIES | _IRREGULAR_VERBS or following.endswith(("s", "ed"))
        return is_verb and following != "'s"
    is_first = mention == all_[0]
    if before == "as" and mention.start > 2:
        return False  # "Acme, also known as Acme Group, charges"
    if before in ("of", "for", "at", "with") and is_first:
        # "The fee of Acme is", "At Acme, the fee is"; not "The fee for Visa cards is".
        opens = following == "," and word_at(tokens, _before(tokens, mention) - 1) in ("", ":")
        return mention.who is not Who.STRANGER or following in AUXILIARIES or opens
    if mention.who is not Who.STRANGER:
        return before in _CLAUSE_OPENERS or before in ("for", "at") or following == "'s"
    if following in _ADVERBS:
        following = word_at(tokens, mention.end + 1)
    has_verb = following in AUXILIARIES or following.endswith(("s", "ed")) or mention.end == at
    is_opener = before in ("", ":")
    if before == "," and not is_first and "," in between:
        return False  # "Acme, the Berlin startup, charges"
    if is_opener and (following in (",", "(", "and") or following in _IRREGULAR_VERBS):
        return True
    return before in _CLAUSE_OPENERS and (has_verb or following in _IRREGULAR_VERBS)


_IRREGULAR_VERBS = frozenset(
    """took made got went came gave won lost sold bought built began wrote paid grew rose fell
    became held ran led left met sang spent cut set put""".split()  # noqa: SIM905
)


def _joined(tokens: Sequence[Token], head: Mention, before: Sequence[Mention]) -> Iterator[Mention]:
    """A name and those listed with it: "Acme, Bolt and Core all charge"."""
    yield head
    later = head
    for mention in reversed([m for m in before if m.start < head.start]):
        gap = {token.word for token in tokens[mention.end : later.start]} - ARTICLES
        if not gap <= {",", "and"} or (later == head and "and" not in gap):
            return
        if word_at(tokens, _before(tokens, mention)) in PREPOSITIONS - {"for", "at", "of"}:
            return
        yield mention
        later = mention


def _is_assigned(tokens: Sequence[Token], end: int, name: Mention, all_: Sequence[Mention]) -> bool:
    """Whether the name follows its value: "2% for Acme and 3% for Bolt"."""
    if name.start - end > 4 or not _in_one_phrase(tokens, end, name.start):
        return False
    link = word_at(tokens, _before(tokens, name))
    following = word_at(tokens, name.end)
    if link not in ("for", "at", "with", "(") or following not in ("", ".", ",", ";", ")", "and",
                                                                   *CLAUSE_BREAKS):  # fmt: skip
        return False
    is_compared = any(token.word in COMPARERS for token in tokens[max(0, end - 3) : end])
    if name.who is not Who.STRANGER or is_compared:
        return True
    return any(m.who is Who.SELF and word_at(tokens, _before(tokens, m)) == link for m in all_[1:])


def _paired(tokens: Sequence[Token], mentions: Sequence[Mention], start: int) -> Mention | None:
    """The name that "respectively" pairs with the value at `start`."""
    if start < len(tokens) and (quantity := tokens[start].quantity):
        places = [
            i for i, t in enumerate(tokens) if t.quantity and t.quantity.kind == quantity.kind
        ]
        listed = [mention for mention in mentions if mention.start < places[0]]
        return listed[places.index(start)] if len(listed) == len(places) > 1 else None
    places = sorted([start, *(mention.start for mention in mentions)])
    half = len(places) // 2
    in_second_half = len(places) % 2 == 0 and half > 1 and places.index(start) >= half
    return mentions[places.index(start) - half] if in_second_half else None
