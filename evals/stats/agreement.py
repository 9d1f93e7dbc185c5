"""How often two labellers, or a judge and a labeller, give the same answer."""

import pandas as pd

from evals.stats.correction import corrected_precision


def agreement(pairs: pd.DataFrame) -> dict[str, float | None]:
    """From a row for each claim, with `question_id`, `first`, `second` and perhaps `group`.

    Kappa is Cohen's, and None where both gave one and the same answer throughout.
    """
    first, second = pairs["first"].astype(bool), pairs["second"].astype(bool)
    # With every row labelled, this is a plain share with an interval clustered by question.
    same = corrected_precision(pairs.assign(supported=1, label=first == second))
    chance = float(first.mean() * second.mean() + (~first).mean() * (~second).mean())
    return {
        "claims": len(pairs),
        "estimate": same.estimate,
        "low": same.low,
        "high": same.high,
        "kappa": (same.estimate - chance) / (1 - chance) if chance < 1 else None,
        "only_first": int((first & ~second).sum()),
        "only_second": int((second & ~first).sum()),
    }
