"""An event loop in a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """One loop serves the process, because clients keep their connections with their loop."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="background", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it also works where a loop is running, as in a notebook."""
    running = in_background(work)
    try:
        return running.result()
    finally:
        running.cancel()
