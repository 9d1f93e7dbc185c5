"""What runs on a Dask worker."""

import logging
import pickle
from collections.abc import Coroutine, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Status, Worker, get_worker, secede

from evals.judges import Judge, load_judge
from evals.runner.cluster.job import ClusterJob, WorkerLost, fingerprint
from evals.runner.detached import DetachedPipeline, DetachedResult
from evals.runs.describe import describe_run, material
from research_system import FatalError, InputError
from research_system.background import in_background
from research_system.recording.tape import Tape, Unrecorded

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _LoadedJob:
    pipeline: DetachedPipeline
    judge: Judge


# By parcel, and then by job. Several workers may share a process, and several clients a worker.
_loaded: WeakKeyDictionary[Worker, dict[str, dict[str, _LoadedJob]]] = WeakKeyDictionary()


def serve(step: str, order: bytes, *parcel: bytes) -> bytes:
    """The one Dask task.

    An error is returned, as its message alone. Dask would send the errors behind it too, and a
    provider's may quote the key.
    """
    worker = get_worker()
    # A task mostly waits for its model, so the client says how many run at once, not --nthreads.
    secede()  # type: ignore[no-untyped-call]
    arguments = pickle.loads(order)
    result: object
    try:
        if step == "fingerprint":
            result = fingerprint()
        elif step == "unpack":
            result = _unpack(worker, *arguments, *parcel)
        else:
            key, name, *rest = arguments
            if key not in _loaded.get(worker, {}):
                # Dask gave the task of a dead worker to a new one with the same address.
                raise WorkerLost
            work: Any = {"research": _research, "judge": _judge}[step]
            result = _while_wanted(worker, work(_loaded[worker][key][name], *rest))
    except WorkerLost:
        result = WorkerLost()
    except InputError as error:
        result = InputError(str(error))
    except FatalError as error:
        result = FatalError(str(error))
    except Exception as error:
        logger.exception("The step %s failed.", step)
        result = FatalError(f"{worker.address} failed with {type(error).__name__}; see its log.")
    return pickle.dumps(result)


def _unpack(worker: Worker, key: str, parcel: bytes) -> list[str]:
    """The jobs that are ready. Raises `InputError` for a key that is not set here, too."""
    own = _loaded.setdefault(worker, {})
    for earlier in list(own):
        # Dask drops a parcel when its client leaves.
        if earlier not in worker.data:
            own.pop(earlier, None)
    own[key] = {name: _open(job) for name, job in pickle.loads(parcel).items()}
    return list(own[key])


def _open(job: ClusterJob) -> _LoadedJob:
    setup, keyless = job.setup, not job.may_call
    if setup.judge.cache_dir and not setup.judge.cache_dir.is_dir():
        setup = replace(setup, judge=setup.judge.model_copy(update={"cache_dir": None}))
    seen = describe_run(setup, job.manifest.mode, job.manifest.repeats, keyless=keyless)
    sent = {"prompts": job.prompts.hashes, "recordings": job.manifest.recordings}
    here, there = material(seen.model_copy(update=sent)), material(job.manifest)
    for name in here | there:
        if here.get(name) != there.get(name):
            raise InputError(f"its {name} is {here.get(name)}, and the run's is {there.get(name)}.")
    pipeline = DetachedPipeline(setup, job.manifest.mode, job.prompts, job.may_call)
    return _LoadedJob(pipeline, load_judge(setup.judge))


def _while_wanted(worker: Worker, work: Coroutine[Any, Any, object]) -> object:
    """Dask cannot stop a thread. It only marks the task, once its client has left or died."""
    task = worker.state.tasks[worker.get_current_task()]
    running = in_background(work)
    while not wait([running], _POLL_SECONDS).done:
        if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
            running.cancel()
            raise WorkerLost
    return running.result()


async def _research(
    loaded: _LoadedJob, question: str, repeat: int, tapes: Sequence[Tape] | None, may_call: bool
) -> DetachedResult | str:
    """Do one task. Gives the step's name instead, if it needs a call that may not be made."""
    done = DetachedResult()
    try:
        await loaded.pipeline.run(question, repeat, tapes, may_call, done)
    except Unrecorded as miss:
        return miss.step
    return done


async def _judge(loaded: _LoadedJob, method: str, items: Sequence[object]) -> object:
    return await getattr(loaded.judge, method)(items)
