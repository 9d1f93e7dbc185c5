"""The one Inspect task: a suite's questions, the solver and the scorers."""

from typing import Any, cast, get_args

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.solver import Solver

from evals.runs.preparation import Setup, Stage, given_settings, prepare, sample_metadata
from research_system import InputError, _inspect
from research_system.config import Mode

REPEATS = 3


def build_task(
    setup: Setup, solver: Solver, repeats: int, *, with_checklists: bool = False, **options: Any
) -> Task:
    """Without `with_checklists`, the solver must add `sample_metadata` for the scorers."""
    metadata = sample_metadata(setup) if with_checklists else {}
    samples = [
        Sample(id=question.id, input=question.question, metadata=metadata.get(question.id))
        for question in setup.suite.questions
    ]
    scorers = [_inspect.routing(), _inspect.trajectory(), _inspect.cost()]
    if setup.stage == "full":
        judge = setup.judge.model_dump(mode="json", exclude_defaults=True)
        judged = _inspect.fact_recall(judge, setup.pass_recall), _inspect.citation_precision(judge)
        scorers = [*judged, *scorers]
    if setup.scorers:
        scorers.append(_inspect.own_scorers(list(setup.scorers)))
    return Task(
        dataset=MemoryDataset(samples, name=setup.suite.name),
        solver=solver,
        scorer=scorers,
        epochs=repeats,
        description=setup.suite.note or None,
        **options,
    )


def pipeline_task(setup: Setup, arm: Mode, repeats: int = REPEATS) -> Task:
    """The task with the live pipeline and no run folder. `inspect eval` may replace its solver."""
    solver = _inspect.pipeline(arm, setup.stage, setup.config.model_dump(mode="json"), setup.source)
    return build_task(setup, solver, repeats, with_checklists=True)


def task_from_arguments(
    suite: str, arm: Mode, stage: str, config: str | None, sets: str | list[str] | None
) -> Task:
    """The task that `inspect eval research_system/research -T ...` asks for."""
    for name, value, allowed in (("arm", arm, Mode), ("stage", stage, Stage)):
        if value not in get_args(allowed):
            raise InputError(f"{name} is {value!r}; use one of {', '.join(get_args(allowed))}.")
    settings = given_settings(config, sets)
    return pipeline_task(prepare(str(suite), settings, stage=cast(Stage, stage)), arm)
