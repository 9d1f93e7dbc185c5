"""The `lexical` judge, for reports that copy sentences from their sources.

It looks for the same words, names and values. It knows no synonyms and does no inference.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from evals.judges.excerpts import Matcher, windows
from evals.judges.judge import VETOED, CoverageItem, Judgment, SupportItem, Thresholds
from evals.judges.languages import unmeasured
from evals.judges.sentences import Sentence, evidence_sentences, is_copied, report_sentences
from evals.judges.targets import Target, target_of
from evals.judges.values import find_values, plain_figures
from evals.judges.words import capitalised, content_words, is_negated

VERSION = 2
"""Raise it with any change to a score. tests/judges/test_golden.py notices one."""

_ENOUGH_WORDS = 0.75
_TOO_FEW = "too few of its words are there"
_CLAUSE = re.compile(r"[;；]|,? (?:while|whereas|but) ")
_LISTED = re.compile(r", |,? and |[，、]")


@dataclass(frozen=True, kw_only=True)
class LexicalJudge(Thresholds):
    name: ClassVar[str] = "lexical"
    support_threshold: float = 0.43
    coverage_threshold: float = 0.46

    @property
    def version(self) -> str:
        return self._version(str(VERSION))

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return [
            unmeasured(item, other_scripts=True) or self._judgment("support", *_support(item))
            for item in items
        ]

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return [
            unmeasured(item, other_scripts=True) or self._judgment("coverage", *_coverage(item))
            for item in items
        ]


def _support(item: SupportItem) -> tuple[float, str]:
    """The share of a claim's words in the evidence, unless a value, name or negation differs."""
    claim, sentences = plain_figures(item.claim), evidence_sentences(item.evidence)
    if not sentences or not (content_words(claim) or find_values(claim)):
        return 0.0, "there are no words to check"
    if is_copied(claim, sentences):
        return 1.0, ""
    matcher = Matcher(claim, sentences)
    excerpt, share = matcher.excerpt(), matcher.overlap(sentences)
    best = max(excerpt, key=lambda sentence: matcher.weight([sentence]))
    given = [v for s in excerpt for text in (s.text, *s.headings) for v in find_values(text)]
    for value in find_values(claim):
        if not value.loose and not any(map(value.is_given_by, given)):
            return share * VETOED, f'"{value.text}" is not in the evidence'
    known = frozenset().union(*(s.words | s.heading_words for s in sentences))
    for name in capitalised(claim):
        if content_words(name) and not content_words(name) & known:
            return share * VETOED, f'"{name}" is not in the evidence'
    clause = max(
        _CLAUSE.split(best.text), key=lambda c: len(content_words(c) & content_words(claim))
    )
    if is_negated(claim) != is_negated(clause):
        return share * VETOED, "it is negated on one side only"
    return share, _TOO_FEW


def _coverage(item: CoverageItem) -> tuple[float, str]:
    target, sentences = target_of(item.fact, item.checklist), report_sentences(item)
    if is_copied(target.text, sentences):
        return 1.0, ""
    if target.is_long:
        matcher = Matcher(target.text, sentences)
        share = max(map(matcher.overlap, windows(sentences, join_blocks=False)), default=0.0)
        return (share * VETOED if item.whole and share < _ENOUGH_WORDS else share), _TOO_FEW
    is_strict = item.whole or not (target.answers and (target.names or target.is_reply))
    faults = [
        _fault(target, clause, sentence, sentences, is_strict=is_strict)
        for sentence in sentences
        if target.has_answers(sentence.text)
        for clause in _clauses(target, sentence.text)
        if target.has_answers(clause)
    ]
    if all(faults):
        return (VETOED / 2, faults[0]) if faults else (0.0, "the value is not in the report")
    if target.is_one_of_many(sentences):
        return VETOED / 2, "the report gives several different values"
    return 1.0, ""


def _clauses(target: Target, text: str) -> Iterator[str]:
    """A sentence about several of the checklist's subjects is read a subject at a time."""
    for clause in _CLAUSE.split(text):
        is_list = target.names_a_rival(clause) and len(find_values(clause)) > 1
        yield from _LISTED.split(clause) if is_list else [clause]


def _fault(
    target: Target,
    clause: str,
    sentence: Sentence,
    sentences: Sequence[Sentence],
    *,
    is_strict: bool,
) -> str:
    """Why a clause that has a fact's value does not assert the fact. Empty if it does."""
    if target.names and not _is_about(target, clause, sentence, sentences):
        return "the value is not said of this subject"
    if is_negated(clause) != is_negated(target.text):
        return "it is negated on one side only"
    said = content_words(clause) | content_words(" ".join(sentence.headings[1:][-1:]))
    own = content_words(target.text) & target.attribute
    if not target.answers:
        return _TOO_FEW if len(own & said) < _ENOUGH_WORDS * len(own) else ""
    if is_strict and 2 * len(target.attribute & said) < len(own) + (len(own) == 2):
        return "the value is said of something else"
    # A name or a measure says much by itself. A bare figure can stand anywhere by chance.
    figures = [answer.figure for answer in target.answers if answer.figure]
    is_bare = any(not figure.unit for figure in figures) and said - own
    is_another = (figures or target.has_siblings) and said & target.other_attributes
    if own and not target.attribute & said and (is_bare or is_another):
        return "the value belongs to another attribute"
    return ""


def _is_about(target: Target, clause: str, sentence: Sentence, report: Sequence[Sentence]) -> bool:
    """The subject is the name nearest at hand: in the clause, its label, before it or above it."""
    label, _, body = clause.rpartition(": ")
    is_figure = any(answer.figure for answer in target.answers)
    others = [name for name in target.strangers(body) if " " in name or not body.startswith(name)]
    if target.is_named_in(body):
        return True
    if is_figure and (target.names_a_rival(body) or any(" " in name for name in others)):
        return False
    if not label and target.names_a_rival(body):
        return False
    earlier = [s.text for s in report[: sentence.place] if s.block == sentence.block][::-1]
    for text in (label, sentence.text.partition(clause)[0], *earlier, *sentence.headings[::-1]):
        if target.names_a_rival(text) and text is not label:
            return False
        if target.is_named_in(text):
            return True
        if target.names_a_rival(text) or (text is label and _is_another(target, text)):
            return False
    return False


def _is_another(target: Target, label: str) -> bool:
    """A label is a subject's name, or an attribute's, or both: "Journey time, Nevara Ferry"."""
    return any(name == label or " " in name for name in target.strangers(label))
