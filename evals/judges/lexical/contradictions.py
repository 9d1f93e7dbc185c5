"""How evidence that shares a claim's words can still say something else."""

from collections.abc import Iterator, Sequence
from itertools import islice

from evals.judges.lexical import names, stance
from evals.judges.lexical.attributes import LIGHT, Attribute, meaning, wording_around
from evals.judges.lexical.facts import subject_in, with_label_unit
from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.statements import Statement, Text
from evals.judges.lexical.subjects import Subject, Who
from evals.judges.lexical.tokens import Span, Token, keys, word_at
from evals.judges.lexical.vocabulary import (
    CLAUSE_BREAKS,
    COPULAS,
    HEDGES,
    INTENTIONS,
    NEGATORS,
    PRONOUNS,
)

_APPROXIMATE = ("about", "around", "approximately", "roughly", "nearly", "almost", "some")
_SYMMETRIC = ("and", "with", "or", ",")
_UNCERTAIN = HEDGES | INTENTIONS | {"may", "could", "will", "would", "when", "expected", "expects"}
_MAX_PLACES = 50
# Beyond this a claim has several clauses, and its first name is no sure guide to its subject.
_SIMPLE_CLAIM_WORDS = 8


def contradiction(claim: Statement, evidence: Text) -> str:
    """The first way in which the evidence differs from the claim, or an empty text."""
    named = () if word_at(claim.tokens, 0) in PRONOUNS else subject_in(claim.tokens)
    subject = Subject(named or _inherited_subject(claim))
    for index, token in enumerate(claim.tokens):
        if token.quantity:
            places = islice(matches(claim, index, evidence), _MAX_PLACES)
            faults = (_number_fault(claim, index, subject, *place) for place in places)
            if fault := _unless_one_agrees(faults, "is not in the evidence"):
                return f'"{token.word}" {fault}'
    if fault := _name_fault(claim, subject, evidence):
        return fault
    faults = (_sentence_fault(claim, subject, source) for source in _closest(claim, evidence))
    return _unless_one_agrees(faults, "")


def substitution(claim: Statement, evidence: Text) -> str:
    """A claim that copies a sentence but for one noun: "email support" for "phone support"."""
    return _unless_one_agrees(
        (_substitute(claim, s, evidence) for s in _closest(claim, evidence)), ""
    )


def _closest(claim: Statement, evidence: Text) -> list[Statement]:
    shared = [len(claim.keys & statement.keys) for statement in evidence.statements]
    enough = max(*shared, len(claim.keys) / 2, 1)
    closest = [s for s, n in zip(evidence.statements, shared, strict=True) if n >= enough]
    return closest[:_MAX_PLACES]


def _unless_one_agrees(faults: Iterator[str], if_none: str) -> str:
    first = next(faults, if_none)
    return first if first and all(faults) else ""


def _inherited_subject(claim: Statement) -> tuple[names.Name, ...]:
    """The subject of "It charges 2%" under a heading that is only a name."""
    for title in claim.context[-1:]:
        if list(names.proper_names(title)) == [(0, len(title))] and len(title) <= 2:
            return (names.as_name(title),)
    return ()


def matches(claim: Statement, index: int, evidence: Text) -> Iterator[tuple[Statement, int]]:
    """Where the evidence gives the claim's number at `index`."""
    quantity = claim.tokens[index].quantity
    if quantity is None:
        return
    readings = {quantity, with_label_unit(quantity, claim)}
    bound = stance.bound(claim.tokens, index)
    is_rounded = word_at(claim.tokens, index - 1) in _APPROXIMATE
    is_rounded = is_rounded or claim.tokens[index].word.endswith("illion")
    for statement, place, found in evidence.quantities:
        for given in {found, with_label_unit(found, statement)}:
            if any(_gives(given, wanted, bound, is_rounded) for wanted in readings):
                yield statement, place
                break


