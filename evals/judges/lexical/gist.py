"""Does a report give the main part of a long fact, one that has no single value?"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from evals.judges.lexical import stance
from evals.judges.lexical.attributes import meaning
from evals.judges.lexical.contradictions import contradiction, negated_keys
from evals.judges.lexical.coverage import in_text
from evals.judges.lexical.facts import Target
from evals.judges.lexical.quantities import Quantity
from evals.judges.lexical.statements import Statement, Text
from evals.judges.lexical.subjects import Who
from evals.judges.lexical.tokens import keys

_LONG_FACT_WORDS = 13
_MAX_SPREAD = 6
_NEAR_COPY = 0.7
_PAIR_WEIGHT = 0.5
_SPREAD_POWER = 1.5
_PASSAGE_WORDS = 90
_CANDIDATES = 3


class Match(NamedTuple):
    """How much of a fact one passage has, and what in it rules the fact out."""

    score: float
    fault: str
    passage: Sequence[Statement]

    @property
    def text(self) -> str:
        """The passage under its nearest heading, unless that is the report's question."""
        claims = list(dict.fromkeys(s.claim for s in self.passage if s.claim))
        headings = claims[0].context[-1:] if self.passage[0].titles else ()
        return "\n".join([*(f"# {title}" for title in headings), *(claim.text for claim in claims)])


def best_matches(target: Target, report: Text, *, whole: bool) -> list[Match]:
    """The few passages that have most of the fact's words, the best first."""
    fact = target.statement
    passages = _passages(report)
    found = [frozenset().union(*(s.keys for s in passage)) & fact.keys for passage in passages]
    # A word that is all over the report says little about whether this fact is there.
    spread = Counter(key for own in found for key in own)
    weights = {
        key: 1 / min(spread[key] or 1, _MAX_SPREAD) ** _SPREAD_POWER for key in sorted(fact.keys)
    }
    numbers = _numbers([fact])
    total, pairs = sum(weights.values()) + len(numbers), _pairs([fact])
    # The shorter the fact, the less of it may be missing.
    strictness = max(1, _LONG_FACT_WORDS / (len(weights) + len(numbers) or 1))
    scored = []
    for passage, own in zip(passages, found, strict=True):
        if own:
            own |= keys(token for title in passage[0].titles[-1:] for token in title)
            matched = len(numbers) - len(_missing(numbers, _numbers(passage)))
            share = (sum(weight for key, weight in weights.items() if key in own) + matched) / total
            together = len(pairs & _pairs(passage)) / (len(pairs) or 1)
            score = (share + (1 - share) * _PAIR_WEIGHT * together) ** strictness
            scored.append((score, share, passage))
    scored.sort(key=lambda entry: -entry[0])
    return [
        Match(score, _fault(target, passage, report, share, whole), passage)
        for score, share, passage in scored[:_CANDIDATES]
    ]


def _passages(report: Text) -> list[list[Statement]]:
    """Paragraphs, list items and table rows. A long one is cut, or it would hold any fact."""
    passages: list[list[Statement]] = []
    size = 0
    for statement in report.statements:
        size += len(statement.tokens)
        if not (statement.continues and passages) or size > _PASSAGE_WORDS:
            passages.append([])
            size = len(statement.tokens)
        passages[-1].append(statement)
    return passages


def _fault(
    target: Target, passage: Sequence[Statement], report: Text, share: float, whole: bool
) -> str:
    fact = target.statement
    wanted, given = _numbers([fact]), _numbers(passage)
    missing = _missing(wanted, given)
    if whole and share < _NEAR_COPY:
        return "only a part of the fact is in the report"
    stated = {number.kind for number in wanted if number not in missing}
    instead = {q.kind for q in given if not any(number.is_given_by(q) for number in wanted)}
    differs = {number.kind for number in missing} & instead
    said = max(passage, key=lambda statement: len(statement.keys & fact.keys))
    # Where a sentence says little besides the fact's words, a difference is about the fact.
    is_tight = 3 * len(meaning(said.tokens) & fact.keys) >= 2 * len(meaning(said.tokens))
    is_copy = share >= _NEAR_COPY and (is_tight or whole)
    if is_copy and (whole or differs or not missing):
        return contradiction(fact, Text(passage)) or _sentence_fault(target, report, said)
    if differs - stated - {"", "date"} or (is_tight and differs - stated):
        return "the report gives another number"
    if is_copy and {number.kind for number in missing} - {"date"} and not stated - {"date"}:
        return "the report leaves out the number"
    return _sentence_fault(target, report, said) if is_tight else ""


def _sentence_fault(target: Target, report: Text, said: Statement) -> str:
    fact, subject = target.statement, in_text(target.subject, report)
    mentions = subject.mentions(said.tokens)
    is_named = any(mention.who is Who.SELF for mention in mentions)
    is_new = mentions and not keys(said.tokens[mentions[0].start : mentions[0].end]) <= fact.keys
    if subject.names and is_new and not is_named and not subject.is_topic_of(said):
        return "the report says this of another subject"
    if stance.opposed(fact.keys, said.keys):
        return "the report says the opposite"
    ours, theirs = negated_keys(fact.tokens), negated_keys(said.tokens)
    if bool(ours) != bool(theirs) and (ours or theirs)[0] in fact.keys & said.keys:
        return "the fact is negated on one side only"
    return ""


def _numbers(passage: Sequence[Statement]) -> list[Quantity]:
    return [token.quantity for s in passage for token in s.tokens if token.quantity]


def _missing(wanted: Sequence[Quantity], given: Sequence[Quantity]) -> list[Quantity]:
    return [number for number in wanted if not any(map(number.is_given_by, given))]


def _pairs(passage: Sequence[Statement]) -> set[tuple[str, str]]:
    return {pair for s in passage for pair in pairwise(t.key for t in s.tokens if t.key)}
