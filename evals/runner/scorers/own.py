"""The scorer that runs a user's own."""

from collections.abc import Sequence

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from evals.runner.scorers.context import scoring_context
from evals.runner.solver import Research
from evals.runs.scorers import apply_scorers, load_scorer


def own_scorer(sources: Sequence[str]) -> Scorer:
    scorers = list(map(load_scorer, sources))

    async def score(state: TaskState, target: Target) -> Score | None:
        if state.store_as(Research).unscored:
            return None
        journal, key = scoring_context().journal, (str(state.sample_id), state.epoch)
        journal = journal and journal.of_scorer("own")
        if journal and (kept := journal.read_as(Score, *key)):
            return kept
        columns = await apply_scorers(scorers, state)
        said = {name: columns.pop(name) for name in ("scorer_columns", "scorer_error")}
        scored = Score(value=columns, metadata={"text_columns": said})
        if journal and not said["scorer_error"]:
            journal.write(*key, scored)
        return scored

    return score
