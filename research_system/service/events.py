"""Streaming a task's events. The store numbers them, so any server can resume any stream."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from sse_starlette import ServerSentEvent
from starlette.concurrency import run_in_threadpool

from research_system.service.store import reading
from research_system.service.store.database import UNAVAILABLE, Database


@dataclass(eq=False)
class _Listener:
    task_id: str
    after: int
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Listeners:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: set[_Listener] = set()

    async def stream(self, task_id: str, after: int) -> AsyncIterator[ServerSentEvent]:
        """The events that come after the one with that id, up to `done`."""
        self._open.add(listener := _Listener(task_id, after))
        try:
            while True:
                listener.news.clear()
                for event in await run_in_threadpool(
                    self._database.read, reading.events, task_id, listener.after
                ):
                    listener.after = event.event_id
                    data = json.dumps(event.data)
                    yield ServerSentEvent(data, event=event.name, id=str(event.event_id))
                    if event.name == "done":
                        return
                await listener.news.wait()
        except UNAVAILABLE:
            # The client connects again, with the id that it has reached.
            return
        finally:
            self._open.discard(listener)

    def wake(self, task_id: str) -> None:
        """Say, from any thread, that a task has new events."""
        for listener in self._open.copy():
            if listener.task_id == task_id:
                listener.loop.call_soon_threadsafe(listener.news.set)

    def poll(self) -> None:
        """Look for the events of tasks that other servers run."""
        if listeners := self._open.copy():
            latest = self._database.read(
                reading.latest_events, list({x.task_id for x in listeners})
            )
            for task_id in {x.task_id for x in listeners if latest.get(x.task_id, 0) > x.after}:
                self.wake(task_id)
