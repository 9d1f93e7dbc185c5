"""What runs on a Dask worker."""

import logging
import pickle
from collections.abc import AsyncIterator, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Status, Worker, get_worker, secede

from evals.background import in_background
from evals.judges import Judge, load_judge
from evals.runs.attempt import Attempt, for_repeat
from evals.runs.cluster.job import Exchange, Job, Lost, Researched, fingerprint
from evals.runs.describe import describe_run, material
from evals.runs.rows import Verdicts, judge_report
from evals.suites.question import Question
from research_system import FatalError, InputError, Report
from research_system.models.catalog import Endpoint, open_endpoints
from research_system.models.protocol import Reply, Request
from research_system.pipeline.task import Resources
from research_system.recording.clock import on_real_loop, on_virtual_clock
from research_system.recording.tape import Tape, Unrecorded
from research_system.tools.corpus import Corpus
from research_system.trace import Span

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Bench:
    """A job, ready to be worked on."""

    job: Job
    resources: Resources
    judge: Judge


# By parcel, and then by job. Several workers may share a process, and several clients a worker.
_benches: WeakKeyDictionary[Worker, dict[str, dict[str, _Bench]]] = WeakKeyDictionary()
_span_id: ContextVar[int] = ContextVar("span_id")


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
            if key not in _benches.get(worker, {}):
                # Dask gave the task of a dead worker to a new one with the same address.
                raise Lost
            work: Any = {"research": _research, "judge": _judge}[step]
            result = _while_wanted(worker, work(_benches[worker][key][name], *rest))
    except Lost:
        result = Lost()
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
    own = _benches.setdefault(worker, {})
    for earlier in list(own):
        # Dask drops a parcel when its client leaves.
        if earlier not in worker.data:
            own.pop(earlier, None)
    own[key] = {name: _open(job) for name, job in pickle.loads(parcel).items()}
    return list(own[key])


def _open(job: Job) -> _Bench:
    setup, keyless = job.setup, not job.may_call
    if setup.judge.cache_dir and not setup.judge.cache_dir.is_dir():
        setup = replace(setup, judge=setup.judge.model_copy(update={"cache_dir": None}))
    seen = describe_run(setup, job.manifest.mode, job.manifest.repeats, keyless=keyless)
    sent = {"prompts": job.prompts.hashes, "recordings": job.manifest.recordings}
    here, there = material(seen.model_copy(update=sent)), material(job.manifest)
    for name in here | there:
        if here.get(name) != there.get(name):
            raise InputError(f"its {name} is {here.get(name)}, and the run's is {there.get(name)}.")
    endpoints = open_endpoints(setup.config, keyless=keyless)
    resources = Resources(endpoints, job.prompts, setup.suite.corpus or Corpus([]))
    return _Bench(job, resources, load_judge(setup.judge))


def _while_wanted(worker: Worker, work: Coroutine[Any, Any, object]) -> object:
    """Dask cannot stop a thread. It only marks the task, once its client has left or died."""
    task = worker.state.tasks[worker.get_current_task()]
    running = in_background(work)
    while not wait([running], _POLL_SECONDS).done:
        if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
            running.cancel()
            raise Lost
    return running.result()


@dataclass(frozen=True)
class _Noted:
    endpoint: Endpoint
    exchanges: dict[int, Exchange]

    async def complete(self, request: Request) -> Reply:
        noted = self.exchanges[_span_id.get()] = Exchange(self.endpoint.config, request)
        call = self.endpoint.model.complete(request)
        try:
            noted.reply = await (call if self.endpoint.embedded else on_real_loop(call))
        except Exception as error:
            noted.error = f"{type(error).__name__}: {error}"
            raise
        return noted.reply


def _noted(endpoint: Endpoint, exchanges: dict[int, Exchange]) -> Endpoint:
    fallback = endpoint.fallback and _noted(endpoint.fallback, exchanges)
    return replace(endpoint, model=_Noted(endpoint, exchanges), fallback=fallback)


@asynccontextmanager
async def _in_span(span: Span) -> AsyncIterator[None]:
    token = _span_id.set(span.span_id)
    try:
        yield
    finally:
        _span_id.reset(token)


async def _research(
    bench: _Bench, question: str, repeat: int, tapes: Sequence[Tape] | None
) -> Researched | str:
    """Or the step that needs a call which is on no tape and may not be made.

    `tapes` is None in a run that is all live.
    """
    job = bench.job
    exchanges: dict[int, Exchange] = {}
    endpoints = {
        role: _noted(endpoint, exchanges) for role, endpoint in bench.resources.endpoints.items()
    }
    resources = replace(bench.resources, endpoints=endpoints)

    async def attempt() -> Researched:
        config = for_repeat(job.setup.config, repeat)
        made = Attempt(
            question, config, resources, mirror=_in_span, tapes=tapes or (), may_call=job.may_call
        )
        await made.run(job.manifest.mode, triage_only=job.setup.stage == "triage")
        return Researched(made.entry(), exchanges if tapes is None else {})

    if tapes is None:
        return await attempt()
    thread = ThreadPoolExecutor(1)
    try:
        return await on_virtual_clock(attempt(), thread)
    except Unrecorded as miss:
        return miss.step
    finally:
        thread.shutdown(wait=False)


async def _judge(bench: _Bench, question: Question, report: Report) -> Verdicts | None:
    return await judge_report(bench.job.setup, bench.judge, question, report)
