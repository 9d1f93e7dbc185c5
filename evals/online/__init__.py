"""Online A/B tests: stable assignment, and analysis by user. See docs/reference/online.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from evals.online.assignment import assign

__all__ = ["OnlineAnalysis", "analyze", "assign", "simulate"]

if TYPE_CHECKING:
    from evals.online.analysis import analyze
    from evals.online.result import OnlineAnalysis
    from evals.online.simulation import simulate
else:
    # A service that only assigns should not have to load pandas and SciPy.
    def __getattr__(name):
        modules = {"OnlineAnalysis": "result", "analyze": "analysis", "simulate": "simulation"}
        if name not in modules:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{modules[name]}"), name)
