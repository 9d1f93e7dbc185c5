"""A suite and an arm as an Inspect task."""

from pathlib import Path
from typing import Any, cast, get_args

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import Scorer

from evals.preparation import Setup, Stage, prepare
from evals.suites.question import Question
from research_system import InputError, _inspect
from research_system.config import Mode
from research_system.settings import parse_setting, read_settings

REPEATS = 3


def build_task(
    setup: Setup, arm: Mode, repeats: int = REPEATS, journal: Path | None = None
) -> Task:
    samples = [_sample(setup, question) for question in setup.suite.questions]
    return Task(
        dataset=MemoryDataset(samples, name=setup.suite.name),
        solver=_inspect.pipeline(
            arm,
            setup.stage,
            setup.config.model_dump(mode="json"),
            setup.source,
            str(journal) if journal else None,
        ),
        scorer=scorers_of(setup),
        epochs=repeats,
        description=setup.suite.note or None,
    )


def scorers_of(setup: Setup) -> list[Scorer]:
    judge = setup.judge.model_dump(mode="json", exclude_defaults=True)
    scorers = [_inspect.routing(), _inspect.trajectory(), _inspect.cost()]
    if setup.stage == "full":
        scorers[:0] = (
            _inspect.fact_recall(judge, setup.pass_recall),
            _inspect.citation_precision(judge),
        )
    return scorers


def task_from_arguments(
    suite: str, arm: Mode, stage: str, config: str | None, sets: str | list[str] | None
) -> Task:
    """The task that `inspect eval research_system/research -T ...` asks for."""
    for name, value, allowed in (("arm", arm, Mode), ("stage", stage, Stage)):
        if value not in get_args(allowed):
            raise InputError(f"{name} is {value!r}; use one of {', '.join(get_args(allowed))}.")
    settings = read_settings(Path(config)) if config else []
    for text in [sets] if isinstance(sets, str) else sets or ():
        settings += parse_setting(text)
    return build_task(prepare(str(suite), settings, stage=cast(Stage, stage)), arm)


def _sample(setup: Setup, question: Question) -> Sample:
    metadata = sample_metadata(setup, question)
    return Sample(id=question.id, input=question.question, metadata=metadata)


def sample_metadata(setup: Setup, question: Question) -> dict[str, Any]:
    """The checklist rides in the metadata, which only the scorers read."""
    corpus = setup.suite.corpus
    return {
        "kind": question.kind,
        "group": question.group,
        "checklist": question.model_dump(
            mode="json", include={"facts", "unanswerable", "forbidden"}, exclude_defaults=True
        ),
        "suite": setup.source,
        "suite_note": setup.suite.note,
        "corpus": str(setup.config.corpus) if setup.config.corpus else None,
        "corpus_hash": corpus.hash if corpus else None,
    }
