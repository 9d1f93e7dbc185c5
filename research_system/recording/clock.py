"""The virtual clock: an event loop on which work takes its time, and waiting takes none."""

import asyncio
import selectors
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")

# A shorter stall may be only the wait for a busy processor.
_LOAD_SECONDS = 0.5


class _Waits(selectors.DefaultSelector):
    waited = 0.0
    real = 0
    """How many reasons there are to really wait."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is not None and not self.real:
            self.waited += timeout
            return []
        began = time.monotonic()
        try:
            return super().select(timeout)
        finally:
            self.waited += time.monotonic() - began


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self, outer: asyncio.AbstractEventLoop) -> None:
        self.outer = outer
        self.waits = _Waits()
        super().__init__(self.waits)

    def time(self) -> float:
        # This thread's own work, so that slow tools show and the machine's load does not.
        return time.thread_time() + self.waits.waited


@contextmanager
def real_time() -> Iterator[None]:
    """Skip no wait while the block runs: something outside is taking its time."""
    keep_real_time()
    try:
        yield
    finally:
        _count(-1)


@contextmanager
def tool_time() -> Iterator[None]:
    """A tool runs for real, so the time that it waits or blocks must show on the clock."""
    loop = asyncio.get_running_loop()
    lead = time.monotonic() - loop.time()
    with real_time():
        yield
    blocked = time.monotonic() - loop.time() - lead
    if isinstance(loop, _VirtualLoop) and blocked > _LOAD_SECONDS:
        loop.waits.waited += blocked


def keep_real_time() -> None:
    """Skip no wait from now on."""
    _count(1)


def _count(change: int) -> None:
    if isinstance(loop := asyncio.get_running_loop(), _VirtualLoop):
        loop.waits.real += change


async def on_real_loop(work: Coroutine[Any, Any, T]) -> T:
    """Clients keep their connections with the loop that made them, and a virtual one is brief."""
    if isinstance(loop := asyncio.get_running_loop(), _VirtualLoop):
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop.outer))
    return await work


async def on_virtual_clock(work: Coroutine[Any, Any, T], threads: Executor) -> T:
    """Run `work` on a clock of its own, which takes a thread."""
    loop = _VirtualLoop(asyncio.get_running_loop())
    task = loop.create_task(work)

    def run() -> T:
        try:
            return loop.run_until_complete(task)
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    running = asyncio.get_running_loop().run_in_executor(threads, run)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        with suppress(RuntimeError):  # It has just ended.
            loop.call_soon_threadsafe(task.cancel)
        await asyncio.gather(running, return_exceptions=True)
        raise
