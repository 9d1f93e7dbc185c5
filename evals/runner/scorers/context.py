"""What the scorers get from the run that they are part of.

It is no argument of theirs: arguments are logged, and `inspect score` would use them again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from evals.judges import Judge
from evals.runner.journal import Journal
from evals.runner.spending import RunBudget


@dataclass(frozen=True)
class ScoringContext:
    journal: Journal | None = None
    """Keeps scores, so that resuming does not judge a report again."""
    judge: Judge | None = None
    """In place of the scorers' own."""
    budget: RunBudget = field(default_factory=RunBudget)


_context: ContextVar[ScoringContext | None] = ContextVar("scoring", default=None)


@contextmanager
def scoring_in(context: ScoringContext) -> Iterator[None]:
    """Give `context` to the scorers of an evaluation that runs inside the block."""
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


def scoring_context() -> ScoringContext:
    return _context.get() or ScoringContext()
