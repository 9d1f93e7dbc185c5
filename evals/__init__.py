"""The harness: tells you, with evidence, whether a change to a deep-research agent may ship.

>>> import evals
>>> comparison = evals.compare(limit=20, repeats=1)  # doctest: +SKIP
>>> comparison.runs["multi"].scores  # doctest: +SKIP
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evals.api import Comparison, RunResult, compare, run

__all__ = ["Comparison", "RunResult", "compare", "run"]


def __getattr__(name: str) -> object:
    # On first use, since importing Inspect and pandas would slow down `research --help`.
    if name not in __all__:
        raise AttributeError(f"module 'evals' has no attribute {name!r}")
    from evals import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
