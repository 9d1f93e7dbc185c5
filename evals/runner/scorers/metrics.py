"""The headline figures that Inspect shows. Intervals are the job of `evals.stats`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from inspect_ai.scorer import Metric, SampleScore, Value

from evals.stats.metrics import RATIOS


def averages(keys: Sequence[str]) -> Metric:
    """Means over questions, or ratios of sums. A key with no value is left out, not 0."""

    def compute(scores: list[SampleScore]) -> Value:
        means = _table(scores).groupby(level=0).mean()
        figures = {}
        for key in filter(means.__contains__, keys):
            if (ratio := RATIOS.get(key)) and ratio.is_in(means):
                sums = means.sum()
                whole = sums[list(ratio.denominator)].sum() - sums.get(ratio.less or "", 0)
                figures[key] = sums[ratio.numerator] / whole if whole else np.nan
            else:
                figures[key] = means[key].mean()
        return {key: float(value) for key, value in figures.items() if not np.isnan(value)}

    return compute


def percentiles(keys: Sequence[str]) -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        table = _table(scores).dropna(axis="columns", how="all")
        return {
            f"{key}_p{percent}": float(table[key].quantile(percent / 100))
            for key in filter(table.__contains__, keys)
            for percent in (50, 95)
        }

    return compute


def _table(scores: list[SampleScore]) -> pd.DataFrame:
    values = [score.score.as_dict() for score in scores]
    return pd.DataFrame(values, index=[str(score.sample_id) for score in scores], dtype=float)
