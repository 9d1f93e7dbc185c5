"""The workers of a cluster that have been checked, and a place on one of them for each task.

Every task is pinned to its worker. Left to itself Dask would run the task of a dead worker again,
unseen, and that costs money.
"""

import asyncio
import logging
import pickle
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker

from evals.runner.cluster.job import ClusterJob, WorkerLost, fingerprint
from research_system import FatalError, InputError
from research_system.text import one_line

_CONNECT_SECONDS = 10
_SILENT_SECONDS = 60
_EMPTY_SECONDS = 60
_POLL_SECONDS = 0.5
_FALSE_STARTS = 3


@dataclass(eq=False)
class PoolWorker:
    address: str
    parcel: Any = None
    """The Dask future of the jobs. The worker keeps them for as long as this is held."""
    ready: bool = False
    refused: bool = False
    tasks: int = 0
    gone: asyncio.Event = field(default_factory=asyncio.Event)


class Pool:
    """Await it on one event loop only."""

    def __init__(
        self, address: str, jobs: Mapping[str, ClusterJob], tell: Callable[[str], None]
    ) -> None:
        self._address, self._tell = address, tell
        # Together, so that a corpus which several jobs share is in it once.
        self._parcel = pickle.dumps(dict(jobs))
        self._client: Any = None
        self._members: dict[str, PoolWorker] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._changed, self._turn = asyncio.Event(), asyncio.Lock()
        self._failure: Exception | None = None
        self._started = False
        self._false_starts = 0

    async def open(self) -> None:
        """Check every worker that is there. Raises `InputError` or `FatalError`."""
        try:
            self._client = Client(  # type: ignore[no-untyped-call]
                self._address, asynchronous=True, timeout=_CONNECT_SECONDS, set_as_default=False
            )
            await asyncio.wait_for(self._client, _CONNECT_SECONDS + 1)
        except Exception as error:
            cause = one_line(str(error.__cause__ or error))[:200] or "it is silent"
            raise InputError(
                f"{self._address}: no Dask scheduler answers there ({cause}). Check the address,"
                " and that `dask scheduler` is running."
            ) from error
        self._spawn(self._watch())
        await self._until(lambda: self._members)
        self._tell(f"{self._address}: checking {self.size:,} Dask worker{'s' * (self.size > 1)}.")
        await self._until(lambda: self._ready() and len(self._ready()) == len(self._members))
        self._started = True

    @property
    def size(self) -> int:
        return len(self._members)

    async def close(self) -> None:
        """The scheduler then cancels what is left of this client's work."""
        self._fail(FatalError("The run was stopped."))
        for task in self._background:
            task.cancel()
        if self._client is None:
            return
        # A client that is closed while it looks for its scheduler logs pages of tracebacks.
        log = logging.getLogger("distributed.client")
        was, log.disabled = log.disabled, True
        try:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), _CONNECT_SECONDS)
        finally:
            log.disabled = was

    @asynccontextmanager
    async def place(self, *, each: int, total: int) -> AsyncIterator[PoolWorker]:
        """Wait in line for the least busy worker. It has at most `each` tasks, and all `total`."""

        def has_room() -> bool:
            loads = [member.tasks for member in self._ready()]
            return bool(loads) and min(loads) < each and sum(loads) < total

        async with self._turn:
            await self._until(has_room)
            member = min(self._ready(), key=lambda member: member.tasks)
            member.tasks += 1
        try:
            yield member
        finally:
            member.tasks -= 1
            self._changed.set()

    async def call(self, member: PoolWorker, step: str, job: str, *arguments: object) -> Any:
        """A step of `worker.serve`. Raises `WorkerLost`, `FatalError` or `InputError`."""
        try:
            return await self._call(member, step, (member.parcel.key, job, *arguments))
        except _Broken as error:
            raise FatalError(f"The Dask worker {member.address} failed: {error}.") from error
        except WorkerLost:
            if self._failure:
                raise copy(self._failure) from None
            raise

    async def _call(self, member: PoolWorker, step: str, arguments: object, *parcel: object) -> Any:
        # Nested, so that it is sent as code: the scheduler need not have this package.
        def serve(*given: Any) -> bytes:
            from evals.runner.cluster import worker

            return worker.serve(*given)

        async def submitted() -> Any:
            key, order = f"{step}-{uuid4().hex}", pickle.dumps(arguments)
            future = self._client.submit(
                serve, step, order, *parcel, key=key, workers=[member.address]
            )
            try:
                return pickle.loads(await future)
            except (KilledWorker, CancelledError):
                return WorkerLost()
            except Exception as error:
                if self._client.status != "running":
                    return WorkerLost()
                return _Broken(one_line(f"{type(error).__name__}: {error}")[:300])
            finally:
                future.release()

        result = await _unless_gone(member, submitted)
        if isinstance(result, WorkerLost):
            self._drop(member)
        if isinstance(result, Exception):
            raise result
        return result

    async def _watch(self) -> None:
        empty_since = None
        while True:
            if (present := await self._present()) is None:
                return self._fail(FatalError(f"{self._address}: the Dask scheduler has gone."))
            for address in self._members.keys() - present.keys():
                self._drop(self._members[address])
            for address in sorted(present.keys() - self._members.keys()):
                self._members[address] = PoolWorker(address)
                self._spawn(self._admit(self._members[address]))
                self._changed.set()
            if any(not member.refused for member in self._members.values()):
                empty_since = None
            elif empty_since is None:
                empty_since = time.monotonic()
                self._tell(f"The cluster has no worker to use. Waiting {_EMPTY_SECONDS} s for one.")
            elif time.monotonic() - empty_since > _EMPTY_SECONDS:
                start = f"start one with `dask worker {self._address}`"
                return self._fail(FatalError(f"The cluster has no worker to use; {start}."))
            await asyncio.sleep(_POLL_SECONDS)

    async def _present(self) -> dict[str, int] | None:
        """The workers. None once the connection is lost, since Dask then drops all the work."""
        if self._client.status != "running":
            return None
        asking = asyncio.ensure_future(self._client.nthreads())
        deadline = time.monotonic() + _SILENT_SECONDS
        try:
            while not (await asyncio.wait([asking], timeout=_POLL_SECONDS))[0]:
                if self._client.status != "running" or time.monotonic() > deadline:
                    return None
            # A client that closes itself cancels its calls.
            return None if asking.cancelled() or asking.exception() else asking.result()
        finally:
            asking.cancel()

    async def _admit(self, member: PoolWorker) -> None:
        try:
            await self._check(member)
            await self._send_jobs(member)
            member.ready, self._false_starts = True, 0
        except WorkerLost:
            self._drop(member)
            self._false_starts += 1
            if self._false_starts >= _FALSE_STARTS and all(
                other.refused for other in self._members.values()
            ):
                why = "The Dask workers die or stall as they load the run; see their logs."
                self._fail(FatalError(why))
        except (InputError, FatalError) as error:
            member.refused = True
            why = f"The Dask worker {member.address} is refused: {error}"
            if self._started:
                self._tell(f"{why} The run goes on without it.")
            else:
                self._fail(InputError(why))
        self._changed.set()

    async def _check(self, member: PoolWorker) -> None:
        fix = "Install the same version there, and restart the worker."
        try:
            theirs = await self._call(member, "fingerprint", ())
        except _Broken as error:
            raise InputError(f"it cannot load research-system ({error}). {fix}") from error
        for name, ours in fingerprint().items():
            if theirs.get(name) != ours:
                raise InputError(f"its {name} is {theirs.get(name)}, and here it is {ours}. {fix}")

    async def _send_jobs(self, member: PoolWorker) -> None:
        async def scattered() -> Any:
            try:
                return await self._client.scatter(
                    self._parcel, workers=[member.address], hash=False, timeout=_CONNECT_SECONDS
                )
            except Exception:
                return WorkerLost()

        member.parcel = await _unless_gone(member, scattered)
        if isinstance(member.parcel, WorkerLost):
            raise member.parcel
        await self._call(member, "unpack", (member.parcel.key,), member.parcel)

    def _ready(self) -> list[PoolWorker]:
        return [member for member in self._members.values() if member.ready]

    def _drop(self, member: PoolWorker) -> None:
        member.gone.set()
        if self._members.get(member.address) is member:
            del self._members[member.address]
            if member.ready and member.tasks and not self._failure:
                self._tell(f"The Dask worker {member.address} has gone, in the middle of its work.")
        self._changed.set()

    def _fail(self, failure: Exception) -> None:
        self._failure = self._failure or failure
        for member in list(self._members.values()):
            self._drop(member)
        self._changed.set()

    async def _until(self, holds: Callable[[], object]) -> None:
        while not (self._failure or holds()):
            self._changed.clear()
            await self._changed.wait()
        if self._failure:
            # A copy, or its traceback would grow with each task that is waiting.
            raise copy(self._failure)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)


class _Broken(FatalError):
    """A worker raised an error that nothing expects."""


async def _unless_gone(member: PoolWorker, work: Callable[[], Awaitable[Any]]) -> Any:
    """Dask keeps a pinned task waiting for ever once its worker has gone."""
    if member.gone.is_set():
        return WorkerLost()
    working, going = asyncio.ensure_future(work()), asyncio.ensure_future(member.gone.wait())
    try:
        await asyncio.wait([working, going], return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() and not working.cancelled() else WorkerLost()
    finally:
        working.cancel()
        going.cancel()
