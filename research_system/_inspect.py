"""Inspect's entry point: the names under which it finds the harness.

They are defined here because Inspect names a thing after its package, and `evals` has another
name from a wheel than from a checkout. The work is in `evals`, imported on first use, since
Inspect loads this file for every command.
"""

from collections.abc import Callable
from typing import Any, ParamSpec

from inspect_ai import Task, task
from inspect_ai.model import ModelAPI, modelapi
from inspect_ai.scorer import Metric, Scorer, metric, scorer
from inspect_ai.solver import Solver, solver

from research_system.config import Config, Mode

P = ParamSpec("P")
JudgeArgument = str | dict[str, Any]


@task
def research(
    suite: str = "release",
    arm: Mode = "auto",
    stage: str = "full",
    config: str | None = None,
    settings: str | list[str] | None = None,
) -> Task:
    """Research a suite's questions. `config` is a TOML file; `settings` are `key=value`."""
    from evals.runner.task import task_from_arguments

    return task_from_arguments(suite, arm, stage, config, settings)


@solver
def pipeline(
    arm: Mode = "auto",
    stage: str = "full",
    config: dict[str, Any] | None = None,
    suite: str | None = None,
) -> Solver:
    """The research pipeline, over the corpus that `config` names or else that of `suite`."""
    from evals.runner.executors.live import LiveExecutor
    from evals.runner.solver import ResearchSolver

    own = Config.model_validate(config or {})
    return ResearchSolver(LiveExecutor(arm, stage, own, suite), own.budget.max_usd)


@metric(scores="unreduced")
def averages(keys: list[str]) -> Metric:
    from evals.runner.scorers import metrics

    return metrics.averages(keys)


@metric(scores="unreduced")
def percentiles(keys: list[str]) -> Metric:
    from evals.runner.scorers import metrics

    return metrics.percentiles(keys)


def _scorer(*metrics: Metric) -> Callable[[Callable[P, Scorer]], Callable[P, Scorer]]:
    """Register a scorer twice, so that `inspect score LOG` finds it unaided.

    A log names a scorer without its package, and that name cannot be looked up. What is left of
    the second name, the one that the task uses, is the first.
    """

    def register(factory: Callable[P, Scorer]) -> Callable[P, Scorer]:
        scorer(list(metrics))(factory)
        return scorer(list(metrics), name=f"research_system/{factory.__name__}")(factory)

    return register


@_scorer(averages(["fact_recall", "passed", "honesty", "forbidden_asserted", "criteria_score"]))
def fact_recall(judge: JudgeArgument = "auto", pass_recall: float = 0.8) -> Scorer:
    """Fact recall, honesty and `passed`, against the question's checklist."""
    from evals.runner.scorers import judged

    return judged.checklist_scorer(judge, pass_recall)


@_scorer(
    averages(
        [
            "citation_precision",
            "claims_unsupported",
            "claims_unjudged",
            "claims_uncited",
            "quotes_absent",
        ]
    )
)
def citation_precision(judge: JudgeArgument = "auto") -> Scorer:
    """Whether what each claim cites supports it."""
    from evals.runner.scorers import judged

    return judged.citation_scorer(judge)


@_scorer(averages(["route_correct"]))
def routing() -> Scorer:
    """Whether triage chose the route that suits the question's kind."""
    from evals.runner.scorers import traced

    return traced.score_routing


@_scorer(averages(["failed", "workers", "duplicate_fetches", "second_rounds"]))
def trajectory() -> Scorer:
    """Workers, fetches, overlap, second rounds, and the limits that were hit."""
    from evals.runner.scorers import traced

    return traced.score_trajectory


@_scorer(averages(["usd", "tokens"]), percentiles(["usd", "seconds"]))
def cost() -> Scorer:
    """USD and tokens by role, and time."""
    from evals.runner.scorers import traced

    return traced.score_cost


@_scorer(averages(["scorers_unjudged"]))
def own_scorers(scorers: list[str]) -> Scorer:
    """The columns of the user's own scorers, each named as `FILE.py:NAME`."""
    from evals.runner.scorers import own

    return own.own_scorer(scorers)


@modelapi(name="builtin")
def builtin() -> type[ModelAPI]:
    from evals.runner.inspect_models import PipelineAPI

    return PipelineAPI


@modelapi(name="litellm")
def litellm() -> type[ModelAPI]:
    from evals.runner.inspect_models import PipelineAPI

    return PipelineAPI
