"""Work that several callers wait for, and that is done once."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """A caller that is cancelled leaves the work to the others. The last to leave ends it."""

    def __init__(self, work: Callable[[str], Coroutine[Any, Any, T]]) -> None:
        self._work = work
        self._tasks: dict[str, asyncio.Task[T]] = {}
        self._waiting: Counter[str] = Counter()

    async def get(self, key: str) -> T:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._work(key))
        task = self._tasks[key]
        self._waiting[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiting[key] -= 1
            if not (self._waiting[key] or task.done()):
                del self._tasks[key]
                task.cancel()
                # So that it is on the tape and in the trace before the task is written up.
                await asyncio.wait([task])
