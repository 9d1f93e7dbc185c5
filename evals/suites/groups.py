"""Questions that share material are not independent observations."""

from collections.abc import Hashable, Iterable, Sequence

from scipy.cluster.hierarchy import DisjointSet

from evals.suites.question import Question


def grouped(questions: Sequence[Question], uses: Sequence[Iterable[Hashable]]) -> list[Question]:
    """Put questions in one group when they use the same thing, directly or through others."""
    linked = DisjointSet(range(len(questions)))
    first_user: dict[Hashable, int] = {}
    for index, things in enumerate(uses):
        for thing in things:
            linked.merge(first_user.setdefault(thing, index), index)
    return [
        question.model_copy(update={"group": questions[min(linked.subset(index))].id})
        for index, question in enumerate(questions)
    ]
