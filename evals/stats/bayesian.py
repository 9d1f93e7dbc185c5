"""The Bayesian bootstrap (Rubin, 1981): every row gets a random weight, and none gets 0."""

import numpy as np

from evals.stats.cells import Floats

_WEIGHTS_AT_ONCE = 2**20


def reweighted(sums: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """The column totals of `sums` in each draw, a row a draw."""
    size = max(1, _WEIGHTS_AT_ONCE // len(sums))
    batches = (min(size, draws - start) for start in range(0, draws, size))
    return np.vstack([rng.standard_exponential((n, len(sums))) @ sums for n in batches])
