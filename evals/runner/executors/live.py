"""Runs the pipeline on Inspect's event loop, with every model call going through Inspect."""

from functools import cached_property

from evals.runner.attempt import Attempt, for_repeat
from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.inspect_models import InspectLimit, role_endpoint
from evals.runner.transcript import mirror
from evals.runs.preparation import corpus_for
from research_system import Config, InputError
from research_system.config import ROLES, Mode
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus


class LiveExecutor(Executor):
    name = "live"

    def __init__(self, arm: Mode, stage: str, config: Config, suite: str | None) -> None:
        self._arm, self._config, self._suite = arm, config, suite
        self._triage_only = stage == "triage"
        self._prompts = Prompts(config.prompts)

    async def execute(self, sample: ActiveSample) -> None:
        config = for_repeat(self._config, sample.state.epoch)
        try:
            endpoints = {role: role_endpoint(config, role) for role in ROLES}
        except InputError as error:
            hint = str(error).replace("--set ", "-T settings=", 1).replace(" --set ", ",")
            raise InputError(hint) from None
        resources = Resources(endpoints, self._prompts, self._corpus)
        question = sample.state.input_text
        attempt = Attempt(question, config, resources, mirror=mirror, may_call=sample.may_call)
        try:
            await attempt.run(self._arm, triage_only=self._triage_only)
        except InspectLimit as stop:
            raise stop.limit from None
        finally:
            sample.result = attempt.result()

    @cached_property
    def _corpus(self) -> Corpus:
        corpus = corpus_for(self._suite, self._config)
        if not self._triage_only:
            corpus.prepare(self._config.tools.embeddings)
        return corpus
