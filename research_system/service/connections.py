"""Closing the connections on which no request comes. Uvicorn would keep them for ever."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol


def with_time_limit(seconds: float) -> type[asyncio.Protocol]:
    """HTTP in which a request's headers must be whole `seconds` after the last reply, or the start.

    `Guard` limits the time for a body.
    """

    class Limited(H11Protocol):
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._restart_timer()

        def on_response_complete(self) -> None:
            self._restart_timer()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            if self._timer:
                self._timer.cancel()
            super().connection_lost(exc)

        def _restart_timer(self) -> None:
            if self._timer:
                self._timer.cancel()
            self._timer = self.loop.call_later(seconds, self._close_if_idle)

        def _close_if_idle(self) -> None:
            if self.cycle is None or self.cycle.response_complete:
                self.transport.close()

    return Limited
