"""Does evidence support a claim?

The score is the share of the claim's words that the evidence has. Sharing words is not enough
where a number, a name, a negation or a direction differs, so each of those is a veto.
"""

import math
from collections.abc import Iterator, Sequence

from evals.judges.lexical import names, stance
from evals.judges.lexical.attributes import LIGHT, Attribute, meaning, wording_around
from evals.judges.lexical.facts import subject_in, with_label_unit
from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.statements import Statement, Text
from evals.judges.lexical.subjects import Subject, Who
from evals.judges.lexical.tokens import Span, Token, keys, word_at
from evals.judges.lexical.vocabulary import CLAUSE_BREAKS, COPULAS, NEGATORS

VETOED = 0.3
"""What a veto multiplies a score by. Vetoed items keep their order but rank below the rest."""

_LIGHT_WEIGHT = 0.4
_NUMBER_WEIGHT = 1.5
_APPROXIMATE = ("about", "around", "approximately", "roughly", "nearly", "almost", "some")
_SYMMETRIC = ("and", "with", "or", ",")


def support(claim: Text, evidence: Text) -> tuple[float, str]:
    """The score of the claim's least supported sentence, and why it is not higher."""
    results = [_sentence(statement, evidence) for statement in claim.statements]
    judged = [result for result in results if result is not None]
    return min(judged, default=(0.0, "the claim has no words to check"))


def _sentence(claim: Statement, evidence: Text) -> tuple[float, str] | None:
    weights = {key: _LIGHT_WEIGHT if key in LIGHT else 1.0 for key in sorted(claim.keys)}
    numbers = [index for index, token in enumerate(claim.tokens) if token.quantity]
    total = sum(weights.values()) + _NUMBER_WEIGHT * len(numbers)
    if not total:
        return None
    anywhere = claim.keys & evidence.keys
    together = max((claim.keys & found for found in evidence.passages), key=len, default=anywhere)
    words = sum(w * ((key in anywhere) + (key in together)) / 2 for key, w in weights.items())
    matched = sum(any(True for _ in _matches(claim, index, evidence)) for index in numbers)
    score = (words + _NUMBER_WEIGHT * matched) / total
    if score > VETOED:
        fault = _missing_name(claim, evidence) or contradiction(claim, evidence)
        if fault:
            return score * VETOED, fault
    return score, "too few of the claim's words are in the evidence"


def contradiction(claim: Statement, evidence: Text) -> str:
    """How the evidence says something else than the claim, if it does."""
    own = subject_in(claim.tokens) or _inherited_subject(claim)
    subject = Subject(own, ordinary=evidence.lower_case) if own else Subject(())
    for index, token in enumerate(claim.tokens):
        if token.quantity:
            faults = []
            for place in _matches(claim, index, evidence):
                faults.append(_number_fault(claim, index, subject, *place))
                if not faults[-1] or len(faults) > 50:
                    break
            if all(faults):
                return f'"{token.word}" {faults[0] if faults else "is not in the evidence"}'
    shared = [len(claim.keys & statement.keys) for statement in evidence.statements]
    most = max(shared, default=0)
    closest = [s for s, n in zip(evidence.statements, shared, strict=True) if n == most][:20]
    faults = [_sentence_fault(claim, subject, statement) for statement in closest]
    return faults[0] if faults and all(faults) else ""


def _inherited_subject(claim: Statement) -> tuple[names.Name, ...]:
    """The subject of "It charges 2%" under a heading that is only a name."""
    for title in claim.context[-1:]:
        if list(names.proper_names(title)) == [(0, len(title))] and len(title) <= 2:
            return (names.as_name(title),)
    return ()


def _matches(claim: Statement, index: int, evidence: Text) -> Iterator[tuple[Statement, int]]:
    """Where the evidence gives the claim's number at `index`."""
    quantity = claim.tokens[index].quantity
    if quantity is None:
        return
    readings = {quantity, with_label_unit(quantity, claim)}
    bound = stance.bound(claim.tokens, index)
    is_rounded = word_at(claim.tokens, index - 1) in _APPROXIMATE
    is_rounded = is_rounded or claim.tokens[index].word.endswith("illion")
    for statement, place, found in evidence.quantities:
        for given in (found, with_label_unit(found, statement)):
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
    return is_rounded and math.fabs(gap) <= min(wanted.step / 2, abs(wanted.value) / 10)


