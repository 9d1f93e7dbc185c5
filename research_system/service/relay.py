"""A second process for a server's calls through LiteLLM, which take as much of a core as all else.

Both ends are here. They share a socket, on which each message is a call's number and a pickle.
Not a process pool: hundreds of calls wait at once, and each must be cancellable.
"""

import asyncio
import gc
import importlib
import itertools
import logging
import math
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from research_system.relayed import CallLost

_HEADER = struct.Struct("!QI")
_CANCEL = b""
# LiteLLM begins each call in one, where some providers wait for credentials.
_THREADS = 16
# Each start takes seconds of a core, and what ended one process may end the next.
_RESTART_SECONDS = 60

_log = logging.getLogger("research_system.service")


class Relay:
    """For the calls of one event loop.

    A process that has ended is replaced. Until the next has loaded, calls are made in this one.
    """

    def __init__(self) -> None:
        self._link = _Link()
        self._next_start = 0.0

    def wait(self) -> None:
        """Until the process has loaded LiteLLM, or has ended."""
        self._link.has_loaded(wait=True)

    async def call(self, function: Callable[..., Awaitable[Any]], *args: object) -> Any:
        """Cancelling it cancels the function there. Raises what that does, or `CallLost`."""
        code = self._link.process.poll()
        if code is not None and time.monotonic() >= self._next_start:
            self._next_start = time.monotonic() + _RESTART_SECONDS
            _log.warning("The process that calls providers ended with %d; starting another.", code)
            self._link.end()
            with suppress(OSError):
                self._link = _Link()
        if code is not None or not self._link.has_loaded():
            return await function(*args)
        failed, value = pickle.loads(await self._link.exchange(pickle.dumps((function, args))))
        if failed:
            raise value
        return value

    def close(self) -> None:
        self._next_start = math.inf
        self._link.end()


class _Link:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Out of Ctrl-C's reach: tasks that are given time to end still need it.
                start_new_session=True,
            )
        self._loaded = False
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._opening: asyncio.Task[asyncio.StreamWriter] | None = None
        self._listening: asyncio.Task[None] | None = None

    def has_loaded(self, *, wait: bool = False) -> bool:
        if not self._loaded:
            with suppress(BlockingIOError):
                self._loaded = bool(self._socket.recv(1, 0 if wait else socket.MSG_DONTWAIT))
        return self._loaded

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
            self._socket.close()

    async def _open(self) -> asyncio.StreamWriter:
        reader, writer = await asyncio.open_connection(sock=self._socket)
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

    writer.write(b".")  # Loaded.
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
