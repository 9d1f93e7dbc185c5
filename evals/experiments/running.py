"""The runs of an experiment. Each replays the calls that the arms before it have paid for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evals.arms.agent import Agent
from evals.arms.spec import open_arm
from evals.experiments.spec import Experiment, ExperimentArm
from evals.judges.config import LOCAL
from evals.runner.judging import with_judge
from evals.runner.planned import PlannedRun, require_unused
from evals.runner.planning import plan_agent, plan_run
from evals.runs.describe import differences, material
from evals.runs.external import agents_cap, reaches
from evals.runs.folder import load_manifest
from evals.runs.preparation import Setup, at_one_cap, prepare
from evals.suites import Suite
from research_system.config import Mode
from research_system.errors import InputError
from research_system.files import digest
from research_system.settings import Settings


@dataclass(frozen=True)
class Schedule:
    folder: Path
    runs: list[PlannedRun]
    """In the order of the arms, and as if each were all live."""
    remote: bool = False
    """Whether a cluster does the work, and has the keys."""

    @property
    def tasks_left(self) -> int:
        return sum(run.tasks_left for run in self.runs)

    @property
    def max_usd(self) -> float | None:
        """Were no call replayed and every task to reach its cap. The embedded model is free.

        None where an agent is still to run, which the cap does not hold.
        """
        if any(run.agent and run.tasks_left for run in self.runs):
            return None
        return self._pipeline_usd

    @property
    def _pipeline_usd(self) -> float:
        paid = (run for run in self.runs if not (run.agent or run.free))
        return float(sum(run.tasks_left * run.manifest.max_usd for run in paid))

    def announcement(self) -> str:
        total = sum(run.tasks for run in self.runs)
        text = (
            f"{len(self.runs)} runs, {self.tasks_left:,} of {total:,} tasks left, in {self.folder}."
        )
        agents = dict.fromkeys(
            agents_cap(r.manifest) for r in self.runs if r.agent and r.tasks_left
        )
        if not all(run.agent for run in self.runs):
            subject = "the pipeline's arms" if agents else "the experiment"
            text += f" The most that {subject} can spend is {self._pipeline_usd:,.2f} USD."
        text = " ".join([text, *agents])
        setup = self.runs[0].setup
        text = " ".join(filter(None, [text, setup.cap_note, setup.judge_note]))
        if (judge := self.runs[0].manifest.judge.name) not in LOCAL:
            text += f" The judge, {judge}, is paid for on top of that."
        return text

    def in_turn(self) -> Iterator[PlannedRun]:
        """Each run must be finished before the next is asked for."""
        for at, run in enumerate(self.runs):
            if run.finished or run.agent:
                yield run
            else:
                earlier = [done.folder for done in reversed(self.runs[:at]) if not done.agent]
                arm, repeats = run.manifest.mode, run.manifest.repeats
                yield plan_run(
                    run.setup, arm, repeats, run.folder, recordings=earlier, remote=self.remote
                )


def schedule(
    experiment: Experiment,
    given: Settings,
    *,
    limit: int | None = None,
    repeats: int | None = None,
    out: Path | None = None,
    remote: bool = False,
) -> Schedule:
    """Check every arm and its folder, so that a slip in the last costs nothing.

    `given` is laid over the file's shared settings, and under each arm's own.
    """
    file, arms = experiment.file, experiment.arms
    for where, key, _ in given:
        if all(any(key == own for _, own, _ in arm.settings) for arm in arms):
            raise InputError(f"{where}: every arm sets {'.'.join(key)} itself; edit the file.")
    opened: list[tuple[Setup, Mode | Agent]] = []
    suites: dict[tuple[Path | None, bool], Suite] = {}
    for arm in arms:
        settings = [*experiment.settings, *given, *arm.settings]
        setup = prepare(experiment.suite, settings, limit=limit or file.limit)
        # One copy of the pages and their index serves all the arms that read them.
        pages = (setup.config.corpus, setup.config.live)
        setup = replace(setup, suite=suites.setdefault(pages, setup.suite))
        opened.append((setup, _open(experiment, arm)))
    setups = at_one_cap([setup for setup, _ in opened])
    opened = [(setup, own) for setup, (_, own) in zip(setups, opened, strict=True)]
    runs = {
        arm.folder: _plan(arm, own, with_judge(setup, opened), repeats or file.repeats, remote)
        for arm, (setup, own) in zip(arms, opened, strict=True)
    }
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
    return Schedule(folder, [_placed(run, folder / "arms") for run in runs.values()], remote)


def _plan(
    arm: ExperimentArm, opened: Mode | Agent, setup: Setup, repeats: int, remote: bool
) -> PlannedRun:
    if isinstance(opened, Agent):
        return replace(plan_agent(setup, opened, repeats, Path(arm.folder)), label=arm.name)
    return plan_run(setup, opened, repeats, Path(arm.folder), remote=remote)


def _open(experiment: Experiment, arm: ExperimentArm) -> Mode | Agent:
    if arm.agent is None:
        return arm.mode
    where = f"{experiment.path}, arms.{arm.name}"
    try:
        agent = open_arm(arm.agent, arm.key_env, experiment.path.parent)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if isinstance(agent, str):
        raise InputError(f'{where}: {agent} is the pipeline; write mode = "{agent}".')
    swept = experiment.file.sweep and experiment.file.sweep.setting
    for _, key, _ in arm.settings:
        # A sweep of the pipeline's settings may keep an agent beside it as a yardstick.
        if (name := ".".join(key)) != swept and not reaches(name, agent.info):
            raise InputError(f"{where}: {name} does not reach {agent.info.name}; leave it out.")
    return agent


def _refuse_twins(
    experiment: Experiment, one: ExperimentArm, other: ExperimentArm, runs: dict[str, PlannedRun]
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
