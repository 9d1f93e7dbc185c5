"""Step 2: the lead writes the sub-questions."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from research_system.errors import InputError, describe
from research_system.evidence import Finding
from research_system.pipeline.steps import Step, in_order
from research_system.pipeline.task import Task
from research_system.text import take

_MAX_TOKENS = 2_000


class SubQuestion(Step):
    why: str = ""
    out_of_scope: str = ""
    others_cover: str = ""
    output_schema: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _items_come_from_a_step(self) -> Self:
        if not self.depends_on:
            if "{item}" in self.text:
                raise ValueError("a step about {item} must depend on the step that finds the items")
            self.fan_out = 1
        return self


class ResearchPlan(BaseModel):
    steps: Annotated[list[SubQuestion], Field(min_length=1), AfterValidator(in_order)]


async def plan(task: Task, known: Sequence[Finding] = ()) -> list[SubQuestion]:
    """Sub-questions in an order that can be run. Empty when the lead could not plan."""
    limits = task.config.plan
    async with task.step("plan", task.deadline(lead_shares=1)):
        payload = {
            **task.asked,
            "min_subquestions": limits.min_subquestions,
            "max_subquestions": limits.max_subquestions,
            "known": notes(known, task.config.workers.return_tokens),
        }
        request = task.caller.request("lead", "plan", payload, _MAX_TOKENS)
        written = await task.caller.structured(
            request,
            ResearchPlan,
            task.research_ledger(),
            # The steps past the limit are not run, and the report then says that it is partial.
            lambda start: len(start.steps) > limits.max_subquestions,
        )
        steps = written.steps
        await task.trace.decision("plan", steps=[step.model_dump() for step in steps])
        return steps
    return []


async def review(task: Task, steps: list[SubQuestion]) -> list[SubQuestion]:
    """The plan as the user leaves it. Raises `InputError` for one that cannot be run."""
    assert task.review_plan
    most = task.config.plan.max_subquestions
    edited = await task.wait_for_user(
        task.review_plan, [s.model_copy(deep=True) for s in steps[:most]]
    )
    kept = steps[:most] if edited is None else runnable(edited, steps[:most], most)
    await task.trace.decision(
        "review", edited=kept != steps[:most], steps=[s.model_dump() for s in kept]
    )
    return kept


def runnable(
    edited: Sequence[SubQuestion | Mapping[str, Any]], before: Sequence[SubQuestion], most: int
) -> list[SubQuestion]:
    """A user's plan, checked and in order. Raises `InputError`."""
    if len(edited) > most:
        raise InputError(f"The plan may have up to {most} sub-questions (plan.max_subquestions).")
    try:
        steps = ResearchPlan.model_validate({"steps": [dict(step) for step in edited]}).steps
    except ValidationError as error:
        raise InputError(f"The plan cannot be run: {describe(error)}.") from error
    old = {step.id: step for step in before}
    # What the lead wrote about a sub-question, or about the others, may contradict the edit.
    is_edited = [step.text for step in steps] != [step.text for step in before]
    for step in steps if is_edited else ():
        was = old.get(step.id)
        stale = ["out_of_scope", "others_cover"]
        stale += ["why", "output_schema"] if was and was.text != step.text else []
        for name in stale:
            if was and getattr(step, name) == getattr(was, name):
                setattr(step, name, type(getattr(step, name))())
    return steps


def notes(findings: Sequence[Finding], tokens: int) -> list[dict[str, str]]:
    """Findings as a reminder to a model, within `tokens`."""
    shown = ({"topic": finding.topic, "claim": finding.claim} for finding in findings)
    return take(shown, tokens, lambda note: note)
