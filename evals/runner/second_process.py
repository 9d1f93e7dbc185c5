"""Works on one arm of a comparison in a second process, to use a second core."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evals.runner.evaluation import OnTask, evaluate
from evals.runner.planned import PlannedRun
from evals.runs.describe import code_hash

# Not multiprocessing, which would run a user's script again if it has no `__main__` guard.
_COMMAND = ("-P", "-c", f"from {__name__} import serve; serve()")


@contextmanager
def in_subprocess(run: PlannedRun, on_task: OnTask) -> Iterator[None]:
    """Work on `run` while the block runs, and wait for it unless the block fails.

    It reports no error: evaluating the run afterwards finishes what is left, or says why it cannot.
    """
    process = subprocess.Popen(
        [sys.executable, *_COMMAND],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    order = pickle.dumps(run)

    def converse() -> None:
        assert process.stdin and process.stdout
        with suppress(OSError):
            process.stdin.write(order)
            process.stdin.flush()
        for cost in process.stdout:
            on_task(float(cost))

    listener = threading.Thread(target=converse, daemon=True)
    listener.start()
    with suppress(BrokenPipeError), process:
        try:
            yield
            process.wait()
        finally:
            process.kill()
            listener.join()


def serve() -> None:
    """The second process. It reads a run from stdin, and prints what each task cost."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    costs, sys.stdout = sys.stdout, sys.stderr
    run: PlannedRun = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The files may have been edited since a notebook imported them.
    if run.manifest.code_hash == code_hash():
        evaluate(run, 1, lambda usd: print(usd, file=costs, flush=True))


def _end_with_parent() -> None:
    """Exit when stdin closes. A parent that is killed cannot stop us, and its lock is gone."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
