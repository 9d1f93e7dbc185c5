"""The one judge that the arms of a command share."""

from collections.abc import Sequence
from dataclasses import replace

from evals.arms.agent import Agent
from evals.judges.choice import choose_judge, writer_of
from evals.judges.config import AUTO
from evals.runs.preparation import Setup


def with_judge(setup: Setup, arms: Sequence[tuple[Setup, object]]) -> Setup:
    """`setup` with its judge chosen. Each arm is a mode of the pipeline or an `Agent`."""
    if setup.judge_note is not None:
        return setup
    if setup.stage != "full":
        # Nothing is judged, so no model is loaded or paid for.
        name = "lexical" if setup.judge.name == AUTO else setup.judge.name
        return replace(setup, judge=setup.judge.model_copy(update={"name": name}), judge_note="")
    writers = [
        arm.writer(own.config) if isinstance(arm, Agent) else writer_of(own.config)
        for own, arm in arms
    ]
    config, note = choose_judge(setup.judge, writers)
    return replace(setup, judge=config, judge_note=note)
