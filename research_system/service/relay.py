"""A second process for a server's calls through LiteLLM, which take as much of a core as all else.

Both ends are here. They share a socket, on which each message is a call's number and a pickle.
Not a process pool: hundreds of calls wait at once, and each must be cancellable.
"""

import asyncio
import gc
import importlib
import itertools
import logging
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from research_system.relayed import CallLost

_HEADER = struct.Struct("!QI")
_CANCEL = b""
# LiteLLM begins each call in one, where some providers wait for credentials.
_THREADS = 16

_log = logging.getLogger("research_system.service")


class Relay:
    """For the calls of one event loop. A process that has ended is replaced at the next call."""

    def __init__(self) -> None:
        self._link = _Link()

    def wait(self) -> None:
        """Until the process has loaded LiteLLM. Only before the first call."""
        self._link.socket.recv(1, socket.MSG_PEEK)

    async def call(self, function: Callable[..., Awaitable[Any]], *args: object) -> Any:
        """Cancelling it cancels the function there. Raises what that does, or `CallLost`."""
        if (code := self._link.process.poll()) is not None:
            _log.warning("The process that calls providers ended with %d; starting another.", code)
            self._link = _Link()
        failed, value = pickle.loads(await self._link.exchange(pickle.dumps((function, args))))
        if failed:
            raise value
        return value

    def close(self) -> None:
        self._link.end()


class _Link:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Out of Ctrl-C's reach: tasks that are given time to end still need it.
                start_new_session=True,
            )
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._opening: asyncio.Task[asyncio.StreamWriter] | None = None
        self._listening: asyncio.Task[None] | None = None

    async def exchange(self, request: bytes) -> bytes:
        self._opening = self._opening or asyncio.create_task(self._open())
        writer, number = await asyncio.shield(self._opening), next(self._numbers)
        if writer.is_closing():
            raise CallLost
        self._waiting[number] = answer = asyncio.Future[bytes]()
        try:
            _send(writer, number, request)
            return await answer
        except asyncio.CancelledError:
            _send(writer, number, _CANCEL)
            raise
        finally:
            del self._waiting[number]

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        if not self._opening:
            self.socket.close()

    async def _open(self) -> asyncio.StreamWriter:
        reader, writer = await asyncio.open_connection(sock=self.socket)
        self._listening = asyncio.create_task(self._listen(reader, writer))
        return writer

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async for number, message in _messages(reader):
                if (answer := self._waiting.get(number)) and not answer.done():
                    answer.set_result(message)
        finally:
            writer.close()
            self.end()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(CallLost())


def _send(writer: asyncio.StreamWriter, number: int, message: bytes) -> None:
    if not writer.is_closing():
        writer.write(_HEADER.pack(number, len(message)) + message)


async def _messages(reader: asyncio.StreamReader) -> AsyncIterator[tuple[int, bytes]]:
    """Until the other process ends."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            number, length = _HEADER.unpack(await reader.readexactly(_HEADER.size))
            yield number, await reader.readexactly(length)


async def _serve(link: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    reader, writer = await asyncio.open_connection(sock=link)
    calls: dict[int, asyncio.Task[None]] = {}

    async def answer(number: int, request: bytes) -> None:
        try:
            function, args = pickle.loads(request)
            outcome = pickle.dumps((False, await function(*args)))
        except Exception as error:
            outcome = pickle.dumps((True, error))
        finally:
            calls.pop(number, None)
        _send(writer, number, outcome)

    _send(writer, 0, b"")  # Ready.
    async for number, message in _messages(reader):
        if message != _CANCEL:
            calls[number] = asyncio.create_task(answer(number, message))
        elif call := calls.pop(number, None):
            call.cancel()
    # The server is gone, so nothing more may be sent, nor any thread waited for.
    os._exit(0)


if __name__ == "__main__":
    # A service manager sends it to every process. This one ends with its server.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    importlib.import_module("research_system.tools.web.providers")
    gc.freeze()
    gc.set_threshold(50_000)
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1]))))
