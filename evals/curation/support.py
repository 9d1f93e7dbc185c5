"""Whether any page supports a fact of a checklist. One that none does can never be recalled."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from evals.judges import CoverageItem, Judge, Judgment
from evals.judges.sentences import Sentence, evidence_sentences
from evals.judges.targets import Target, target_of
from evals.judges.words import is_negated
from evals.reading import ReadClaim, ReadReport
from evals.suites.question import Fact
from research_system.text import one_line, terms
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.passages import split_passages

_PAGES = 12
_PAGES_WITHOUT_VALUE = 3
_PASSAGES_A_PAGE = 3

Standing = Literal["supported", "unsure", "unsupported", "unjudged"]
"""Unsure: a sentence has that subject and that value, but the judge does not find the fact."""
_RANKS: dict[Standing, int] = {"unsupported": 0, "unsure": 1, "unjudged": 2, "supported": 3}


@dataclass(frozen=True)
class Support:
    standing: Standing
    url: str | None = None
    """The page that supports it or comes nearest."""
    reason: str = ""


async def find_support(facts: Sequence[Fact], corpus: Corpus, judge: Judge) -> list[Support]:
    """Each fact against its sources and the pages that a search for it finds, best first.

    The judge is asked what it is asked of a report: would one that copied the page recall the fact?
    """
    checklist = tuple(facts)
    pages = [_candidates(fact, corpus) for fact in facts]
    found = [Support("unsupported", reason="no page shares a word with it")] * len(facts)
    for rank in range(max(map(len, pages), default=0)):
        asked = [
            at for at, own in enumerate(pages) if own[rank:] and found[at].standing != "supported"
        ]
        items = [
            CoverageItem(facts[at], _as_report(pages[at][rank][1]), checklist, whole=True)
            for at in asked
        ]
        for at, judgment in zip(asked, await judge.coverage(items), strict=True):
            url, sentences = pages[at][rank]
            standing = _standing(target_of(facts[at], checklist), sentences, judgment)
            if not rank or _RANKS[standing] > _RANKS[found[at].standing]:
                found[at] = Support(standing, url, judgment.reason)
    return found


def _candidates(fact: Fact, corpus: Corpus) -> list[tuple[str, Sequence[Sentence]]]:
    """The likeliest pages, and any further one that has the fact's value."""
    hits = (hit.page for query in _wordings(fact) for hit in corpus.search(query, _PAGES))
    sources = filter(None, map(corpus.find, fact.sources))
    pages, target = {page.url: page for page in (*sources, *hits)}, target_of(fact)
    excerpts = ((url, evidence_sentences(_excerpt(fact, page))) for url, page in pages.items())
    return [
        (url, sentences)
        for rank, (url, sentences) in enumerate(excerpts)
        if rank < _PAGES_WITHOUT_VALUE
        or (target.answers and any(target.has_answers(s.text) for s in sentences))
    ]


def _wordings(fact: Fact) -> Iterator[str]:
    yield fact.text
    # The commoner words of a sentence can outweigh its name and its value.
    target = target_of(fact)
    values = [a.figure.text if a.figure else a.spellings[0] for a in target.answers]
    for name in target.names:
        yield " ".join([name, *values])


def _excerpt(fact: Fact, page: Page) -> str:
    """The page's title, and its passages that share the most telling words with the fact."""
    wanted = set(terms(" ".join([fact.text, *fact.aliases, *fact.attributes, *fact.values])))
    passages = _passages(page.text)
    spread = Counter(term for _, own in passages for term in wanted & own)
    weights = [sum(1 / spread[term] for term in sorted(wanted & own)) for _, own in passages]
    best = heapq.nlargest(_PASSAGES_A_PAGE, range(len(passages)), key=weights.__getitem__)
    # One level down, so that no heading takes the place of the title.
    body = "\n\n".join(["", *(passages[at][0] for at in sorted(best))]).replace("\n#", "\n##")
    return f"# {one_line(page.title)}{body}" if page.title.strip() else body


@lru_cache(maxsize=2_000)
def _passages(text: str) -> list[tuple[str, frozenset[str]]]:
    return [(passage, frozenset(terms(passage))) for passage in split_passages(text)]


def _as_report(sentences: Sequence[Sentence]) -> ReadReport:
    return ReadReport(
        tuple(ReadClaim(s.text, context=s.headings, block=s.block) for s in sentences)
    )


def _standing(target: Target, sentences: Sequence[Sentence], judgment: Judgment) -> Standing:
    """Pages word an attribute in more ways than a judge knows, but names and numbers stay."""
    if judgment.supported is not False:
        return "supported" if judgment.supported else "unjudged"
    is_near = target.answers and any(
        target.has_answers(s.text)
        and is_negated(s.text) == is_negated(target.text)
        and (target.is_named_in(s.text) or target.is_named_in("".join(s.headings[:1])))
        for s in sentences
    )
    return "unsure" if is_near else "unsupported"
