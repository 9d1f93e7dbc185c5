"""BM25 over the passages of some pages, with each term's weights worked out beforehand.

The formula is Lucene's, as in Kamphuis et al., "Which BM25 Do You Mean?" (2020).
"""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from research_system.languages.scripts import has_other_letters
from research_system.text import count_runs, term, words
from research_system.tools.page import Page
from research_system.tools.passages import split_passages

_K1, _B = 1.5, 0.75
_TERMS_AT_ONCE = 2_000_000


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
        self, wanted: Sequence[str], limit: int, among: NDArray[np.bool_] | None = None
    ) -> list[tuple[float, int, int]]:
        """Score, page and passage within it, for the best pages. Of equals, the earlier wins."""
        # One more, so that pages without passages at the end have a place to start.
        scores = np.zeros(self.first_passages[-1] + 1, np.float32)
        for asked in wanted:
            if (number := self.vocabulary.get(asked)) is not None:
                part = slice(self.starts[number], self.starts[number + 1])
                scores[self.passages[part]] += self.weights[part]
        firsts = self.first_passages
        by_page = np.maximum.reduceat(scores, firsts)[:-1]
        usable = (by_page > 0) & (firsts[:-1] < firsts[1:])
        pages = np.flatnonzero(usable if among is None else usable & among)
        if len(pages) > limit > 0:
            found = by_page[pages]
            pages = pages[found >= np.partition(found, -limit)[-limit]]
        return [
            (float(by_page[page]), int(page), int(scores[firsts[page] : firsts[page + 1]].argmax()))
            for page in pages[np.argsort(-by_page[pages], kind="stable")[:limit]]
        ]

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
    for numbers, _, _ in batches:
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
    for numbers, found_in, times in batches:
        counts = np.bincount(numbers, minlength=len(vocabulary))
        # A batch is in the order of its terms, and follows the batches before it in each term.
        places = (free - (np.cumsum(counts) - counts))[numbers] + np.arange(len(numbers))
        passages[places] = found_in
        weights[places] = rarity[numbers] * (times / (damping[found_in] + times))
        free += counts
    return Index(vocabulary, starts, passages, weights, np.array(firsts), sum(lengths))


_Batch = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint16]]


def _count(
    pages: Sequence[Page], numbering: _Numbering, lengths: "array[int]", firsts: list[int]
) -> Iterator[_Batch]:
    """Term, passage and how often, a batch at a time. Fills in the three last arguments."""
    numbers, ends = array("i"), [0]
    for at, page in enumerate(pages, start=1):
        for passage in split_passages(page.text):
            text = f"{page.title}\n{passage}"
            numbers.extend(filter(None, map(numbering.__getitem__, words(text))))
            ends.append(len(numbers))
            # Or a name given in Chinese would make an English passage seem much longer.
            lengths.append(count_runs(text) if has_other_letters(text) else ends[-1] - ends[-2])
        firsts.append(len(lengths))
        if len(numbers) >= _TERMS_AT_ONCE or at == len(pages):
            sizes = [end - start for start, end in pairwise(ends)]
            passages = np.repeat(np.arange(len(lengths) - len(sizes), len(lengths)), sizes)
            pairs, times = np.unique(
                (np.array(numbers, np.int64) - 1) << 32 | passages, return_counts=True
            )
            yield (pairs >> 32).astype(np.int32), pairs.astype(np.int32), times.astype(np.uint16)
            numbers, ends = array("i"), [0]
