"""The runs of an experiment. Each replays the calls that the arms before it have paid for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evals.experiments.spec import Arm, Experiment
from evals.preparation import prepare
from evals.runs.describe import differences, material
from evals.runs.folder import load_manifest
from evals.runs.planning import plan_run
from evals.runs.runner import PlannedRun, require_unused
from evals.suites import Suite
from research_system.config import EMBEDDED_MODEL
from research_system.errors import InputError
from research_system.files import digest
from research_system.settings import Settings


@dataclass(frozen=True)
class Schedule:
    folder: Path
    runs: list[PlannedRun]
    """In the order of the arms, and as if each were all live."""

    @property
    def tasks_left(self) -> int:
        return sum(run.tasks_left for run in self.runs)

    @property
    def max_usd(self) -> float:
        """Were no call replayed and every task to reach its cap. The embedded model is free."""
        paid = (r for r in self.runs if set(r.manifest.models.values()) != {EMBEDDED_MODEL})
        return float(sum(run.tasks_left * run.manifest.max_usd for run in paid))

    def announcement(self) -> str:
        total = sum(run.tasks for run in self.runs)
        text = (
            f"{len(self.runs)} runs, {self.tasks_left:,} of {total:,} tasks left, in {self.folder}."
            f" The most that the experiment can spend is {self.max_usd:,.2f} USD."
        )
        if (judge := self.runs[0].manifest.judge.name) not in ("lexical", "nli"):
            text += f" The judge, {judge}, is paid for on top of that."
        return text

    def in_turn(self) -> Iterator[PlannedRun]:
        """Each run must be finished before the next is asked for."""
        for at, run in enumerate(self.runs):
            if run.finished:
                yield run
            else:
                earlier = [done.folder for done in reversed(self.runs[:at])]
                arm, repeats = run.manifest.arm, run.manifest.repeats
                yield plan_run(run.setup, arm, repeats, run.folder, recordings=earlier)


def schedule(
    experiment: Experiment,
    given: Settings,
    *,
    limit: int | None = None,
    repeats: int | None = None,
    out: Path | None = None,
) -> Schedule:
    """Check every arm and its folder, so that a slip in the last costs nothing.

    `given` is laid over the file's shared settings, and under each arm's own.
    """
    file, arms = experiment.file, experiment.arms
    for where, key, _ in given:
        if all(any(key == own for _, own, _ in arm.settings) for arm in arms):
            raise InputError(f"{where}: every arm sets {'.'.join(key)} itself; edit the file.")
    runs: dict[str, PlannedRun] = {}
    suites: dict[Path | None, Suite] = {}
    for arm in arms:
        settings = [*experiment.settings, *given, *arm.settings]
        setup = prepare(experiment.suite, settings, limit=limit or file.limit)
        # One copy of the pages and their index serves all the arms that read them.
        setup = replace(setup, suite=suites.setdefault(setup.config.corpus, setup.suite))
        runs[arm.folder] = plan_run(setup, arm.mode, repeats or file.repeats, Path(arm.folder))
    first = next(iter(runs.values()))
    kinds = {"overall", *(question.kind for question in first.setup.suite.questions)}
    if absent := [name for name in experiment.slices if name not in kinds]:
        raise InputError(f"{experiment.path}: no question is {absent[0]}; take it out of slices.")
    for baseline, candidate in experiment.pairs:
        _refuse_twins(experiment, baseline, candidate, runs)
    name = digest(json.dumps(material(first.manifest)))[:8]
    folder = out or Path("runs") / f"{experiment.path.stem}-{name}"
    if not (folder / "arms").is_dir():
        require_unused(folder)
    return Schedule(folder, [_placed(run, folder / "arms") for run in runs.values()])


def _refuse_twins(
    experiment: Experiment, one: Arm, other: Arm, runs: dict[str, PlannedRun]
) -> None:
    if not differences(runs[one.folder].manifest, runs[other.folder].manifest):
        raise InputError(
            f"{experiment.path}: {other.label} is the same as {one.label}, and would only replay"
            " it. To compare an arm with itself, give one another seed."
        )


def _placed(run: PlannedRun, parent: Path) -> PlannedRun:
    run = replace(run, folder=parent / run.folder)
    if (run.folder / "manifest.json").is_file():
        # Which recordings it replays is known only once the arms before it have run.
        replayed = {"recordings": load_manifest(run.folder).recordings}
        run = replace(run, manifest=run.manifest.model_copy(update=replayed))
    run.check()
    return run