def _gives(given: Quantity, wanted: Quantity, bound: str, is_rounded: bool) -> bool:
    if wanted.is_given_by(given):
        return True
    if given.unit != wanted.unit or given.date or wanted.date or given.step >= wanted.step:
        return False
    gap = given.value - wanted.value
    if bound:
        return 0 < (gap if bound == ">" else -gap) < wanted.step
    return is_rounded and abs(gap) <= min(wanted.step / 2, abs(wanted.value) / 10)


def _is_anothers(claim: Statement, subject: Subject, source: Statement, span: Span) -> bool:
    """Whether the evidence clearly says this of someone else."""
    if not subject.names:
        return False
    mentions = subject.mentions(source.tokens, span)
    if any(mention.who is Who.RIVAL for mention in mentions):
        is_clear = len(subject.names[0]) <= 2
    else:
        # A name that the claim has too may be a second name of its subject.
        strangers = [source.tokens[m.start : m.end] for m in mentions if m.who is Who.STRANGER]
        is_known = bool(strangers) and bool(keys(strangers[0]) & claim.keys)
        is_clear = len(claim.keys) <= _SIMPLE_CLAIM_WORDS and not is_known
    return is_clear and subject.owns(source, span) is False


def _number_fault(
    claim: Statement, index: int, subject: Subject, source: Statement, at: int
) -> str:
    ours, theirs = (index, index + 1), (at, at + 1)
    if claim.tokens == source.tokens and subject_in(claim.tokens):
        return ""
    if stance.is_denied(claim.tokens, ours) != stance.is_denied(source.tokens, theirs):
        return "is negated on one side only"
    if {stance.bound(claim.tokens, index), stance.bound(source.tokens, at)} == {"<", ">"}:
        return "is a bound in the other direction"
    if stance.is_hedged(source.tokens, at) and not _UNCERTAIN & claim.words:
        return "is only possible or planned in the evidence"
    links = {word_at(claim.tokens, index - 1), word_at(source.tokens, at - 1)}
    if links in ({"from", "to"}, {"by", "to"}) and not stance.bound(source.tokens, at):
        return "has another part in the change"
    if _is_anothers(claim, subject, source, theirs) and subject.owns(claim, ours):
        return "is said of another subject"
    own = [span for name in subject.names for span in names.find(name, claim.tokens)]
    wording = wording_around(claim, ours, own)
    mentions = [m[:2] for m in subject.mentions(source.tokens, theirs) if m.who is Who.SELF]
    attribute = Attribute(wording.wide, Attribute.of(wording.near).modifiers)
    given = wording_around(source, theirs, mentions)
    if not attribute.fits(given) or attribute.is_replaced(wording, given):
        return "belongs to another attribute"
    return ""


def _name_fault(claim: Statement, subject: Subject, evidence: Text) -> str:
    """Whether the last name of "Acme is in Oslo" is only ever said of someone else."""
    spans = list(names.proper_names(claim.tokens)) if len(claim.keys) <= _SIMPLE_CLAIM_WORDS else []
    for start, end in spans[1:][-1:]:
        name = names.as_name(claim.tokens[start:end])
        places = [(s, span) for s in evidence.statements for span in names.find(name, s.tokens)]
        if places and all(
            span[0] > source.body
            and not set(subject.names[0] if subject.names else name) & source.words
            and _is_anothers(claim, subject, source, span)
            for source, span in places[:_MAX_PLACES]
        ):
            return f'"{" ".join(name)}" is said of another subject'
    return ""


