"""Several comparisons, with one 5% chance of a false finding among them all."""

from collections.abc import Sequence

import numpy as np

from evals.stats.errors import StatsError


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. They hold under any dependence.

    >>> holm([0.25, 0.01, 0.125])
    [0.25, 0.03, 0.25]
    """
    given = np.asarray(p_values, dtype=float)
    if not ((given >= 0) & (given <= 1)).all():
        raise StatsError("A p-value is missing, or outside 0 to 1.")
    order = np.argsort(given, kind="stable")
    adjusted = np.empty_like(given)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return [min(1.0, float(value)) for value in adjusted]
