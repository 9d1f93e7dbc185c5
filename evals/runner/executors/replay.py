"""Runs the pipeline from recordings on a virtual clock, and live where a recording ends."""

from evals.runner.detached import DetachedPipeline, DetachedResult
from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.planned import PlannedRun
from evals.runner.transcript import log_trace
from evals.runs.recording import read_tapes
from research_system.prompts import Prompts


class ReplayExecutor(Executor):
    name = "replay"

    def __init__(self, run: PlannedRun) -> None:
        prompts = Prompts(run.setup.config.prompts)
        self._pipeline = DetachedPipeline(run.setup, run.manifest.mode, prompts, run.may_call)
        self._tapes = read_tapes(run.recordings)

    async def execute(self, sample: ActiveSample) -> None:
        done, state = DetachedResult(), sample.state
        tapes = self._tapes.get(sample.key, [])
        try:
            await self._pipeline.run(state.input_text, state.epoch, tapes, sample.may_call, done)
        finally:
            sample.result = done.result
        await log_trace(done)
