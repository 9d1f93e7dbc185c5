"""Sub-questions and the order in which they can run."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, StringConstraints, field_validator

StepText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Step(BaseModel):
    id: int
    text: StepText
    depends_on: list[int] = Field(default_factory=list)
    fan_out: int = 1
    """How many items it is expected to be repeated for."""

    @field_validator("fan_out")
    @classmethod
    def _at_least_once(cls, fan_out: int) -> int:
        return max(fan_out, 1)


AnyStep = TypeVar("AnyStep", bound=Step)


def dependency_waves(steps: Sequence[AnyStep]) -> list[list[AnyStep]]:
    """Groups of steps that can run side by side, each after those that it depends on."""
    by_id = {step.id: step for step in steps}
    if len(by_id) < len(steps):
        raise ValueError("two steps have the same id")
    if unknown := {earlier for step in steps for earlier in step.depends_on} - by_id.keys():
        raise ValueError(f"depends_on names {min(unknown)}, which is not a step")
    order = TopologicalSorter({step.id: step.depends_on for step in steps})
    try:
        order.prepare()
    except CycleError as error:
        raise ValueError("the steps depend on each other in a circle") from error
    waves = []
    while ready := sorted(order.get_ready()):
        waves.append([by_id[step_id] for step_id in ready])
        order.done(*ready)
    return waves


def in_order(steps: Sequence[AnyStep]) -> list[AnyStep]:
    """The steps, each after those that it depends on."""
    return [step for wave in dependency_waves(steps) for step in wave]


def count(steps: Sequence[Step]) -> int:
    """How many sub-questions these steps stand for."""
    return sum(step.fan_out for step in steps)
