"""Paired statistics on score tables. The question is the unit; see docs/reference/statistics.md."""

from evals.stats.binary import McNemar, mcnemar
from evals.stats.correction import (
    Corrected,
    corrected_difference,
    corrected_precision,
    corrected_recall,
)
from evals.stats.errors import StatsError, UndefinedMetricError
from evals.stats.estimates import Difference, Mean, arm_mean, paired_difference
from evals.stats.multiplicity import holm
from evals.stats.power import (
    detectable_effect,
    mcnemar_power,
    mcnemar_questions_needed,
    questions_needed,
)
from evals.stats.sizing import Sizing, size_experiment

__all__ = [
    "Corrected",
    "Difference",
    "McNemar",
    "Mean",
    "Sizing",
    "StatsError",
    "UndefinedMetricError",
    "arm_mean",
    "corrected_difference",
    "corrected_precision",
    "corrected_recall",
    "detectable_effect",
    "holm",
    "mcnemar",
    "mcnemar_power",
    "mcnemar_questions_needed",
    "paired_difference",
    "questions_needed",
    "size_experiment",
]
