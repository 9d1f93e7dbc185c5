"""Recording what a paid call may cost before it is sent."""

import asyncio

from research_system.service.store import progress
from research_system.service.store.database import Database
from research_system.service.store.progress import AttemptId, Hold


class Holds:
    """Calls that come during one write share the next, so the wait does not grow with the load."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Hold] = []
        self._next: asyncio.Task[set[AttemptId]] | None = None
        self._turn = asyncio.Lock()

    async def record(self, hold: Hold) -> bool:
        """False: do not send that call."""
        self._waiting.append(hold)
        self._next = self._next or asyncio.create_task(self._write())
        return hold.attempt in await asyncio.shield(self._next)

    async def _write(self) -> set[AttemptId]:
        async with self._turn:
            holds, self._waiting, self._next = self._waiting, [], None
            return await self._database.write(progress.hold, holds)
