"""`evals.run` and `evals.compare`. The commands of the same names call them."""

from evals.api.commands import compare, run
from evals.api.results import Comparison, RunResult

__all__ = ["Comparison", "RunResult", "compare", "run"]
