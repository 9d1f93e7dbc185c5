"""How the meter, which does no I/O, has a call sent by whoever brought it."""

import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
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
    _events: list[bytes] = field(default_factory=list)
    _rest: bytes = b""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, outcome: Outcome) -> "Future[Step]":
        settle(self.outcome, outcome)
        return self.next

    def feed(self, chunk: bytes) -> bytes:
        """Note a part of a stream, and give the whole events that the agent may have now."""
        with self._lock:
            *events, self._rest = split_events(self._rest + chunk)
            self._events += events
        # An agent may stop reading here, and never close the stream.
        if any(map(ends_stream, events)):
            self.end()
        return self.request.shown(b"".join(events))

    def end(self) -> bytes:
        """Take what has come for all that there is. Gives what the agent has not had yet."""
        with self._lock:
            rest, data = self._rest, b"".join([*self._events, self._rest])
        self.answer(None if self.headers is None else ModelReply(200, data, self.headers))
        return self.request.shown(rest)


Step = Ticket | ModelReply
"""Something to send, or the reply for the agent."""
