"""What a proposed question must pass. Those checks that cost nothing come first."""

import re
from collections.abc import Sequence

from evals.curation.drafting.proposal import (
    LEAST_FACTS,
    MISSHAPEN,
    DraftFact,
    Dropped,
    Proposal,
    Unsettled,
    Writer,
)
from evals.grading.evidence import SourcePage, normalise
from evals.judges import CoverageItem, Judge, Judgment, SupportItem
from evals.reading import read_report
from evals.suites.question import MAX_QUESTION_CHARS, Fact
from research_system.text import terms, words
from research_system.tools.corpus import Corpus

_POINTS_AT_ITS_SOURCE = re.compile(
    r"\b(?:the|this|these) (?:given |provided |above )?(?:excerpts?|passages?|snippet)\b"
    r"|\b(?:in|to|of) (?:the|this) (?:given |provided )?(?:text|document)[,?]"
    r"|\bthis (?:library|project|package|product|tool|company)\b",
    re.I,
)
_SAME_WORDS = 0.85
_LEAST_TERMS = 2


async def check(proposal: Proposal, corpus: Corpus, judge: Judge, writer: Writer) -> None:
    """Raises `Dropped`."""
    question, facts, gap = proposal.question, proposal.facts, proposal.unanswerable
    distinct = {fact.text.casefold() for fact in facts if fact.text and words(fact.answer)}
    is_whole = len(distinct) == len(facts) >= LEAST_FACTS[proposal.shape]
    is_asked = len(terms(question)) >= _LEAST_TERMS and len(question) < MAX_QUESTION_CHARS
    if not (is_whole and is_asked and bool(gap) == (proposal.shape == "unanswerable")):
        raise Dropped(MISSHAPEN)
    if _POINTS_AT_ITS_SOURCE.search(question):
        raise Dropped("not clear without the excerpt")
    asked = set(terms(question))
    if any(_holds(question, fact.answer) or asked.issuperset(terms(fact.text)) for fact in facts):
        raise Dropped("giving an answer away")
    evidence = [evidence_for(fact, corpus) for fact in facts]
    if not all(evidence):
        raise Dropped("with a quote that is not in its source")
    items = [SupportItem(fact.text, text) for fact, text in zip(facts, evidence, strict=True)]
    if not all(_verdicts(await judge.support(items))):
        raise Dropped("with a fact that its quote does not support")
    if gap and await writer.is_answered(gap):
        raise Dropped("whose unanswerable part has an answer")
    if 2 * await _known(facts, await writer.from_memory(question), judge) > len(facts):
        raise Dropped("answered without the documents")


def evidence_for(fact: DraftFact, corpus: Corpus) -> str:
    """The quote in its setting. Empty if it is not in its source."""
    page = corpus.pages.get(fact.source)
    return (page and SourcePage(page).excerpt(fact.quote)) or ""


def is_duplicate(proposal: Proposal, kept: Sequence[Proposal]) -> bool:
    """Whether it asks the same as a question that was kept, or mostly for facts that are taken."""
    taken = {_key(fact) for other in kept for fact in other.facts}
    taken |= {fact.text.casefold() for other in kept for fact in other.facts}
    again = sum(_key(fact) in taken or fact.text.casefold() in taken for fact in proposal.facts)
    asked = set(terms(proposal.question))
    others = (set(terms(other.question)) for other in kept)
    is_alike = any(len(asked & other) >= _SAME_WORDS * len(asked | other) for other in others)
    return is_alike or 2 * again >= len(proposal.facts)


def _key(fact: DraftFact) -> str:
    return " ".join([fact.source, normalise(fact.quote), *words(fact.answer)])


def _holds(text: str, phrase: str) -> bool:
    return f" {' '.join(words(phrase))} " in f" {' '.join(words(text))} "


async def _known(facts: Sequence[DraftFact], answer: str, judge: Judge) -> int:
    """How many of the facts an answer has, in the same words or in the judge's view."""
    report, checklist = read_report(answer), tuple(Fact(text=fact.text) for fact in facts)
    rest = [
        own for own, fact in zip(checklist, facts, strict=True) if not _holds(answer, fact.answer)
    ]
    items = [CoverageItem(fact, report, checklist) for fact in rest if report.asserted]
    return len(facts) - len(rest) + sum(_verdicts(await judge.coverage(items)) if items else [])


def _verdicts(judgments: Sequence[Judgment]) -> list[bool]:
    if failed := next((judgment for judgment in judgments if judgment.supported is None), None):
        raise Unsettled(f"that the judge could not judge ({failed.reason:.100})")
    return [bool(judgment.supported) for judgment in judgments]
