"""A fact as subject, attribute and value, worked out from its sentence where they are not given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from evals.judges.lexical import names
from evals.judges.lexical.attributes import GENERIC, KNOWN, Attribute, meaning, without
from evals.judges.lexical.names import Name
from evals.judges.lexical.quantities import SCALES, SHORT_SCALES, UNITS, Quantity
from evals.judges.lexical.statements import Statement
from evals.judges.lexical.subjects import Subject
from evals.judges.lexical.tokens import Span, Tokens, key_of, tokenise, word_at
from evals.judges.lexical.vocabulary import COMPARERS, COPULAS, PREPOSITIONS
from evals.suites.question import Fact

_MAX_ATTRIBUTE_WORDS = 7


@dataclass(frozen=True)
class Value:
    spellings: tuple[Tokens, ...]

    @property
    def quantity(self) -> Quantity | None:
        return next((t.quantity for s in self.spellings for t in s[:1] if t.quantity), None)

    def find(self, statement: Statement) -> Iterator[Span]:
        for spelling in self.spellings:
            yield from _find(spelling, statement)


@dataclass(frozen=True)
class Target:
    """What a report must say for a fact to be recalled."""

    statement: Statement
    subject: Subject
    attribute: Attribute
    values: tuple[Value, ...]
    """All are needed. Empty for a sentence that is too loose to have a value."""


@lru_cache(maxsize=1_024)
def target_of(fact: Fact, checklist: tuple[Fact, ...] = ()) -> Target:
    """The other facts of `checklist` give the rival subjects and attributes."""
    target = _alone(fact, subjects_of(checklist))
    own, attribute = set(target.subject.names), target.attribute
    others = [_alone(other, subjects_of(checklist)) for other in checklist if other != fact]
    siblings = [other for other in others if own.intersection(other.subject.names)]
    if fact not in checklist and (twin := _twin(target, siblings)):
        siblings.remove(twin)
        attribute = Attribute(
            attribute.keys | twin.attribute.keys, attribute.modifiers | twin.attribute.modifiers
        )
    taken = own | {names.as_name(s) for value in target.values for s in value.spellings}
    rivals = dict.fromkeys(name for other in others for name in other.subject.names)
    ordinary = attribute.keys.union(*(other.attribute.keys for other in others))
    subject = Subject(target.subject.names, tuple(n for n in rivals if n not in taken), ordinary)
    rival_keys = tuple(other.attribute.keys for other in siblings if other.values != target.values)
    return replace(target, subject=subject, attribute=replace(attribute, rivals=rival_keys))


def twin_of(stale: Fact, checklist: tuple[Fact, ...]) -> Target | None:
    """The checklist's fact that gives the current value for a stale statement."""
    target = _alone(stale, subjects_of(checklist))
    others = [target_of(fact, checklist) for fact in checklist]
    own = set(target.subject.names)
    return _twin(target, [other for other in others if own.intersection(other.subject.names)])


@lru_cache(maxsize=64)
def subjects_of(checklist: tuple[Fact, ...]) -> tuple[tuple[Name, ...], ...]:
    """The names of each subject that a checklist gives outright."""
    return tuple(dict.fromkeys(_given_names(fact) for fact in checklist if fact.subject))


def subject_in(tokens: Tokens, known: Sequence[tuple[Name, ...]] = ()) -> tuple[Name, ...]:
    """The names of what a sentence or a phrase is about: a known subject, or its first name."""
    found = [
        (span[0], -span[1], group)
        for group in known
        for name in group
        for span in names.find(name, tokens)
        if not names.is_part_of_longer_name(tokens, span, frozenset())
    ]
    spans = list(names.proper_names(tokens))
    if found and not (spans and spans[0][0] == 0 and spans[0][1] <= min(found)[0]):
        return min(found)[2]
    for (start, end), later in pairwise(spans[:2]):
        # "the CEO of Acme", "the API limit of Acme"
        is_owned = word_at(tokens, start - 1) == "the" and word_at(tokens, later[0] - 1) == "of"
        is_title = later[0] > end + 1 or names.is_ordinary(tokens[start])
        if is_owned and is_title and all(token.key for token in tokens[end : later[0] - 1]):
            spans = [later]
    if not spans and tokens and tokens[0].capital and tokens[0].key:
        # "Square charges 2%": an ordinary word, but the subject of a verb in the singular.
        spans = [span for span in names.capitalised(tokens) if word_at(tokens, span[1])[-1:] == "s"]
    return tuple(names.as_name(tokens[start:end]) for start, end in spans[:1])


def _given_names(fact: Fact) -> tuple[Name, ...]:
    given = [text for text in (fact.subject, *fact.aliases) if text]
    # "Red Song (1974 film)" is "Red Song" in running text.
    given += [text.partition(" (")[0] for text in given if text.endswith(")")]
    return tuple(dict.fromkeys(filter(None, map(names.name_of, given))))


