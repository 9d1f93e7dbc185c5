"""What the judge is shown for a claim: its quotes, in the setting that their page gives them."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from evals.grading.long_pages import WHOLE_TOKENS, LongPage
from evals.reading.pages import read_lines
from evals.reading.sentences import split_sentences
from research_system.text import count_tokens
from research_system.tools.page import Page

_PLAIN = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200c\u200d\u2060\ufeff")


@dataclass(frozen=True)
class Quote:
    """The words of a page that a system offered for a claim."""

    claim: str
    url: str
    text: str


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).split())


class Source:
    """A page in which quotes can be looked up."""

    def __init__(self, page: Page) -> None:
        self._title = f"# {' '.join(page.title.split())}" if page.title.strip() else ""
        self._page = page
        self._lines = [line for line in read_lines(page.text) if normalise(line.text)]
        self._texts = [normalise(line.text) for line in self._lines]
        self._starts = [0, *accumulate(len(text) + 1 for text in self._texts)]
        self._text = " ".join(self._texts)

    @cached_property
    def _long(self) -> LongPage:
        return LongPage(self._lines)

    def about(self, claim: str, context: Sequence[str]) -> str:
        """The whole page, or of a long one the parts that bear on a claim."""
        if count_tokens(self._page.text) > WHOLE_TOKENS:
            return f"{self._title}\n\n{self._long.about(claim, context)}".strip()
        # One level down, so that no heading of the page takes the place of its title.
        lines = self._page.text.split("\n")
        body = "\n".join(f"#{line}" if line.startswith("#") else line for line in lines)
        return f"{self._title}\n\n{body}".strip()

    def excerpt(self, quote: str) -> str | None:
        """A quote under its page's title, heading and table header; None if it is not there.

        It is widened to whole sentences and rows, so that cutting off a "not" gains nothing.
        """
        quote = normalise(quote)
        start = self._text.find(quote) if quote else -1
        if start < 0:
            return None
        end = start + len(quote)
        first, last = (bisect_right(self._starts, at) - 1 for at in (start, end - 1))
        opening = self._lines[first]
        setting = [self._title, *(f"## {heading}" for heading in opening.headings[-1:])]
        parts = [self._widened(index, start, end) for index in range(first, last + 1)]
        return "\n".join(filter(None, [*setting, opening.header, *parts]))

    def _widened(self, index: int, start: int, end: int) -> str:
        text, at = self._texts[index], self._starts[index]
        if "|" in text:
            return text
        kept = []
        for sentence in split_sentences(text):
            at = self._text.index(sentence, at)
            if at < end and at + len(sentence) > start:
                kept.append(sentence)
            at += len(sentence)
        return " ".join(kept)
