"""The scorers that read the pipeline's trace. Where there is none, they give no values."""

from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState

from evals.grading.trace import cost_values, routing_values, trajectory_values
from evals.solver import Research


async def score_routing(state: TaskState, target: Target) -> Score:
    if (report := state.store_as(Research).report) is None:
        return Score(value={"route_correct": None})
    values = routing_values(report, state.metadata.get("kind"))
    return Score(value=values, answer=report.triage_route)


async def score_trajectory(state: TaskState, target: Target) -> Score:
    report = state.store_as(Research).report
    return Score(value=trajectory_values(report) if report else {"failed": None})


async def score_cost(state: TaskState, target: Target) -> Score:
    stored = state.store_as(Research)
    report = stored.report
    return Score(value=cost_values(report, stored.cap_usd) if report else {"usd": None})
