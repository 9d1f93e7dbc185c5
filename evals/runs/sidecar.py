"""Getting on with a run in a second process, to use a second core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from evals.runs.runner import PlannedRun


@contextmanager
def beside(run: PlannedRun, on_task: Callable[[float], None]) -> Iterator[None]:
    """Work on `run` while the block runs, and wait for it unless the block fails.

    It reports no error: executing the run afterwards finishes what is left, or says why it cannot.
    """
    context = multiprocessing.get_context("spawn")
    costs, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(run, sender), daemon=True)

    def listen() -> None:
        with suppress(EOFError):
            while True:
                on_task(costs.recv())

    listener = threading.Thread(target=listen, daemon=True)
    process.start()
    sender.close()
    listener.start()
    try:
        yield
        process.join()
    finally:
        process.kill()
        process.join()
        listener.join()


def _work(run: PlannedRun, sender: "Connection[float, float]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(Exception):
        run.execute(1, sender.send)


def _end_with_parent() -> None:
    """A parent that is killed can stop nothing, and the folder's lock goes with it."""
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
