"""How often two labellers, or a judge and a labeller, give the same answer."""

import numpy as np
import pandas as pd

from evals.stats.cells import Floats
from evals.stats.correction import corrected_precision


def kappa(both: Floats, only_first: Floats, only_second: Floats, neither: Floats) -> Floats:
    """Cohen's kappa from the counts of yeses. NaN where chance alone would agree throughout."""
    total = both + only_first + only_second + neither
    first, second = (both + only_first) / total, (both + only_second) / total
    chance = first * second + (1 - first) * (1 - second)
    with np.errstate(invalid="ignore"):
        return np.asarray(((both + neither) / total - chance) / (1 - chance))


def agreement(pairs: pd.DataFrame) -> dict[str, float | None]:
    """From a row for each claim, with `question_id`, `first`, `second` and perhaps `group`.

    Kappa is Cohen's, and None where both gave one and the same answer throughout.
    """
    first, second = pairs["first"].astype(bool), pairs["second"].astype(bool)
    # With every row labelled, this is a plain share with an interval clustered by question.
    same = corrected_precision(pairs.assign(supported=1, label=first == second))
    cells = (first & second, first & ~second, ~first & second, ~first & ~second)
    counts = [np.array([cell.sum()], dtype=float) for cell in cells]
    [found] = kappa(*counts)
    return {
        "claims": len(pairs),
        "estimate": same.estimate,
        "low": same.low,
        "high": same.high,
        "kappa": None if np.isnan(found) else float(found),
        "only_first": int((first & ~second).sum()),
        "only_second": int((second & ~first).sum()),
    }
