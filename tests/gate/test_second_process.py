"""A long replay grades in a second process. Here every replay counts as long."""

import asyncio
import signal
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from evals.runs import grader, load_run, rows
from research_system.tools.corpus import Corpus
from tests.gate.test_pipeline import write_suite

SCRIPT = """
import sys
from pathlib import Path

from evals.judges import load_judge
from evals.preparation import prepare
from evals.runs import grader

print("ran", file=Path("ran.txt").open("a"), flush=True)
grader._has_spare_core = lambda: True
with grader.second_grader(prepare(sys.argv[1], []), load_judge("lexical"), 1_000) as second:
    second._writer.submit(second._pipe.close).result()
    sys.exit(second._process.wait())
"""


@pytest.fixture(scope="module")
def baseline(cli, tmp_path_factory):
    here = tmp_path_factory.mktemp("second")
    cli("run", "--suite", write_suite(here / "suite"), "--repeats", 1, "--out", here / "run")
    return here / "run"


@pytest.fixture
def second(monkeypatch):
    """The processes that were started, and the reports that the first graded itself."""
    seen = SimpleNamespace(processes=[], own=[])
    grade, start = rows.grade_citations, grader.Grader.__init__

    async def graded(markdown, *rest):
        seen.own.append(markdown)
        return await grade(markdown, *rest)

    def started(self, setup, judge, process):
        seen.processes.append(process)
        start(self, setup, judge, process)

    monkeypatch.setattr(grader, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(grader, "_has_spare_core", lambda: True)
    monkeypatch.setattr(grader.Grader, "__init__", started)
    monkeypatch.setattr(rows, "grade_citations", graded)
    yield seen
    assert all(process.poll() is not None for process in seen.processes)


@pytest.fixture
def patient(monkeypatch):
    """So few tasks would otherwise be graded before the second process has started."""
    collect = grader.Grader.collect

    async def later(self):
        while self._answered < self._sent and self._process.poll() is None:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return await collect(self)

    monkeypatch.setattr(grader.Grader, "collect", later)


def replay(cli, baseline):
    got = cli("gate", "--baseline", baseline, "--out", "new", "--json")
    old, new = load_run(baseline), load_run("new")
    unlike = ["seconds", "model_calls_replayed"]
    pd.testing.assert_frame_equal(old.scores.drop(columns=unlike), new.scores.drop(columns=unlike))
    assert old.claims == new.claims != []
    assert got.json["model_calls"] == {"live": 0, "replayed": old.scores.model_calls.sum()}
    assert got.json["verdict"] == "pass"


def test_the_second_process_gives_the_same_figures(cli, baseline, second, patient, monkeypatch):
    monkeypatch.setattr(grader, "_BACKLOG", 100)
    replay(cli, baseline)
    assert (len(second.processes), second.own) == (1, [])


def test_one_that_dies_changes_nothing(cli, baseline, second, monkeypatch):
    monkeypatch.setattr(grader, "_COMMAND", ("-c", "raise SystemExit(1)"))
    monkeypatch.setattr(grader, "_BACKLOG", 3)
    replay(cli, baseline)
    assert (len(second.processes), len(second.own)) == (1, 12)


def test_a_short_replay_starts_no_process(cli, baseline, second, monkeypatch):
    monkeypatch.setattr(grader, "_WORTH_A_PROCESS", 3)
    flags = ("--suite", baseline.parent / "suite", "--repeats", 1, "--limit", 2)
    assert cli("run", *flags, "--recording", baseline).code == 0 and second.processes == []


def test_ctrl_c_ends_even_one_that_hangs_and_the_run_resumes(cli, baseline, second, monkeypatch):
    take, taken = grader.Grader.take, []

    def interrupted(self, *task):
        taken.append(task)
        if len(taken) == 5:
            signal.raise_signal(signal.SIGINT)
        return take(self, *task)

    monkeypatch.setattr(grader, "_COMMAND", ("-c", "import time; time.sleep(600)"))
    monkeypatch.setattr(grader.Grader, "take", interrupted)
    assert cli("gate", "--baseline", baseline, "--out", "new").code == 130
    assert second.processes[0].poll() is not None
    replay(cli, baseline)


def test_code_that_only_this_process_has_is_still_on_trial(cli, baseline, second, monkeypatch):
    monkeypatch.setattr(Corpus, "search", lambda self, query, limit: [])
    assert cli("gate", "--baseline", baseline).code == 1 and second.processes


def test_a_script_needs_no_main_guard_and_the_process_ends_with_its_input(baseline, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py", baseline.parent / "suite"], check=True)
    assert (tmp_path / "ran.txt").read_text() == "ran\n"
