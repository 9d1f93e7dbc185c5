"""One command's use of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from evals.runner.cluster.job import ClusterJob
from evals.runner.cluster.pool import Pool
from evals.runner.planned import PlannedRun
from research_system import InputError
from research_system.background import in_background


@contextmanager
def on_cluster(
    address: str, runs: Sequence[PlannedRun], tell: Callable[[str], None]
) -> Iterator[Pool | None]:
    """Connect to workers that can do all these runs. Gives None if the runs are finished."""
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
    jobs = {
        str(run.folder): ClusterJob.of(run.setup, run.manifest, may_call=run.may_call)
        for run in left
    }
    pool = Pool(address, jobs, tell)
    opening = in_background(pool.open())
    try:
        opening.result()
        yield pool
    finally:
        opening.cancel()
        in_background(pool.close()).result()
