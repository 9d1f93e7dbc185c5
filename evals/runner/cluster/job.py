"""What passes between the client and a worker. Settings name the variables of keys, never keys."""

import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Self

from evals.judges import JudgeConfig, load_judge
from evals.judges.judge import Thresholds
from evals.runs.describe import code_hash
from evals.runs.manifest import Manifest
from evals.runs.preparation import Setup
from research_system.prompts import Prompts

# Prices and limits, search terms, sentence ends, and the form in which results travel.
_LIBRARIES = ("litellm", "pystemmer", "regex", "pydantic")


def fingerprint() -> dict[str, str]:
    """What a worker must have in common with the client before it is sent anything."""
    return {
        "Python": "{}.{}".format(*sys.version_info),
        "code": code_hash(),
        **{f"prompt {name}": content for name, content in Prompts().hashes.items()},
        **{name: version(name) for name in _LIBRARIES},
    }


@dataclass(frozen=True)
class ClusterJob:
    """A run, with the content of every file that its settings name."""

    setup: Setup
    prompts: Prompts
    manifest: Manifest
    may_call: bool

    @classmethod
    def of(cls, setup: Setup, manifest: Manifest, *, may_call: bool) -> Self:
        if setup.suite.corpus and setup.stage == "full":
            setup.suite.corpus.prepare(setup.config.tools.embeddings)
        config = setup.config.model_copy(update={"prompts": None})
        portable = replace(setup, config=config, judge=_without_card(setup.judge))
        return cls(portable, Prompts(setup.config.prompts), manifest, may_call)


def _without_card(config: JudgeConfig) -> JudgeConfig:
    """All that a card gives to a judge is its thresholds."""
    settings: dict[str, float | None] = {"card": None}
    if config.card and isinstance(judge := load_judge(config), Thresholds):
        settings["support_threshold"] = judge.support_threshold
        settings["coverage_threshold"] = judge.coverage_threshold
    return config.model_copy(update=settings)


class WorkerLost(Exception):
    """The worker has gone, and with it whatever it was doing."""
