"""When a task may start: in order of arrival, and only while the server keeps up."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context

Probe = Callable[[], Awaitable[None]]
"""Waits in one of the lines in which the work of tasks waits."""

_PROBE_SECONDS = 0.1
_HALF_LIFE_SECONDS = 2.0
_SECONDS_A_RUNNING_TASK = 0.005
"""Between two starts. A task's load comes some steps after its start, so the fuller the server is,
the longer it waits to see what the last ones did."""


class Admission:
    """For the tasks of one event loop. The lag is the mean wait on that loop and in the probes."""

    def __init__(self, most: int, max_lag_seconds: float, *probes: Probe) -> None:
        self.lag = 0.0
        self._most, self._max_lag, self._probes = most, max_lag_seconds, probes
        self._running = 0
        self._line = asyncio.Lock()
        self._started = self._probed = 0.0
        self._measuring: asyncio.Task[None] | None = None
        self._closed = False

    def close(self) -> None:
        """From any thread. Tasks that wait are cancelled, and so left to resume elsewhere."""
        self._closed = True

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._line:
            while not self._closed and (pause := self._pause()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(min(pause, _PROBE_SECONDS))
            if self._closed:
                raise asyncio.CancelledError
            self._started = _now()
            self._count_in()
        try:
            yield
        finally:
            self._running -= 1

    @contextmanager
    def idle(self) -> Iterator[None]:
        """For a task that has had its turn: another may take its place while it does nothing."""
        self._running -= 1
        try:
            yield
        finally:
            self._count_in()

    def _count_in(self) -> None:
        self._running += 1
        if not self._measuring:
            # In no task's context, which it would keep alive.
            self._measuring = asyncio.create_task(self._measure(), context=Context())
            self._probed = _now()

    def _pause(self) -> float:
        if not self._running:
            return 0.0
        if self._running >= self._most:
            return _PROBE_SECONDS
        now = _now()
        # A probe that has not come back says more than those that did.
        if max(self.lag, (now - self._probed - _PROBE_SECONDS) / 2) > self._max_lag:
            return _PROBE_SECONDS
        return self._started + self._running * _SECONDS_A_RUNNING_TASK - now

    async def _measure(self) -> None:
        try:
            while self._running and not self._closed:
                await asyncio.sleep(_PROBE_SECONDS)
                await asyncio.gather(*(probe() for probe in self._probes))
                before, self._probed = self._probed, _now()
                took = self._probed - before
                kept = 0.5 ** (took / _HALF_LIFE_SECONDS)
                self.lag = kept * self.lag + (1 - kept) * (took - _PROBE_SECONDS)
        finally:
            self.lag, self._measuring = 0.0, None


def _now() -> float:
    return asyncio.get_running_loop().time()
