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
from evals.judges.overlap import overlap_of
from evals.judges.sentences import Sentence, evidence_sentences, is_copied, report_sentences
from evals.judges.targets import Target, target_of
from evals.judges.values import find_values, plain_figures
from evals.judges.words import capitalised, content_words, is_negated
from evals.reading.cues import NOT_FOUND
from research_system.languages.phrases import is_other_script

VERSION = 2
"""Raise it with any change to a score. tests/evals/judges/test_golden.py notices one."""

_ENOUGH_WORDS, _NEAR_COPY = 0.75, 0.9
_TOO_FEW = "too few of its words are there"
_CLAUSE = re.compile(r"[;；]|,? (?:while|whereas|but) ")
_LISTED = re.compile(r", |,? and |[，、]")


@dataclass(frozen=True, kw_only=True)
class LexicalJudge(Thresholds):
    name: ClassVar[str] = "lexical"
    support_threshold: float = 0.43
    coverage_threshold: float = 0.34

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
    best = max(excerpt, key=lambda s: (len(s.words & content_words(claim)), matcher.weight([s])))
    subject = "".join(capitalised(claim)[:1])
    said = content_words(claim) - content_words(subject)
    near = [s for s in excerpt if s is best or said & s.words]
    near = [s for s in near if not subject or _is_said_of(subject, s)]
    given = [v for s in near for text in (s.text, *s.headings) for v in find_values(text)]
    for value in find_values(claim):
        if not value.loose and not any(map(value.is_given_by, given)):
            return share * VETOED, f'the evidence does not give "{value.text}" for this'
    known = frozenset().union(*(s.words | s.heading_words for s in sentences))
    for name in capitalised(claim):
        if content_words(name) and not content_words(name) & known:
            return share * VETOED, f'"{name}" is not in the evidence'
    clause = max(
        _CLAUSE.split(best.text), key=lambda c: len(content_words(c) & content_words(claim))
    )
    if is_negated(claim) != is_negated(clause):
        return share * VETOED, "it is negated on one side only"
    # With no capitals to show a name by, any word that is missing may be one.
    return (share * VETOED if is_other_script(claim) and share < _NEAR_COPY else share), _TOO_FEW


def _is_said_of(subject: str, sentence: Sentence) -> bool:
    """Whether a sentence or its headings have a word of the subject, or it opens with no name."""
    has_name = any(map(sentence.text.startswith, capitalised(sentence.text)))
    return not has_name or bool(content_words(subject) & (sentence.words | sentence.heading_words))


def _coverage(item: CoverageItem) -> tuple[float, str]:
    target, sentences = target_of(item.fact, item.checklist), report_sentences(item)
    if is_copied(target.text, sentences):
        return 1.0, ""
    if target.is_long:
        found = overlap_of(target.text, list(windows(sentences, join_blocks=False)))
        share = found.in_passage + (1 - found.in_passage) * found.pairs / 2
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
        return (VETOED / 2, faults[0]) if faults else (0.0, "the value is not in the text")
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
    if target.names and not target.is_subject_of(clause, sentence, sentences):
        return "the value is not said of this subject"
    if is_negated(clause) != is_negated(target.text):
        return "it is negated on one side only"
    said = content_words(clause) | content_words(" ".join(sentence.headings[1:][-1:]))
    own = content_words(target.text) & target.attribute
    if not target.answers:
        # A gap is named in a word or two, which must not be another attribute's.
        is_brief = NOT_FOUND.search(target.text) and not said & target.other_attributes
        return _TOO_FEW if len(own & said) < (0.5 if is_brief else _ENOUGH_WORDS) * len(own) else ""
    if is_strict and 2 * len(target.attribute & said) < len(own) + (len(own) == 2):
        return "the value is said of something else"
    # A name or a measure says much by itself. A bare figure can stand anywhere by chance.
    figures = [answer.figure for answer in target.answers if answer.figure]
    is_bare = any(not (figure.unit or figure.dates) for figure in figures) and said - own
    is_another = (figures or target.has_siblings) and said & target.other_attributes
    if own and not target.attribute & said and (is_bare or is_another):
        return "the value belongs to another attribute"
    return ""
