"""The order in which claims are drawn. Each beginning of it is a random sample of every arm."""

from collections.abc import Collection, Iterator, Mapping

from research_system.files import digest


def draw_order(arms: Mapping[str, Collection[str]], seed: int) -> Iterator[tuple[str, str]]:
    """An arm and one of its claims' ids, until every claim of every arm has been drawn.

    A coin chooses the arm, so that a place in the order says nothing of it. All arms rank their
    claims by the same random number, so a claim that they share tends to be drawn for each, and
    one label serves both. Hashes, unlike a generator's stream, are the same in every release.
    """
    left = {
        arm: sorted(set(ids), key=lambda id: digest("rank", str(seed), id), reverse=True)
        for arm, ids in sorted(arms.items())
    }
    last = ""
    while names := [arm for arm, ids in left.items() if ids]:
        last = digest("arm", str(seed), last, *(left[arm][-1] for arm in names))
        arm = names[int(last, 16) % len(names)]
        yield arm, left[arm].pop()
