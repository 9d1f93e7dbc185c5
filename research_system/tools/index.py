"""BM25F over the passages of some pages, with each term's weights worked out beforehand.

The formula is Lucene's, as in Kamphuis et al., "Which BM25 Do You Mean?" (2020). A term counts for
more where it names a passage: in its page's title, in a heading above it, or in a label such as
"Coastline:". The shorter the name, the more, so "Sudan" finds Sudan before South Sudan.
"""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from research_system.languages.scripts import has_other_letters
from research_system.text import count_runs, term, words
from research_system.tools.page import Page
from research_system.tools.passages import Passage, read_passages

_K1, _B = 1.5, 0.75
_TERMS_AT_ONCE = 2_000_000
# How many mentions a name is worth. Its terms share them.
_TITLE, _HEADING, _LABEL = 12.0, 1.5, 8.0
_BESIDE_TITLE = 0.1
"""What a mention in the text counts for, of a term that the title has already."""
_WORTH_SHOWING = 0.1
"""A further passage must add this share of what the first scores beyond its page's title."""
_CLOSE = 0.85
"""Only a page with this share of the best page's score gets further passages."""


class Match(NamedTuple):
    score: float
    page: int
    passages: list[int]
    """By their places in the page, the best first."""


@dataclass(frozen=True)
class Index:
    vocabulary: Mapping[str, int]
    starts: NDArray[np.int64]
    """Where each term's part of `passages` and `weights` begins, and where the last one ends."""
    passages: NDArray[np.int32]
    weights: NDArray[np.float32]
    first_passages: NDArray[np.int64]
    """The number of each page's first passage, and then the number of passages."""
    length: int
    """Of all passages together, in terms."""

    def best(
        self,
        wanted: Sequence[str],
        limit: int,
        among: NDArray[np.bool_] | None = None,
        passages: int = 1,
    ) -> list[Match]:
        """The best pages, each by its best passage. Of equals, the earlier wins."""
        scores, firsts = self.scores(wanted), self.first_passages
        by_page = np.maximum.reduceat(scores, firsts)[:-1]
        usable = (by_page > 0) & (firsts[:-1] < firsts[1:])
        pages = np.flatnonzero(usable if among is None else usable & among)
        if len(pages) > limit > 0:
            found = by_page[pages]
            pages = pages[found >= np.partition(found, -limit)[-limit]]
        matches = []
        for page in pages[np.argsort(-by_page[pages], kind="stable")[:limit]]:
            most = passages if by_page[page] >= _CLOSE * by_page[pages].max() else 1
            chosen = self._covering(wanted, scores, page, most)
            matches.append(Match(float(by_page[page]), int(page), chosen))
        return matches

    def scores(self, wanted: Sequence[str]) -> NDArray[np.float32]:
        """Of every passage, and one more: pages without any at the end need a place to start."""
        scores = np.zeros(self.first_passages[-1] + 1, np.float32)
        for part in self._parts(wanted):
            scores[self.passages[part]] += self.weights[part]
        return scores

    def _parts(self, wanted: Sequence[str]) -> list[slice]:
        numbers = (self.vocabulary.get(asked) for asked in wanted)
        return [slice(self.starts[n], self.starts[n + 1]) for n in numbers if n is not None]

    def _covering(
        self, wanted: Sequence[str], scores: NDArray[np.float32], page: int, most: int
    ) -> list[int]:
        """A page's best passage, then each that best matches what those before it do not."""
        first, end = span = self.first_passages[page : page + 2].astype(np.int32)
        chosen = [int(scores[first:end].argmax())]
        if min(most, end - first) == 1:
            return chosen
        parts = self._parts(wanted)
        by_term = np.zeros((len(parts), end - first), np.float32)
        for row, part in zip(by_term, parts, strict=True):
            own = slice(*self.passages[part].searchsorted(span))
            row[self.passages[part][own] - first] = self.weights[part][own]
        least = _WORTH_SHOWING * (scores[first + chosen[0]] - by_term.min(axis=1).sum())
        while len(chosen) < most:
            gains = (by_term - by_term[:, chosen].max(axis=1, keepdims=True)).clip(0).sum(axis=0)
            if gains.max() <= least:
                break
            chosen.append(int(gains.argmax()))
        return chosen

    def frequency(self, term: str) -> int:
        """How many passages have the term."""
        number = self.vocabulary.get(term)
        return 0 if number is None else int(self.starts[number + 1] - self.starts[number])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        names = np.frombuffer("\n".join(self.vocabulary).encode(), np.uint8)
        held = {
            name: np.asarray(value) for name, value in vars(self).items() if name != "vocabulary"
        }
        return held | {"vocabulary": names}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        names = arrays["vocabulary"].tobytes().decode().split("\n")
        return cls(
            {term: number for number, term in enumerate(names) if term},
            arrays["starts"],
            arrays["passages"],
            arrays["weights"],
            arrays["first_passages"],
            int(arrays["length"]),
        )


