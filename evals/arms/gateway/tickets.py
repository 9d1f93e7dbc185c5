"""How the meter, which does no I/O, has a call sent by whoever brought it."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from evals.arms.gateway.routes import Route
from evals.arms.gateway.wire import ModelReply, ModelRequest, ends_stream, split_events

Outcome = ModelReply | Exception | None
"""What came of sending: a reply, a failure of the connection, or None where the agent gave up."""

# They describe the bytes as they came, and the agent gets them decoded.
_OF_THE_TRANSFER = {"content-length", "content-encoding", "transfer-encoding", "connection"}


def settle(future: Future[Any], value: object) -> None:
    """Set a result, unless there is one or nobody waits for it."""
    with suppress(InvalidStateError):
        future.set_result(value)


def passed_on(headers: dict[str, str]) -> dict[str, str]:
    return {k.lower(): v for k, v in headers.items() if k.lower() not in _OF_THE_TRANSFER}


@dataclass(eq=False)
class Ticket:
    """Leave to send `data` along `route`, once. Any thread may use it."""

    request: ModelRequest
    route: Route
    data: bytes
    outcome: "Future[Outcome]" = field(default_factory=Future)
    next: "Future[Step]" = field(default_factory=Future)
    headers: dict[str, str] | None = None
    """Set once a reply has begun to stream to the agent, after which it cannot be tried again."""
    heard: float = field(default_factory=time.monotonic)
    """When it was sent, or its stream last gave anything."""
    _events: list[bytes] = field(default_factory=list)
    _rest: bytes = b""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, outcome: Outcome) -> "Future[Step]":
        settle(self.outcome, outcome)
        return self.next

    def relay(self, chunks: Iterator[bytes], headers: dict[str, str]) -> Iterator[bytes]:
        """A stream for the agent, which is read at the provider's pace.

        The call holds its worst case until it ends, and another may be waiting for that money.
        """
        self.headers, ready = headers, SimpleQueue[bytes | Exception | None]()

        def read() -> None:
            with self._reading(ready.put):
                for chunk in chunks:
                    ready.put(self._feed(chunk))

        threading.Thread(target=read, daemon=True).start()
        return map(_or_raise, iter(ready.get, None))

    def relay_async(
        self, chunks: AsyncIterator[bytes], headers: dict[str, str]
    ) -> AsyncIterator[bytes]:
        self.headers, ready = headers, asyncio.Queue[bytes | Exception | None]()

        async def read() -> None:
            with self._reading(ready.put_nowait):
                async for chunk in chunks:
                    ready.put_nowait(self._feed(chunk))

        async def relayed() -> AsyncIterator[bytes]:
            while (part := await ready.get()) is not None:
                yield _or_raise(part)
            await reading

        reading = asyncio.create_task(read())
        return relayed()

    @contextmanager
    def _reading(self, put: Callable[[bytes | Exception | None], None]) -> Iterator[None]:
        try:
            yield
            if not ((reply := self._so_far()).has_ended or reply.has_failed):
                self.answer(EOFError("the stream ended before the reply did"))
            put(self.request.shown(self._rest))
        except Exception as error:
            self.answer(error)
            put(error)
        finally:
            self.end()
            put(None)

    def _feed(self, chunk: bytes) -> bytes:
        """Note a part of a stream, and give the whole events that the agent may have now."""
        with self._lock:
            *events, self._rest = split_events(self._rest + chunk)
            self._events += events
        self.heard = time.monotonic()
        if any(map(ends_stream, events)):
            self.end()
        return self.request.shown(b"".join(events))

    def _so_far(self) -> ModelReply:
        with self._lock:
            return ModelReply(200, b"".join([*self._events, self._rest]), self.headers or {})

    def end(self) -> None:
        """Take what has come for all that there is, unless the outcome is known."""
        if not self.outcome.done():
            self.answer(None if self.headers is None else self._so_far())


def _or_raise(part: bytes | Exception) -> bytes:
    if isinstance(part, Exception):
        raise part
    return part


Step = Ticket | ModelReply
"""Something to send, or the reply for the agent."""
