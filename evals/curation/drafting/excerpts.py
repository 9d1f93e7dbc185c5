"""The parts of the documents that a model is shown to write a question from."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from evals.curation.drafting.proposal import Shape
from evals.judges.words import capitalised
from research_system.text import count_tokens, terms
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.passages import read_passages

T = TypeVar("T")

_LINK = re.compile(r"!?\[[^\]]*\]\([^)]*\)|https?://\S+|<[^>]+>")
_LEAST_WORDS = 25
_OTHERS = {"narrow": 0, "unanswerable": 0, "chained": 2, "broad": 3}
_QUERY_WORDS = 8


class Excerpt(NamedTuple):
    page: Page
    text: str
    heading: str = ""

    @property
    def shown(self) -> dict[str, str]:
        return {"title": self.page.title, "text": self.text}


def in_turn(groups: Iterable[list[T]], seed: str) -> Iterator[T]:
    """One item of each group, then another of each, in an order that `seed` fixes."""
    chance = random.Random(seed)
    shuffled = [chance.sample(group, len(group)) for group in groups]
    chance.shuffle(shuffled)
    return (item for item in chain.from_iterable(zip_longest(*shuffled)) if item is not None)


class Excerpts:
    def __init__(self, corpus: Corpus, tokens: int) -> None:
        self._corpus = corpus
        self._of_page = {url: _cut_up(page, tokens) for url, page in sorted(corpus.pages.items())}

    def sets(self, shape: Shape) -> Iterator[list[Excerpt]]:
        """Each excerpt once, and for a question that spans several, those most like it."""
        for first in in_turn(self._of_page.values(), shape):
            others = self._related(first, shape) if _OTHERS[shape] else []
            if others or not _OTHERS[shape]:
                yield [first, *others]

    def _related(self, first: Excerpt, shape: Shape) -> list[Excerpt]:
        """A chain needs a name in common, and a survey a topic."""
        prose = _LINK.sub(" ", first.text)
        words = Counter(capitalised(prose) if shape == "chained" else re.findall(r"\w{5,}", prose))
        query = " ".join([first.heading, *(word for word, _ in words.most_common(_QUERY_WORDS))])
        wanted = set(terms(query))
        urls = [hit.page.url for hit in self._corpus.search(query, _OTHERS[shape] + 1)]
        urls = [url for url in urls if url != first.page.url][
            : _OTHERS[shape] - (shape == "chained")
        ]
        found: list[Excerpt] = []
        # The page itself makes up for what the others lack.
        for url in (*urls, *[first.page.url] * _OTHERS[shape]):
            if unused := [own for own in self._of_page[url] if own not in (first, *found)]:
                found.append(max(unused, key=lambda own: len(wanted & set(terms(own.text)))))
        return found[: _OTHERS[shape]]


def _cut_up(page: Page, tokens: int) -> list[Excerpt]:
    """Runs of passages, less those that are little but links, unless the page has no other."""
    runs: list[Excerpt] = []
    for passage in read_passages(page.text):
        if runs and count_tokens(joined := f"{runs[-1].text}\n\n{passage.text}") <= tokens:
            runs[-1] = runs[-1]._replace(text=joined)
        else:
            runs.append(Excerpt(page, passage.shown, "".join(passage.headings[-1:]).lstrip("# ")))
    return [run for run in runs if _has_substance(run.text)] or runs[:1]


def _has_substance(text: str) -> bool:
    prose = _LINK.sub(" ", text)
    return len(terms(prose)) >= _LEAST_WORDS and 2 * len(prose) > len(text)