class _Numbering(dict[str, int]):
    """From a word to one more than the number of its term, or to 0 where it has none."""

    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = {}

    def __missing__(self, word: str) -> int:
        found = term(word)
        self[word] = self.vocabulary.setdefault(found, len(self.vocabulary)) + 1 if found else 0
        return self[word]


def build_index(pages: Sequence[Page], beside: Index | None = None) -> Index:
    """With `beside`, terms are weighed over both, so that the scores of the two compare."""
    numbering, lengths, firsts = _Numbering(), array("i"), [0]
    batches = list(_count(pages, numbering, lengths, firsts))
    vocabulary = numbering.vocabulary
    frequencies = np.zeros(len(vocabulary), np.int64)
    for numbers, *_ in batches:
        frequencies += np.bincount(numbers, minlength=len(vocabulary))
    starts = np.concatenate([[0], np.cumsum(frequencies)])
    size, length = len(lengths), sum(lengths)
    if beside:
        frequencies += np.array([beside.frequency(term) for term in vocabulary], np.int64)
        size, length = size + int(beside.first_passages[-1]), length + beside.length
    rarity = np.array(
        [math.log(1 + (size - n + 0.5) / (n + 0.5)) for n in frequencies.tolist()], np.float32
    )
    damping = _K1 * ((1 - _B) + _B * np.array(lengths) / (length / size if length else 1))
    passages, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    free = starts[:-1].copy()
    for numbers, found_in, times, named in batches:
        counts = np.bincount(numbers, minlength=len(vocabulary))
        # A batch is in the order of its terms, and follows the batches before it in each term.
        places = (free - (np.cumsum(counts) - counts))[numbers] + np.arange(len(numbers))
        passages[places] = found_in
        mentions = times / damping[found_in] + named / _K1
        weights[places] = rarity[numbers] * (mentions / (1 + mentions))
        free += counts
    return Index(vocabulary, starts, passages, weights, np.array(firsts), sum(lengths))


_Batch = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint16], NDArray[np.float16]]


def _count(
    pages: Sequence[Page], numbering: _Numbering, lengths: "array[int]", firsts: list[int]
) -> Iterator[_Batch]:
    """Term, passage, mentions in its text and mentions that its names are worth, in batches.

    Fills in the three last arguments.
    """

    def numbers_of(text: str) -> list[int]:
        return list(filter(None, map(numbering.__getitem__, words(text))))

    # Runs of terms, each with its passage and what one of its terms is worth; 0 for plain text.
    numbers, sizes, places, worths = array("i"), array("i"), array("i"), array("f")

    def add(found: Sequence[int], worth: float) -> None:
        numbers.extend(found)
        sizes.append(len(found))
        places.append(len(lengths))
        worths.append(worth)

    for at, page in enumerate(pages, start=1):
        title = set(numbers_of(page.title))
        for passage in read_passages(page.text):
            body = numbers_of(passage.text)
            add([number for number in body if number not in title], 0)
            add([number for number in body if number in title], _BESIDE_TITLE)
            add(list(title), _TITLE / max(len(title), 1))
            for name, worth in _names(passage):
                if own := set(numbers_of(name)) - title:
                    add(list(own), worth / len(own))
            # Or a name given in Chinese would make an English passage seem much longer.
            is_other = has_other_letters(passage.text)
            lengths.append(count_runs(passage.text) if is_other else len(body))
        firsts.append(len(lengths))
        if len(numbers) >= _TERMS_AT_ONCE or at == len(pages):
            keys = (np.array(numbers, np.int64) - 1) << 32 | np.repeat(places, sizes)
            pairs, pair_of = np.unique(keys, return_inverse=True)
            each = np.repeat(worths, sizes)
            yield (
                (pairs >> 32).astype(np.int32),
                pairs.astype(np.int32),
                np.bincount(pair_of, each == 0).astype(np.uint16),
                np.bincount(pair_of, each).astype(np.float16),
            )
            del numbers[:], sizes[:], places[:], worths[:]


def _names(passage: Passage) -> Iterator[tuple[str, float]]:
    yield from ((heading, _HEADING) for heading in passage.headings)
    yield from ((label, _LABEL) for label in passage.labels)
