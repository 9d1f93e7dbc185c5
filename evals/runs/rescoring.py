"""Gives an earlier run the columns of today's scorers, from its reports."""

import asyncio
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

import pandas as pd

from evals.runs.answer import AgentAnswer
from evals.runs.columns import scorer_columns
from evals.runs.preparation import Setup, sample_metadata
from evals.runs.recording import TaskKey
from evals.runs.scorers import apply_scorers, load_scorer
from research_system.background import run_blocking

_AT_ONCE = 8


def rescored(
    scores: pd.DataFrame,
    answers: Mapping[TaskKey, AgentAnswer],
    setup: Setup,
) -> pd.DataFrame:
    from inspect_ai.model import ChatMessage, ChatMessageUser, ModelName, ModelOutput
    from inspect_ai.solver import TaskState

    scorers, metadata = list(map(load_scorer, setup.scorers)), sample_metadata(setup)
    asked = {question.id: question.question for question in setup.suite.questions}

    async def score(id: str, repeat: int, slots: asyncio.Semaphore) -> dict[str, Any]:
        if id not in asked or (id, repeat) not in answers:
            return {}
        output = ModelOutput.from_content("none/none", answers[id, repeat].markdown)
        messages: list[ChatMessage] = [ChatMessageUser(content=asked[id]), output.message]
        state = TaskState(
            ModelName("none/none"),
            id,
            repeat,
            asked[id],
            messages,
            output=output,
            metadata=metadata[id],
        )
        async with slots:
            return await apply_scorers(scorers, state)

    async def score_all() -> list[dict[str, Any]]:
        slots, keys = asyncio.Semaphore(_AT_ONCE), scores[["question_id", "repeat"]].to_numpy()
        return await asyncio.gather(*(score(id, int(repeat), slots) for id, repeat in keys))

    with redirect_stdout(sys.stderr):
        new = pd.DataFrame(run_blocking(score_all()), index=scores.index)
    columns = {str(name).lower(): new[name] for name in new}
    return scores.drop(columns=scorer_columns(scores)).assign(**columns)
