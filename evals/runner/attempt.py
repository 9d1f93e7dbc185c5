"""One task of a run: the pipeline on one question, with its calls on a tape."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext

from evals.runner.journal import SampleResult
from research_system import Config, FatalError, Report
from research_system.config import Mode
from research_system.files import digest
from research_system.pipeline.assemble import assemble
from research_system.pipeline.run import run
from research_system.pipeline.task import Resources, Task
from research_system.recording.tape import Player, Tape
from research_system.trace import Mirror

logger = logging.getLogger(__name__)


def for_repeat(config: Config, repeat: int) -> Config:
    """The first repeat is what `research ask` gives. Two seeds share no later one."""
    seed = config.seed if repeat == 1 else int(digest(str(config.seed), str(repeat)), 16) % 2**31
    return config.model_copy(update={"seed": seed})


class Attempt:
    """Make it on the loop that will run it: its clock starts at once."""

    def __init__(
        self,
        question: str,
        config: Config,
        resources: Resources,
        *,
        mirror: Mirror = nullcontext,
        tapes: Sequence[Tape] = (),
        may_call: bool = True,
    ) -> None:
        self._player = Player(tapes, may_call=may_call)
        self._task = Task(question, config, resources, mirror, self._player)
        self._report: Report | None = None
        self._crash: str | None = None

    async def run(self, arm: Mode, *, triage_only: bool) -> None:
        """Raises only `FatalError`."""
        try:
            self._report = await run(self._task, arm, triage_only=triage_only)
        except FatalError:
            raise
        except Exception as error:
            logger.warning("The pipeline crashed on %.80r.", self._task.question, exc_info=True)
            self._crash = f"{type(error).__name__}: {error}"[:500]

    def result(self) -> SampleResult:
        """The report, and what the task spent, however it ended. With no report it scores 0."""
        report = self._report or assemble(self._task, [], []).model_copy(
            update={"markdown": "", "status": "failed"}
        )
        return SampleResult(report=report, crash=self._crash, tape=self._player.tape)
