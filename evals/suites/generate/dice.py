"""Random choices that are the same in every version of Python."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


class SeededRandom:
    """Built on `random()` alone, the one method whose sequence Python promises to keep."""

    def __init__(self, seed: int) -> None:
        # As text, because `Random` drops the sign of an integer.
        self._next = random.Random(str(seed)).random

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self._next() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self._next() * len(items))]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._next())

    def some(self, items: Iterable[T], count: int) -> list[T]:
        return self.shuffled(items)[:count]

    def deck(self, items: Sequence[T]) -> Iterator[T]:
        """Every item once, in random order, then again: shares are exact even in a short run."""
        while True:
            yield from self.shuffled(items)
