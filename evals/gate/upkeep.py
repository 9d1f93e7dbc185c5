"""The baseline on today's questions and judge, whatever has been edited since it was made."""

import shlex
from dataclasses import replace
from functools import partial

from evals.gate.candidate import PATHS, settings_of
from evals.gate.record import OpenedRun
from evals.judges import JudgeConfig
from evals.runner.evaluation import Unfinished
from evals.runner.execution import execute_runs
from evals.runner.planning import plan_run
from evals.runs import recording
from evals.runs.preparation import pipeline_config
from evals.runs.regrading import Aligned, Answers, NoText, Yardstick, align
from evals.runs.texts import read_answers
from evals.suites.suite import make_suite
from evals.terminal import tell
from research_system import InputError
from research_system.settings import flatten


def aligned_baseline(baseline: OpenedRun, today: Yardstick) -> Aligned:
    """Raises `InputError`, with the command that renews it, for one that cannot be regraded."""
    try:
        return align(baseline.folder, baseline.run, today, partial(_replayed, baseline, today))
    except NoText as error:
        renew = shlex.join(["research", "gate", "--baseline", str(baseline.folder), "--accept"])
        where = " on this machine" if baseline.run.manifest.private_text else ""
        raise InputError(
            f"{error}. It has no reports{where}, and no recording that gives them again. On the"
            f" last code that you trust, renew it with: {renew}"
        ) from None


def _replayed(baseline: OpenedRun, today: Yardstick) -> Answers:
    """The baseline's reports, from its recording. Empty unless that has every call."""
    old = baseline.run.manifest
    if old.agent or not (baseline.folder / recording.NAME).is_file():
        return {}
    tell("The baseline has no reports, so they are written again from its recording.")
    settings = {key: value for key, value in settings_of(old).items() if value is not None}
    settings |= {key: str(baseline.folder / settings[key]) for key in PATHS if key in settings}
    asked = {row.id: row.question for row in baseline.run.reports}
    suite = today.setup.suite
    questions = [q for q in suite.questions if asked.get(q.id, "").split() == q.question.split()]
    setup = replace(
        today.setup,
        config=pipeline_config(flatten(str(baseline.folder), settings)),
        suite=make_suite(suite.name, suite.note, questions, suite.corpus, suite.settings),
        # They are graded afterwards.
        judge=JudgeConfig(name="lexical"),
        judge_note="",
    )
    run = plan_run(setup, old.mode, old.repeats, None, recordings=[baseline.folder], calls="replay")
    try:
        execute_runs(run.folder, [run], None)
    except Unfinished:
        return {}
    return read_answers(run.folder)