def _sentence_fault(claim: Statement, subject: Subject, source: Statement) -> str:
    if source.tokens in (claim.tokens[at:] for at in (0, *(end + 1 for _, end in claim.labels))):
        return ""
    shared = claim.keys & source.keys
    own = {word for name in subject.names for word in name}
    clause = _closest_clause(claim, own, source)
    ours, theirs = negated_keys(claim.tokens), negated_keys(clause)
    if shared.intersection(ours) and not any(token.word in NEGATORS for token in clause):
        return "" if theirs else "the claim is negated and the evidence is not"
    is_central = theirs and (
        theirs[0] in shared or 2 * len(shared.intersection(theirs)) > len(theirs)
    )
    if is_central and not ours:
        return "the evidence is negated and the claim is not"
    # "A is faster than B" and "B is slower than A" agree.
    if stance.opposed(claim.keys, keys(clause)) != is_reversed(claim.tokens, source.tokens):
        return "the evidence says the opposite"
    if stance.has_other_letter(claim.tokens, source.tokens):
        return "the evidence says this of something else"
    said = [i for i, t in enumerate(source.tokens) if t.key in shared and t.word not in own]
    is_close = said and len(claim.keys - shared) <= 1
    if is_close and _is_anothers(claim, subject, source, (said[-1], said[-1] + 1)):
        return "the evidence says this of another subject"
    return ""


def _substitute(claim: Statement, source: Statement, evidence: Text) -> str:
    missing = meaning(claim.tokens) - evidence.keys
    if len(missing) != 1:
        return ""
    ours, theirs = ([t.key or t.word for t in s.tokens] for s in (claim, source))
    at = ours.index(next(iter(missing)))
    word = claim.tokens[at].word
    # Verbs and adverbs are what a faithful paraphrase changes most.
    if at < 2 or word.endswith(("ed", "ly", "ing")) or claim.tokens[at - 1].capital:
        return ""
    for index in range(2, len(theirs)):
        other = source.tokens[index]
        is_new = other.key and other.key not in claim.keys and other.key not in LIGHT
        is_new = is_new and not stance.is_direction(other.key)
        before = theirs[index - 2 : index] == ours[at - 2 : at]
        if is_new and before and [*theirs, "."][index + 1] == [*ours, "."][at + 1]:
            return f'the evidence has "{other.word}" where the claim has "{word}"'
    return ""


def _closest_clause(claim: Statement, subject: set[str], source: Statement) -> Sequence[Token]:
    if (CLAUSE_BREAKS | {"and"}) & claim.words:
        return source.tokens
    clauses: list[list[Token]] = [[]]
    for token in source.tokens:
        if token.word in CLAUSE_BREAKS or token.word == "and":
            clauses.append([])
        clauses[-1].append(token)

    def closeness(clause: Sequence[Token]) -> float:
        # What a clause is about counts for more than who it is about, or which way it goes.
        shared = {token for token in clause if token.key in claim.keys}
        return sum(
            0.2 if token.word in subject or stance.is_direction(token.key) else 1
            for token in shared
        )

    return max(clauses, key=closeness)


def negated_keys(tokens: Sequence[Token]) -> list[str]:
    scope = [tokens[index].key for index in sorted(stance.negated(tokens)) if tokens[index].key]
    return [key for key in scope if key not in LIGHT] or scope


def is_reversed(claim: Sequence[Token], source: Sequence[Token]) -> bool:
    """Whether "A bought B" meets "B bought A", or "A was bought by B"."""
    spans = list(islice(names.proper_names(claim), 2))
    if len(spans) < 2:
        return False
    first, second = (next(names.find(names.as_name(claim[a:b]), source), None) for a, b in spans)
    if not first or not second:
        return False
    ours = claim[spans[0][1] : spans[1][0]]
    theirs = source[min(first, second)[1] : max(first, second)[0]]
    if not (meaning(ours) and meaning(theirs)) or ours[-1].word in _SYMMETRIC:
        return False
    links = (ours[-1].word, theirs[-1].word)
    if links == ("than", "than"):
        return first > second
    if meaning(ours) != meaning(theirs) or any(
        t.word in (":", ",", "'s") for t in (*ours, *theirs)
    ):
        return False
    has_copula = any(token.word in COPULAS for token in (*ours, *theirs))
    if has_copula and links[0] != links[1] and "by" not in links:
        return False
    return (first > second) != ((links[0] == "by") != (links[1] == "by"))
