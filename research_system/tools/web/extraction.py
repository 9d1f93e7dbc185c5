"""Turning a download into text, in a process of its own.

A thread would keep the event loop free, but could not be stopped at the time limit, and a parser
that a page crashes would take the whole run with it.
"""

import asyncio
import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from research_system.documents.extracted import Extracted
from research_system.tools.web.failures import Unreachable, UnreadablePage

# A new process costs as much as dozens of pages. Were one ended for each page that waited too long
# for its turn, the pages behind it would all be late too.
_GRACE_SECONDS = 1.0
_PROCESSES = min(os.cpu_count() or 1, 8)

_threads = ThreadPoolExecutor(_PROCESSES, "extraction")
_idle: "queue.SimpleQueue[subprocess.Popen[bytes]]" = queue.SimpleQueue()


async def extract(body: bytes, kind: str, charset: str | None, *, whole: bool = False) -> Extracted:
    """Raises `UnreadablePage`. Cancelling it ends the work, a second later at most.

    `whole` is for a user's own file: all of its text is kept, and an error says how to mend it.
    """
    job = _Job()
    try:
        loop = asyncio.get_running_loop()
        result = await loop.run_in_executor(_threads, job.run, (body, kind, charset, whole))
    finally:
        job.stop()
    if isinstance(result, str):
        raise UnreadablePage(result)
    return result


async def await_turn() -> None:
    """Wait as long as a page would have to before it is read."""
    await asyncio.get_running_loop().run_in_executor(_threads, bool)


def warm_up() -> None:
    """Start the processes in the background, so that no agent's clock runs while they load."""
    for _ in range(_PROCESSES):
        _threads.submit(lambda: _idle.put(_start()))


class _Job:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopped = self._killed = False
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, request: object) -> Extracted | str:
        # Not ended while it starts: on a busy machine, none might ever get that far.
        process = _take()
        assert process.stdin and process.stdout
        with self._lock:
            if self._stopped:
                _idle.put(process)
                return "it was cancelled"
            self._process = process
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            result: Extracted | str = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                self._process = None
            _end(process)
            raise Unreachable("the program that reads pages crashed") from None
        with self._lock:
            self._process = None
            (_end if self._killed else _idle.put)(process)
        return result

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process:
                timer = threading.Timer(_GRACE_SECONDS, self._kill)
                timer.daemon = True
                timer.start()

    def _kill(self) -> None:
        with self._lock:
            if self._process:
                self._killed = True
                self._process.kill()


def _take() -> "subprocess.Popen[bytes]":
    """One that is ready for a request, or that has crashed."""
    with suppress(queue.Empty):
        # Ctrl-C in a notebook ends the idle ones too.
        while (idle := _idle.get_nowait()).poll() is not None:
            _end(idle)
        return idle
    return _start()


def _start() -> "subprocess.Popen[bytes]":
    # Not multiprocessing, which would run the user's own script again.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "research_system.tools.web.reader"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert process.stdout
    process.stdout.read(1)
    return process


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()


@atexit.register
def _end_idle() -> None:
    while not _idle.empty():
        _end(_idle.get())
