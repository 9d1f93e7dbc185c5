"""Scores that outlive an interruption, so that resuming does not judge a report again."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from evals.runs.journal import Journal

# Not an argument of the scorers: those are logged, and `inspect score` would use them again.
_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def keeping_scores(journal: Journal | None) -> Iterator[None]:
    """Let the scorers of an evaluation that runs inside this block keep their scores."""
    token = _journal.set(journal)
    try:
        yield
    finally:
        _journal.reset(token)


def kept_score(scorer: str, state: TaskState) -> Score | None:
    if (journal := _journal.get()) is None:
        return None
    return journal.of_scorer(scorer).read_as(Score, str(state.sample_id), state.epoch)


def keep_score(scorer: str, state: TaskState, score: Score) -> None:
    if journal := _journal.get():
        journal.of_scorer(scorer).write(str(state.sample_id), state.epoch, score)