def _number_fault(
    claim: Statement, index: int, subject: Subject, source: Statement, at: int
) -> str:
    ours, theirs = (index, index + 1), (at, at + 1)
    if stance.is_denied(claim.tokens, ours) != stance.is_denied(source.tokens, theirs):
        return "is negated on one side only"
    if {stance.bound(claim.tokens, index), stance.bound(source.tokens, at)} == {"<", ">"}:
        return "is a bound in the other direction"
    links = {word_at(claim.tokens, index - 1), word_at(source.tokens, at - 1)}
    if links in ({"from", "to"}, {"by", "to"}) and not stance.bound(source.tokens, at):
        return "has another part in the change"
    own = [span for name in subject.names for span in names.find(name, claim.tokens)]
    if subject.names and subject.owns(claim, ours) and subject.owns(source, theirs) is False:
        return "is said of another subject"
    wording = wording_around(claim, ours, own)
    mentions = [m[:2] for m in subject.mentions(source.tokens, theirs) if m.who is Who.SELF]
    found = wording_around(source, theirs, mentions)
    attribute = Attribute(wording.wide, Attribute.of(wording.near).modifiers)
    if attribute.is_contradicted(found) or not attribute.fits(found):
        return "belongs to another attribute"
    return ""


def _missing_name(claim: Statement, evidence: Text) -> str:
    tokens = claim.tokens
    for start, end in names.proper_names(tokens, evidence.lower_case):
        name = tokens[start:end]
        if any(end == label[1] for label in claim.labels[1:]):
            continue
        missing = [t for t in name if t.key and t.key not in evidence.keys and len(t.word) > 1]
        unusual = [token for token in missing if not names.is_ordinary(token)]
        if unusual and not _is_abbreviated(name, evidence):
            return f'"{unusual[0].word}" is not in the evidence'
    return ""


def _is_abbreviated(name: Sequence[Token], evidence: Text) -> bool:
    """Whether the evidence has the initials of a name, or the name behind some initials."""
    if len(name) > 1:
        return "".join(token.word[0] for token in name) in evidence.keys
    return len(name[0].word) <= 5 and any(
        name[0].word in "".join(token.word[0] for token in s.tokens if token.capital and token.key)
        for s in evidence.statements
    )


def _sentence_fault(claim: Statement, subject: Subject, source: Statement) -> str:
    shared = claim.keys & source.keys
    if 2 * len(shared) < len(claim.keys):
        return ""
    clause = _closest_clause(claim, source)
    ours, theirs = _negated_keys(claim.tokens), _negated_keys(clause)
    if ours & shared and not theirs and not NEGATORS & source.words:
        return "the claim is negated and the evidence is not"
    if theirs and not ours and 2 * len(theirs & claim.keys) >= len(theirs):
        return "the evidence is negated and the claim is not"
    if stance.opposed(claim.keys, keys(clause)):
        return "the evidence says the opposite"
    if _is_reversed(claim.tokens, source.tokens):
        return "the evidence has the two parties the other way round"
    if subject.names:
        own = {word for name in subject.names for word in name}
        said = [i for i, t in enumerate(source.tokens) if t.key in shared and t.word not in own]
        last = (said[-1], said[-1] + 1) if said else None
        mentions = subject.mentions(source.tokens)
        is_confusable = any(m.who is Who.RIVAL for m in mentions) or len(claim.keys - shared) <= 1
        if last and is_confusable and subject.owns(source, last) is False:
            return "the evidence says this of another subject"
    return ""


def _closest_clause(claim: Statement, source: Statement) -> Sequence[Token]:
    clauses: list[list[Token]] = [[]]
    for token in source.tokens:
        if token.word in CLAUSE_BREAKS:
            clauses.append([])
        clauses[-1].append(token)
    if len(clauses) == 1 or CLAUSE_BREAKS & claim.words:
        return source.tokens
    return max(clauses, key=lambda clause: len(keys(clause) & claim.keys))


def _negated_keys(tokens: Sequence[Token]) -> frozenset[str]:
    scope = [tokens[index] for index in stance.negated(tokens)]
    return meaning(scope) or keys(scope)


def _is_reversed(claim: Sequence[Token], source: Sequence[Token]) -> bool:
    """Whether "A bought B" meets "B bought A", or "A was bought by B"."""
    spans = list(names.proper_names(claim))
    if len(spans) < 2:
        return False
    first, second = (
        next(names.find(names.as_name(claim[a:b]), source), None) for a, b in spans[:2]
    )
    if not first or not second or first == second:
        return False
    ours = claim[spans[0][1] : spans[1][0]]
    theirs = _between(source, first, second)
    if not meaning(ours) or meaning(ours) != meaning(theirs) or ours[-1].word in _SYMMETRIC:
        return False
    if ours[-1].word != theirs[-1].word and "by" not in (ours[-1].word, theirs[-1].word):
        plain = [not any(token.word in COPULAS for token in part) for part in (ours, theirs)]
        if not all(plain):
            return False
    return (first > second) != ((ours[-1].word == "by") != (theirs[-1].word == "by"))


def _between(tokens: Sequence[Token], one: Span, other: Span) -> Sequence[Token]:
    return tokens[min(one, other)[1] : max(one, other)[0]]
