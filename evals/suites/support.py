"""Whether any page supports a fact of a checklist. One that none does can never be recalled."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from evals.judges import Judge, Judgment, SupportItem
from evals.judges.lexical import stance
from evals.judges.lexical.coverage import in_text, value_coverage
from evals.judges.lexical.facts import Target, Value, target_of
from evals.judges.lexical.statements import Text, read_evidence
from evals.judges.lexical.subjects import Who
from evals.suites.question import Fact
from research_system.text import one_line, terms
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.passages import split_passages

_PAGES = 12
_PASSAGES_A_PAGE = 3

Standing = Literal["supported", "unsure", "unsupported", "unjudged"]
"""Unsure: a page gives that subject that value, but the judge cannot tell that it means this."""
_RANKS: dict[Standing, int] = {"unsupported": 0, "unsure": 1, "unjudged": 2, "supported": 3}


@dataclass(frozen=True)
class Support:
    standing: Standing
    url: str | None = None
    """The page that supports it or comes nearest."""
    reason: str = ""


async def find_support(facts: Sequence[Fact], corpus: Corpus, judge: Judge) -> list[Support]:
    """Each fact against its sources and the pages that a search for it finds, best first."""
    pages = [_candidates(fact, corpus) for fact in facts]
    found = [Support("unsupported", reason="no page shares a word with it")] * len(facts)
    for rank in range(max(map(len, pages), default=0)):
        asked = [
            at for at, own in enumerate(pages) if own[rank:] and found[at].standing != "supported"
        ]
        items = [SupportItem(facts[at].text, _excerpt(facts[at], pages[at][rank])) for at in asked]
        for at, item, judgment in zip(asked, items, await judge.support(items), strict=True):
            standing = _standing(target_of(facts[at]), item, judgment, judge)
            if not rank or _RANKS[standing] > _RANKS[found[at].standing]:
                found[at] = Support(standing, pages[at][rank].url, judgment.reason)
    return found


def _candidates(fact: Fact, corpus: Corpus) -> list[Page]:
    hits = (hit.page for query in _wordings(fact) for hit in corpus.search(query, _PAGES))
    sources = filter(None, map(corpus.find, fact.sources))
    return list({page.url: page for page in (*sources, *hits)}.values())


def _wordings(fact: Fact) -> Iterator[str]:
    yield fact.text
    # The commoner words of a sentence can outweigh its name and its value.
    target = target_of(fact)
    values = " ".join(t.word for value in target.values for t in value.spellings[0])
    for name in target.subject.names:
        yield " ".join([*name, values])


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


def _standing(target: Target, item: SupportItem, judgment: Judgment, judge: Judge) -> Standing:
    """Pages word an attribute in more ways than a judge knows, but names and numbers stay."""
    if judgment.supported is None:
        return "unjudged"
    is_lexical = judge.name == "lexical"
    if not (target.values and target.subject.names) or (judgment.supported and not is_lexical):
        return "supported" if judgment.supported else "unsupported"
    text = read_evidence(item.evidence)
    if all(_is_given(target, value, text) for value in target.values):
        is_sure = judgment.supported or (is_lexical and value_coverage(target, text)[0] == 1)
        return "supported" if is_sure else "unsure"
    return _if_apart(target, text) if judgment.supported else "unsupported"


def _if_apart(target: Target, text: Text) -> Standing:
    """A page about many subjects has all the words of many a false fact."""
    subject = in_text(target.subject, text)
    places = [(s, span) for v in target.values for s in text.statements for span in v.find(s)]
    if not places or any(subject.owns(s, span) is not False for s, span in places):
        return "supported"
    named = (m.who is Who.SELF for s, span in places for m in subject.mentions(s.tokens, span))
    return "unsure" if any(named) else "unsupported"


def _is_given(target: Target, value: Value, text: Text) -> bool:
    subject, fact = in_text(target.subject, text), target.statement
    denied = any(stance.is_denied(fact.tokens, span) for span in value.find(fact))
    return any(
        subject.owns(statement, span) and stance.is_denied(statement.tokens, span) == denied
        for statement in text.statements
        for span in value.find(statement)
    )
