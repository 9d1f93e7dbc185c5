"""Exact values, where models are weak: numbers, units, money, versions, dates and arithmetic."""

from evals.judges.values.arithmetic import derivation
from evals.judges.values.notation import plain_figures
from evals.judges.values.parse import find_values
from evals.judges.values.value import Value

__all__ = ["Value", "derivation", "find_values", "plain_figures"]
