"""Where in the corpus a fact is stated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from evals.diagnosis.wording import WantedFact
from evals.judges.words import capitalised, content_words, spaced
from evals.reading.pages import cells_as_text, read_lines
from evals.reading.sentences import split_sentences
from research_system.text import normalise, words
from research_system.tools.corpus import Corpus

_SEARCHED_PAGES = 10


@dataclass(frozen=True)
class Place:
    """A sentence or a table cell of a page. A cell's `start` and `end` are those of its row."""

    url: str
    start: int
    end: int
    quote: str
    text: str
    """A cell reads "row: column: value"."""
    before: str
    """The start of its paragraph, which a pronoun may point to."""
    headings: tuple[str, ...]

    @cached_property
    def setting(self) -> str:
        return _plain(" ".join((*self.headings, self.before, self.text)))

    def is_quoted_by(self, url: str, quote: str) -> bool:
        ours, theirs = normalise(self.quote), normalise(quote)
        return url == self.url and (ours in theirs or theirs in ours)


class Sources:
    def __init__(self, corpus: Corpus, *, live: bool = False) -> None:
        self.corpus = corpus
        self.live = live
        """The pages are only those that one task fetched from the web."""
        self._places: dict[str, list[Place]] = {}
        self._pages_naming: dict[str, list[str]] = {}
        self._stating: dict[WantedFact, list[Place]] = {}
        self._links: dict[WantedFact, list[Place]] = {}

    def stating(self, wanted: WantedFact) -> list[Place]:
        """Every place that states the fact, those of its listed sources first."""
        if wanted not in self._stating:
            valued = [place for place in self._near(wanted) if wanted.holds_value(place.text)]
            wanted.is_stated_in_each([(place.text, place.headings) for place in valued])
            clear = [place for place in valued if _states(wanted, place)]
            # On a ferry's own page, "the link works for 40 minutes" is not its crossing time.
            clear = [
                p for p in clear if _may_state(wanted, p) or wanted.is_named_in(p.text)
            ] or clear
            # Real text says things in more ways than a judge knows. The checklist vouches for
            # its sources; other pages get the benefit of the doubt only when none is clear.
            settled = {place.url for place in clear}
            likely = [
                place
                for place in valued
                if place.url not in settled
                and (place.url in wanted.fact.sources or not clear)
                and _may_state(wanted, place)
            ]
            self._stating[wanted] = [place for place in valued if place in clear + likely]
        return self._stating[wanted]

    def contradicting(self, wanted: WantedFact, url: str | None = None) -> Iterator[Place]:
        """The places that give the fact another value, on one page or on any."""
        for place in self._near(wanted) if url is None else self._of(url):
            if wanted.is_contradicted_by(place.text, *place.headings):
                yield place

    def linking(self, wanted: WantedFact) -> list[Place]:
        """The places that best tie the fact's subject to something that the question names."""
        if wanted not in self._links:
            asked = wanted.question.question
            anchors = [run for run in capitalised(asked) if " " in run or not asked.startswith(run)]
            scored = [
                (len(content_words(asked) & content_words(place.setting)), place)
                for place in self._near(wanted)
                if any(_may_name(anchor, place.setting) for anchor in anchors)
                and wanted.is_named_in(place.text)
            ]
            best = max((score for score, _ in scored), default=0)
            self._links[wanted] = [place for score, place in scored if score == best]
        return self._links[wanted]

    def _near(self, wanted: WantedFact) -> Iterator[Place]:
        """All of the listed sources, and what stands near the subject's name on other pages."""
        listed = [url for url in dict.fromkeys(wanted.fact.sources) if url in self.corpus.pages]
        for url in listed:
            yield from self._of(url)
        if wanted.names:
            found = [url for name in wanted.names for url in self._naming(name)]
        else:
            found = [hit.page.url for hit in self.corpus.search(wanted.fact.text, _SEARCHED_PAGES)]
        for url in dict.fromkeys(found):
            for place in () if url in listed else self._of(url):
                if not wanted.names or any(_may_name(n, place.setting) for n in wanted.names):
                    yield place

    def _naming(self, name: str) -> list[str]:
        if name not in self._pages_naming:
            pages = self._folded.items()
            self._pages_naming[name] = [url for url, text in pages if _may_name(name, text)]
        return self._pages_naming[name]

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {url: _plain(f"{p.title}\n{p.text}") for url, p in self.corpus.pages.items()}

    def _of(self, url: str) -> list[Place]:
        if url not in self._places:
            page = self.corpus.pages[url]
            self._places[url] = list(_places(url, page.title, page.text))
        return self._places[url]


def _states(wanted: WantedFact, place: Place) -> bool:
    if wanted.is_stated_in(place.text, *place.headings):
        return True
    return bool(place.before) and (
        wanted.is_stated_in(f"{place.before} {place.text}", *place.headings)
        and not wanted.is_stated_in(place.before, *place.headings)
    )


def _may_state(wanted: WantedFact, place: Place) -> bool:
    """A number can stand on a page by chance, so it needs a word of its attribute beside it."""
    if not wanted.has_value:
        return False
    named = wanted.names_attribute(" ".join((*place.headings[-1:], place.text)))
    return named or not wanted.is_number


def _may_name(name: str, folded: str) -> bool:
    return all(word in folded for word in spaced(name).split())


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else " ".join(words(text))


def _places(url: str, title: str, text: str) -> Iterator[Place]:
    at = 0
    for line in read_lines(text):
        start = text.index(line.text, at)
        at = start + len(line.text)
        headings = tuple(dict.fromkeys(filter(None, (title, *line.headings))))
        if line.header:
            for cell in cells_as_text(line.text, line.header):
                yield Place(url, start, at, line.text, cell, "", headings)
            continue
        sentences = split_sentences(line.text)
        # Sentences come with single spaces, so their places are counted in words.
        spans = [word.span() for word in re.finditer(r"\S+", line.text)] if sentences[1:] else []
        taken = 0
        for number, sentence in enumerate(sentences):
            own = spans[taken : taken + len(sentence.split())] or [(0, len(line.text))]
            taken += len(own)
            before = " ".join(sentences[max(number - 3, 0) : number])
            yield Place(
                url, start + own[0][0], start + own[-1][1], sentence, sentence, before, headings
            )
