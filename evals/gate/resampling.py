"""The random swaps behind a verdict's p-values. Each group of questions is one unit."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from evals.stats.bootstrap import RESAMPLES
from evals.stats.cells import Floats

_WEIGHTS_AT_ONCE = 2**21


def swapped(sums: Floats, seed: int) -> Floats:
    """The totals had a coin decided which side of each row is the baseline.

    Columns alternate between the sides. The first row of the result is what was observed.
    """
    other = sums.reshape(len(sums), -1, 2)[:, :, ::-1].reshape(sums.shape)
    moved = _swapped_totals(other - sums, seed)
    return np.asarray(sums.sum(axis=0) + np.vstack([np.zeros(sums.shape[1]), moved]))


def p_values(losses: Floats) -> Floats:
    """For each swap, the share of all swaps that lost as much."""
    return 1 - np.searchsorted(np.sort(losses), losses, side="left") / len(losses)


def shared_p_values(each: Sequence[Floats]) -> list[float]:
    """How often any of several tests looks as bad as each did (Westfall and Young's min-p)."""
    least = np.min(each, axis=0)
    return [float((least <= own[0]).mean()) for own in each]


def _swapped_totals(gains: Floats, seed: int) -> Floats:
    size = max(1, _WEIGHTS_AT_ONCE // len(gains))
    return np.vstack(
        [
            _coins(seed, start, min(size, RESAMPLES - start), len(gains)) @ gains
            for start in range(0, RESAMPLES, size)
        ]
    )


# Every metric gets the same coins, which `shared_p_values` relies on.
@lru_cache(maxsize=4)
def _coins(seed: int, start: int, draws: int, groups: int) -> Floats:
    rng = np.random.default_rng([seed, start, 1])
    return rng.integers(0, 2, (draws, groups), dtype=np.uint8).astype(float)
