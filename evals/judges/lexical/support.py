"""Does evidence support a claim?

The score is the weighted share of the claim's words that the evidence has. Sharing words is not
enough where a name is missing or a detail differs, so each of those is a veto.
"""

import re
from functools import cached_property

from evals.judges.lexical import names
from evals.judges.lexical.attributes import LIGHT, meaning
from evals.judges.lexical.contradictions import contradiction, matches, negated_keys, substitution
from evals.judges.lexical.statements import Statement, Text, read_evidence
from evals.judges.lexical.tokens import Token, fold, keys, spellings_of
from evals.judges.lexical.vocabulary import DENIALS, NAME_PREFIXES, NEGATORS, RANKS, STOP_WORDS

VETOED = 0.2
"""What a veto multiplies a score by. Vetoed items keep their order but rank below the rest."""

_LIGHT_WEIGHT = 0.4
_NAME_WEIGHT = 1.5
_MIN_SHARE = 0.5
_CAPITAL = re.compile(r"[A-Z](?<![A-Za-z].)")
_TOO_FEW = "too few of the claim's words are in the evidence"


class Evidence:
    """Most evidence is ruled out by a glance at its letters, so it is parsed only on demand."""

    def __init__(self, text: str) -> None:
        self._raw = text
        self.folded = fold(text)
        self._lower = self.folded.lower()

    @cached_property
    def text(self) -> Text:
        return read_evidence(self._raw)

    @cached_property
    def initials(self) -> str:
        return "".join(_CAPITAL.findall(self.folded)).lower()

    def may_have(self, token: Token) -> bool:
        return any(map(self._lower.__contains__, spellings_of(token.key)))


def support(claim: Text, evidence: Evidence) -> tuple[float, str]:
    """The score of the claim's least supported sentence, and why it is not higher."""
    results = [_sentence(s, evidence) for s in claim.statements if any(t.key for t in s.tokens)]
    return min(results, default=(0.0, "the claim has no words to check"))


def veto(claim: Text, evidence: Evidence) -> str:
    """A name, number, subject, negation or direction that differs, however alike the words."""
    faults = (
        _missing_name(s, evidence) or contradiction(s, evidence.text) for s in claim.statements
    )
    return next(filter(None, faults), "")


def is_copied(claim: Text, evidence: Evidence) -> bool:
    """Whether each sentence is one of the evidence's own, under labels that stand there too."""

    def is_copy(ours: Statement, theirs: Statement) -> bool:
        setting = theirs.keys.union(*map(keys, theirs.context))
        is_same = _words(ours) == _words(theirs) and theirs.tokens[-1].word != "?"
        return is_same and ours.keys <= setting and (not theirs.labels or theirs.keys <= ours.keys)

    sources = evidence.text.statements
    return all(any(is_copy(ours, theirs) for theirs in sources) for ours in claim.statements)


def _words(statement: Statement) -> list[str]:
    return [token.word for token in statement.tokens[statement.body :] if token.word != "."]


def _sentence(claim: Statement, evidence: Evidence) -> tuple[float, str]:
    weights = {token.key: (token, _weight(token)) for token in claim.tokens if token.key}.values()
    total = sum(weight for _, weight in weights)
    at_most = sum(w for token, w in weights if token.quantity or evidence.may_have(token)) / total
    if at_most < _MIN_SHARE:
        return at_most * VETOED, _TOO_FEW
    if fault := _missing_name(claim, evidence):
        return at_most * VETOED, fault
    text = evidence.text
    found = text.keys | {
        token.key
        for index, token in enumerate(claim.tokens)
        if token.quantity and any(matches(claim, index, text))
    }
    share = sum(weight for token, weight in weights if token.key in found) / total
    said = meaning(token for token in claim.tokens[claim.body :] if not token.capital)
    # Names alone are no support: something of what is said about them must be there.
    is_said = not said or said & found or found - text.keys or "than" in claim.words
    if share < _MIN_SHARE or not is_said:
        return share * VETOED, _TOO_FEW
    if fault := contradiction(claim, text) or substitution(claim, text) or _overstated(claim, text):
        return share * VETOED, fault
    return share, _TOO_FEW


def _overstated(claim: Statement, evidence: Text) -> str:
    """A rank, a multiple or a denial is a claim's whole point, however few words it takes."""
    words = frozenset().union(*(statement.words for statement in evidence.statements))
    for token in claim.tokens[claim.body :]:
        if token.word in RANKS and token.word not in words and token.key not in evidence.keys:
            return f'"{token.word}" is not in the evidence'
    is_denial = negated_keys(claim.tokens) and claim.words & {"not", "never"}
    if is_denial and not words & (NEGATORS | DENIALS) and "until" not in claim.words:
        return "the claim is negated and the evidence is not"
    return ""


def _weight(token: Token) -> float:
    if token.key in LIGHT:
        return _LIGHT_WEIGHT
    return _NAME_WEIGHT if token.capital or token.quantity else 1.0


def _missing_name(claim: Statement, evidence: Evidence) -> str:
    for start, end in names.proper_names(claim.tokens):
        name = [token for token in claim.tokens[start:end] if token.key and len(token.word) > 1]
        if any(end == label[1] for label in claim.labels[1:]):
            continue  # A column's title, which the report chose.
        for token in name:
            if evidence.may_have(token) or names.is_ordinary(token):
                continue
            if token is not name[-1] and _goes_by_surname(name, evidence):
                break
            initials = "".join(part.word[0] for part in name)
            is_acronym = len(token.word) <= 4 and token.word in evidence.initials
            has_initials = len(name) > 1 and initials.upper() in evidence.folded
            if not (is_acronym or has_initials):
                return f'"{token.word}" is not in the evidence'
    return ""


def _goes_by_surname(name: list[Token], evidence: Evidence) -> bool:
    """Whether the evidence calls "Jo Doe" just "Doe", and names no other Doe."""
    surname = name[-1]
    if names.is_ordinary(surname) or name[0].word in NAME_PREFIXES:
        return False
    found = re.findall(
        rf"(\b[A-Z][\w.]{{0,30}} )?\b{re.escape(surname.word.title())}\b", evidence.folded
    )
    given = {word.strip().lower() for word in found if not word.endswith(". ") or len(word) == 3}
    return "" in found and given <= {"", *STOP_WORDS, *(token.word for token in name)}
