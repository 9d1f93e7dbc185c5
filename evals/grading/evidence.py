"""What the judge is shown for a claim: its quotes, in the setting that their page gives them."""

import re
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

_NOT_ASCII = re.compile(r"[^\x00-\x7f\u4e00-\u9fff]")
_CHANGES_A_NUMBER = ("<super>", "<sub>", "<fraction>", "<circle>", "<square>")
_PLAIN = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200c\u200d\u2060\ufeff")


@dataclass(frozen=True)
class Quote:
    """The words of a page that a system offered for a claim."""

    claim: str
    url: str
    text: str


def normalise(text: str) -> str:
    """One spelling for spaces, quotes, dashes, ligatures and wide letters. 10⁶ and 1½ stay."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _NOT_ASCII.sub(_plain, text)).translate(_PLAIN)
    return " ".join(text.split())


def _plain(found: re.Match[str]) -> str:
    is_value = unicodedata.decomposition(found[0]).startswith(_CHANGES_A_NUMBER)
    return found[0] if is_value else unicodedata.normalize("NFKC", found[0])


class SourcePage:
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

    def about(self, claim: str, context: Sequence[str], before: str = "") -> str:
        """The whole page, or of a long one the parts that bear on a claim."""
        if count_tokens(self._page.text) > WHOLE_TOKENS:
            return f"{self._title}\n\n{self._long.about(claim, context, before)}".strip()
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
        # Struck text may run over several sentences.
        if "|" in text or "~~" in text:
            return text
        kept = []
        for sentence in split_sentences(text):
            at = self._text.index(sentence, at)
            if at < end and at + len(sentence) > start:
                kept.append(sentence)
            at += len(sentence)
        return " ".join(kept)
