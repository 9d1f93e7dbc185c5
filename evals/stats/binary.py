"""The exact McNemar test, for an outcome that is passed or failed."""

import sys
from dataclasses import dataclass

import pandas as pd

from evals.stats.display import StatsResult
from evals.stats.tables import by_question, count

# Five questions, all one way, give p = 0.0625.
FEWEST_DECISIVE = 6


@dataclass(frozen=True, repr=False, kw_only=True)
class McNemar(StatsResult):
    """Questions, by which arms passed them."""

    both: int
    only_baseline: int
    only_candidate: int
    neither: int
    p_value: float

    def _table(self) -> tuple[str, dict[str, str]]:
        return f"{self.metric}: exact McNemar test", {
            "both": f"{self.both:,}",
            "only baseline": f"{self.only_baseline:,}",
            "only candidate": f"{self.only_candidate:,}",
            "neither": f"{self.neither:,}",
            "p": f"{self.p_value:.3g}",
        }


def mcnemar(baseline: pd.DataFrame, candidate: pd.DataFrame, metric: str = "passed") -> McNemar:
    """Two-sided and exact. An arm passes a question when more than half of its repeats do."""
    from scipy.stats import binomtest  # Slow to import.

    questions = by_question({"baseline": baseline, "candidate": candidate}, metric, binary=True)
    old, new = (questions.numerators > 0.5).T
    lost, gained = int((old & ~new).sum()), int((new & ~old).sum())
    p_value = float(binomtest(gained, lost + gained).pvalue) if lost + gained else 1.0

    warnings = []
    if questions.n_groups < len(old):
        warnings.append(
            f"McNemar's test takes questions to be independent, but these {len(old):,} fall into "
            f"{count(questions.n_groups, 'group')}, so p may be too small. The paired difference "
            "allows for groups."
        )
    if lost + gained < FEWEST_DECISIVE:
        warnings.append(
            f"The arms disagree on {count(lost + gained, 'question')}; "
            f"with fewer than {FEWEST_DECISIVE}, p cannot fall below 0.05."
        )
    return McNemar(
        metric=metric,
        both=int((old & new).sum()),
        only_baseline=lost,
        only_candidate=gained,
        neither=int((~old & ~new).sum()),
        p_value=max(p_value, sys.float_info.min),
        n_questions=len(old),
        n_groups=questions.n_groups,
        left_out=questions.left_out,
        warnings=(*warnings, *questions.notes),
    )
