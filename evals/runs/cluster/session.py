"""One command's use of a cluster."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from evals.background import in_background
from evals.runs.cluster.job import Job
from evals.runs.cluster.logged import logged_task
from evals.runs.cluster.pool import Pool
from evals.runs.cluster.remote import RemoteRun
from evals.runs.folder import Run
from evals.runs.rows import Graded
from evals.runs.runner import RESUME, Elsewhere, PlannedRun
from research_system import FatalError, InputError


@dataclass(frozen=True)
class Cluster:
    _pool: Pool

    def execute(
        self, run: PlannedRun, concurrency: int | None, on_task: Callable[[float], None]
    ) -> Run:
        """As `PlannedRun.execute`. `concurrency` is for the whole cluster."""
        if run.finished:
            return run.execute(1, on_task)
        remote = RemoteRun(self._pool, str(run.folder), run, concurrency)

        def replay() -> list[Graded]:
            try:
                return asyncio.run(remote.replay(on_task))
            except FatalError as error:
                raise type(error)(f"{error}\n{RESUME}") from error

        return run.execute(remote.at_once, on_task, Elsewhere(lambda: logged_task(remote), replay))


@contextmanager
def on_cluster(
    address: str, runs: Sequence[PlannedRun], tell: Callable[[str], None]
) -> Iterator[Cluster | None]:
    """A cluster whose workers can do all these runs, or None where they are finished."""
    for run in runs:
        run.check()
    left = [run for run in runs if not run.finished]
    for run in left:
        if run.agent:
            raise InputError(
                f"{run.agent.info.name} cannot run on a cluster: an agent's code, files and keys"
                " are on this machine, and only the pipeline travels. Leave --scheduler out."
            )
    if not left:
        yield None
        return
    jobs = {str(run.folder): Job.of(run.setup, run.manifest, may_call=run.may_call) for run in left}
    pool = Pool(address, jobs, tell)
    opening = in_background(pool.open())
    try:
        opening.result()
        yield Cluster(pool)
    finally:
        opening.cancel()
        in_background(pool.close()).result()
