"""Grading a long replay's reports in a second process, to use a second core.

The pipeline stays in the first, since the code that is loaded there is what is on trial. Nothing
waits for the second: the first grades whatever it has not answered, so it may be slow, or die.
"""

import asyncio
import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import IO

from evals.judges import Judge
from evals.preparation import Setup
from evals.runs.describe import code_hash
from evals.runs.journal import Entry
from evals.runs.recording import TaskKey
from evals.runs.rows import Graded, Verdicts, graded_task, judge_report
from evals.suites.question import Question

# With fewer tasks than this, a second process takes longer to start than it saves.
_WORTH_A_PROCESS = 100
# The most reports that wait for it. Past that, the first process lends a hand.
_BACKLOG = 12
# Not multiprocessing, which would run a script with no `__main__` guard a second time.
_COMMAND = ("-P", "-c", "from evals.runs.grader import serve; serve()")


class Grader:
    def __init__(self, setup: Setup, judge: Judge, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._setup, self._judge = setup, judge
        self._process, self._pipe = process, process.stdin
        self._taken: dict[TaskKey, tuple[Question, Entry]] = {}
        self._answers: dict[TaskKey, Verdicts | None] = {}
        self._sent = self._answered = 0
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._reader.submit(self._listen, process.stdout)

    def send(self, *message: object) -> None:
        """From a thread, since a pipe that is full blocks."""
        self._writer.submit(_write, self._pipe, pickle.dumps(message))

    def take(self, question: Question, repeat: int, entry: Entry) -> bool:
        """Grade a task for `collect`, unless the second process has enough to do."""
        if self._sent - self._answered >= _BACKLOG:
            return False
        self._sent += 1
        self._taken[question.id, repeat] = question, entry
        self.send(question, repeat, entry.report.model_copy(update={"trace": []}))
        return True

    async def collect(self) -> dict[TaskKey, Graded]:
        """Every task that was taken since the last time."""
        graded = {}
        while self._taken:
            # From the last, so that the two processes meet in the middle.
            key, (question, entry) = self._taken.popitem()
            verdicts = self._answers.pop(key, None)
            if verdicts is None:
                verdicts = await judge_report(self._setup, self._judge, question, entry.report)
            graded[key] = graded_task(self._setup, question, key[1], entry, verdicts)
        return graded

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._writer.shutdown(cancel_futures=True)
        self._reader.shutdown()
        with suppress(OSError):  # What was left to write has no reader.
            self._pipe.close()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                key, verdicts = pickle.load(pipe)
                self._answers[key] = verdicts
                self._answered += 1


@contextmanager
def second_grader(setup: Setup, judge: Judge, tasks: int) -> Iterator[Grader | None]:
    """None where it would not pay. A judge that costs money or memory is never run twice."""
    light, process = setup.stage == "full" and judge.name == "lexical", None
    if light and tasks >= _WORTH_A_PROCESS and _has_spare_core():
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, *_COMMAND],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
    if process is None:
        yield None
        return
    with closing(Grader(setup, judge, process)) as grader:
        grader.send(code_hash(), setup, judge)
        yield grader


def _has_spare_core() -> bool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Then the run is one of several, which have a process each.
    shared = multiprocessing.parent_process() or multiprocessing.active_children()
    return (cores or 1) > 1 and not shared


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def serve() -> None:
    """The second process. It ends with its input, and so with the first, however that ends."""
    jobs, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    code, setup, judge = pickle.load(jobs)

    async def work() -> None:
        with suppress(EOFError):
            while True:
                question, repeat, report = pickle.load(jobs)
                verdicts = await judge_report(setup, judge, question, report)
                _write(answers, pickle.dumps(((question.id, repeat), verdicts)))

    # The files may have been edited since a notebook imported them.
    if code == code_hash():
        asyncio.run(work())
