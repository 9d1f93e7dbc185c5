"""The order in which items are drawn. Each beginning of it is a random sample of every arm."""

import math
from collections.abc import Collection, Iterator, Mapping

from research_system.files import digest

Ids = Collection[str] | Mapping[str, float]
"""An arm's items. With a mapping, an item's chance to be drawn is in proportion to its number."""


def draw_order(arms: Mapping[str, Ids], seed: int) -> Iterator[tuple[str, str]]:
    """An arm and one of its items' ids, until every item of every arm has been drawn.

    A coin chooses the arm, so that a place in the order says nothing of it. All arms rank their
    items by the same random number, so an item that they share tends to be drawn for each, and
    one label serves both. Hashes, unlike a generator's stream, are the same in every release.
    """
    left = {
        arm: sorted(_sizes(ids).items(), key=lambda x: _rank(x[0], x[1], seed), reverse=True)
        for arm, ids in sorted(arms.items())
    }
    last = ""
    while names := [arm for arm, ids in left.items() if ids]:
        last = digest("arm", str(seed), last, *(left[arm][-1][0] for arm in names))
        arm = names[int(last, 16) % len(names)]
        yield arm, left[arm].pop()[0]


def chances(ids: Ids, drawn: Collection[str], seed: int) -> dict[str, float]:
    """For each of the first items of an arm, the chance that it had to be among them.

    This is priority sampling (Duffield, Lund and Thorup, 2007): given the others' ranks, an item
    is drawn if its own is below that of the first item left.
    """
    sizes = _sizes(ids)
    left = sizes.keys() - set(drawn)
    threshold = min((_rank(id, sizes[id], seed) for id in left), default=math.inf)
    return {id: min(1.0, sizes[id] * threshold) for id in drawn}


def _sizes(ids: Ids) -> Mapping[str, float]:
    return ids if isinstance(ids, Mapping) else dict.fromkeys(ids, 1.0)


def _rank(id: str, size: float, seed: int) -> float:
    """A random number from 0 to 1, over the size."""
    digits = digest("rank", str(seed), id)
    return int(digits, 16) / (1 << 4 * len(digits)) / size
