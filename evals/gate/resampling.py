"""The two resamplings behind a verdict. Each group of questions is one unit in both."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from evals.stats.bootstrap import RESAMPLES, generator
from evals.stats.cells import Floats

_WEIGHTS_AT_ONCE = 2**21
_PSEUDO_QUESTIONS = 0.5


def reweighted(sums: Floats, seed: int) -> Floats:
    """The column totals of each draw of a Bayesian bootstrap over the rows."""
    return _totals(sums, seed, swaps=False)


def swapped(sums: Floats, seed: int) -> Floats:
    """The totals had a coin decided which side of each row is the baseline.

    Columns alternate between the sides. The first row of the result is what was observed.
    """
    other = sums.reshape(len(sums), -1, 2)[:, :, ::-1].reshape(sums.shape)
    moved = _totals(other - sums, seed, swaps=True)
    return np.asarray(sums.sum(axis=0) + np.vstack([np.zeros(sums.shape[1]), moved]))


@lru_cache(maxsize=16)
def unseen_share(questions: float, seed: int) -> Floats:
    """Each draw's weight on half a question that the sample did not show (Jeffreys' prior)."""
    from scipy.special import betaincinv

    # Quantiles, not draws: where no question changed, the seed must not move the bound.
    grid = (np.arange(RESAMPLES // 10) + 0.5) / (RESAMPLES // 10)
    shares = np.tile(betaincinv(_PSEUDO_QUESTIONS, questions, grid), 10)
    return generator(seed).permutation(shares)


def p_values(losses: Floats) -> Floats:
    """For each swap, the share of all swaps that lost as much."""
    return 1 - np.searchsorted(np.sort(losses), losses, side="left") / len(losses)


def shared_p_values(each: Sequence[Floats]) -> list[float]:
    """How often any of several tests looks as bad as each did (Westfall and Young's min-p)."""
    least = np.min(each, axis=0)
    return [float((least <= own[0]).mean()) for own in each]


def _totals(sums: Floats, seed: int, *, swaps: bool) -> Floats:
    size = max(1, _WEIGHTS_AT_ONCE // len(sums))
    return np.vstack(
        [
            _weights(seed, start, min(size, RESAMPLES - start), len(sums), swaps) @ sums
            for start in range(0, RESAMPLES, size)
        ]
    )


# Every metric gets the same weights, which `shared_p_values` relies on.
@lru_cache(maxsize=4)
def _weights(seed: int, start: int, draws: int, groups: int, swaps: bool) -> Floats:
    rng = np.random.default_rng([seed, start, swaps])
    if swaps:
        return rng.integers(0, 2, (draws, groups), dtype=np.uint8).astype(float)
    return rng.standard_exponential((draws, groups))
