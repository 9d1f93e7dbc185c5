"""A cap on what all the tasks of a run may spend together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_ROUNDING = 1e-9


class Purse:
    def __init__(self, cap: float, task_cap: float, spent: float = 0.0) -> None:
        self.spent = spent
        self._cap, self._task_cap = cap, task_cap
        self._holders = 0
        self._released = asyncio.Event()

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[bool]:
        """Set a task's whole cap aside while it runs. False if that can never be done.

        A task that was given only the remainder would score worse for it, and not for the change.
        """
        while self._holders and not self._fits():
            await self._released.wait()
        held = self._fits()
        self._holders += held
        try:
            yield held
        finally:
            self._holders -= held
            self._released.set()
            self._released.clear()

    def _fits(self) -> bool:
        return self.spent + (self._holders + 1) * self._task_cap <= self._cap + _ROUNDING
