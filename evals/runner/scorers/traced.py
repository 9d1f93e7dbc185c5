"""The scorers that read the pipeline's trace. Where there is none, they give no values."""

from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState

from evals.grading.trace import cost_values, routing_values, trajectory_values
from evals.runner.solver import Research


async def score_routing(state: TaskState, target: Target) -> Score | None:
    if (stored := state.store_as(Research)).unscored:
        return None
    if (report := stored.report) is None:
        return Score(value={"route_correct": None})
    values = routing_values(report, state.metadata.get("kind"))
    return Score(value=values, answer=report.triage_route)


async def score_trajectory(state: TaskState, target: Target) -> Score | None:
    if (stored := state.store_as(Research)).unscored:
        return None
    return Score(value=trajectory_values(stored.report) if stored.report else {"failed": None})


async def score_cost(state: TaskState, target: Target) -> Score | None:
    if (stored := state.store_as(Research)).unscored:
        return None
    report = stored.report
    return Score(value=cost_values(report, stored.cap_usd) if report else {"usd": None})