@lru_cache(maxsize=1_024)
def _alone(fact: Fact, known: tuple[tuple[Name, ...], ...]) -> Target:
    statement = Statement(tokenise(fact.text))
    tokens = statement.tokens
    given = [tokenise(value) for value in fact.values]
    spellings = tuple(dict.fromkeys([*(_with_unit(s, tokens) for s in given), *given]))
    values: tuple[Value, ...] = (Value(spellings),) if spellings else ()
    taken = [span for value in values for span in value.find(statement)]
    own = _given_names(fact)
    if not fact.subject:
        own += subject_in(tuple(without(tokens, taken)), known)
    taken += [span for name in own for span in names.find(name, tokens)]
    if not values:
        spans = _derived_values(tuple(without(tokens, taken)))
        further = 2 * max(len(spans) - 1, 0)
        if len(meaning(without(tokens, taken + spans))) + further <= _MAX_ATTRIBUTE_WORDS:
            values = tuple(Value((tokens[start:end],)) for start, end in spans)
            taken += spans
    counted = [spelling for spelling in spellings if _is_count(spelling)]
    attribute = Attribute.of(without(tokens, taken), *map(tokenise, fact.attributes), *counted)
    return Target(statement, Subject(own), attribute, values)


def _derived_values(tokens: Tokens) -> list[Span]:
    """Every number of a sentence, and a name that ends it."""
    spans = [(index, index + 1) for index, token in enumerate(tokens) if token.quantity]
    for start, end in names.proper_names(tokens):
        link = word_at(tokens, start - 1)
        is_compared = link in COMPARERS
        ends = word_at(tokens, end) in ("", ".", ",", "and") or word_at(tokens, end) in PREPOSITIONS
        # "CEO" and "SLA" name an attribute.
        is_term = end - start == 1 and bool(tokens[start - 1].key or tokens[start].key in KNOWN)
        if is_term and (spans or tokens[start].key in KNOWN):
            continue
        if not is_compared and (ends or (not spans and link in COPULAS)):
            spans.append((start, end))
    return spans


def _twin(target: Target, siblings: Sequence[Target]) -> Target | None:
    def kinds(of: Target) -> set[str | None]:
        return {value.quantity.kind if value.quantity else None for value in of.values}

    telling = target.attribute.keys - GENERIC or target.attribute.keys
    alike = [s for s in siblings if kinds(s) & kinds(target) and telling & s.attribute.keys]
    best = max(alike, key=lambda s: len(target.attribute.keys & s.attribute.keys), default=None)
    return best if best and 2 * len(telling & best.attribute.keys) >= len(telling) else None


def _with_unit(spelling: Tokens, sentence: Tokens) -> Tokens:
    """The value "15" of "Acme charges $15" is $15."""
    if len(spelling) == 1 and (bare := spelling[0].quantity) and not bare.unit:
        stands_alone = any(token.quantity == bare for token in sentence)
        for token in () if stands_alone else sentence:
            if token.quantity and spelling[0].word in token.word.split():
                return (token,)
        if any(token.word in ("percent", "percentage") for token in sentence):
            return tokenise(f"{spelling[0].word}%")
    return spelling


def _is_count(spelling: Tokens) -> bool:
    """In "300 staff" the noun is the attribute, and may be put in other words."""
    return bool(spelling and spelling[0].quantity) and all(
        not token.capital and not token.quantity for token in spelling[1:]
    )


def _find(spelling: Tokens, statement: Statement) -> Iterator[Span]:
    tokens = statement.tokens
    if _is_count(spelling) and (wanted := spelling[0].quantity):
        for index, token in enumerate(tokens):
            if token.quantity and (
                wanted.is_given_by(token.quantity)
                or wanted.is_given_by(with_label_unit(token.quantity, statement))
            ):
                yield index, index + 1
    elif any(token.capital or token.quantity for token in spelling):
        name = names.as_name(spelling)
        if name and name[0] in statement.words:
            for span in names.find(name, tokens):
                if not names.is_part_of_longer_name(tokens, span, _AFTER_VALUE):
                    yield span
    else:
        wanted_keys = [token.key for token in spelling if token.key]
        if not wanted_keys:
            yield from names.find(names.as_name(spelling), tokens)
        elif statement.keys.issuperset(wanted_keys):
            places = [index for index, token in enumerate(tokens) if token.key]
            for at in range(len(places)):
                run = places[at : at + len(wanted_keys)]
                if [tokens[index].key for index in run] == wanted_keys:
                    yield run[0], run[-1] + 1


_AFTER_VALUE = frozenset(map(key_of, ("city", "state", "language", "river", "lake", "island")))


def with_label_unit(quantity: Quantity, statement: Statement) -> Quantity:
    """A bare number in the unit of its label: 5 under "Revenue ($M)" is five million dollars."""
    if quantity.unit or not statement.labels:
        return quantity
    unit, factor = "", 1.0
    words = [token.word for token in statement.tokens[: statement.body]]
    for before, word in zip(["", *words], words, strict=False):
        if scale := SCALES.get(word.removesuffix("s")) or (unit and SHORT_SCALES.get(word)):
            factor *= scale
        elif word in UNITS and not unit and before != "per":
            unit, factor = UNITS[word][0], factor * UNITS[word][1]
    return Quantity(quantity.value * factor, unit) if unit or factor != 1 else quantity
