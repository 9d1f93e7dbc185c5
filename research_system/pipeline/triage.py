"""Step 1: one agent or several?"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from research_system.config import Route
from research_system.pipeline.steps import Step, count, dependency_waves, in_order
from research_system.pipeline.task import Task

_MAX_TOKENS = 1_000
# So many steps show a question's shape. Not a setting, so that no threshold changes what is asked.
_RUNAWAY = 8


class Outline(BaseModel):
    steps: Annotated[list[Step], Field(min_length=1), AfterValidator(in_order)]


def width(steps: Sequence[Step]) -> int:
    """The most sub-questions that can run side by side."""
    return max(map(count, dependency_waves(steps)), default=0)


def choose_route(steps: Sequence[Step], *, min_subquestions: int) -> Route:
    return "multi" if width(steps) >= min_subquestions else "single"


async def triage(task: Task) -> Route | None:
    """The route that suits the question, or None when the model could not say."""
    async with task.step("triage", task.deadline(lead_shares=1)):
        request = task.caller.request("triage", "triage", task.asked, _MAX_TOKENS)
        outline = await task.caller.structured(
            request, Outline, task.research_ledger(), lambda start: len(start.steps) >= _RUNAWAY
        )
        steps = outline.steps
        route = choose_route(steps, min_subquestions=task.config.triage.min_subquestions)
        await task.trace.decision(
            "route", route=route, width=width(steps), steps=[step.model_dump() for step in steps]
        )
        return route
    return None
