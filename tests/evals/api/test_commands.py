import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import evals
from evals.runs import load_run
from research_system import InputError

TIMED = ["seconds"]


def test_run_scores_as_the_command_does(cli, suite):
    result = evals.run(suite=suite, arm="single", repeats=1, limit=2, out="python")
    cli("run", "--suite", suite, "--arm", "single", "--repeats", 1, "--limit", 2, "--out", "shell")
    pd.testing.assert_frame_equal(
        result.scores.drop(columns=TIMED), load_run("shell").scores.drop(columns=TIMED)
    )
    assert result.metrics["fact_recall"].estimate == result.scores.fact_recall.mean()
    assert "fact_recall" in repr(result) and "<table" in result._repr_html_()
    assert load_run(result).manifest == result.manifest


def test_compare_takes_an_agent_and_names_each_run_after_its_arm(suite):
    Path("mute.py").write_text("def answer(question):\n    return 'Nothing is known.'\n")
    comparison = evals.compare(suite=suite, arms=["single", "mute.py:answer"], repeats=1, out="b")
    single, mute = comparison.runs.values()
    assert list(comparison.runs) == ["single", "mute"]
    assert mute.scores.fact_recall.max() == 0 < single.scores.fact_recall.min()
    assert comparison.difference().estimate == pytest.approx(-single.scores.fact_recall.mean())
    assert comparison.table().loc["fact_recall", "mute"] == 0
    assert (comparison.folder / "report.html").is_file()


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"repeats": 0}, "repeats is 0"),
        ({"limit": "5"}, "limit is '5'"),
        ({"arm": len}, "save it in a file"),
        ({"settings": {"tools.hit": 3}}, "tools.hit"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(suite, wrong, said):
    with pytest.raises(InputError, match=said):
        evals.run(suite=suite, out="run", **wrong)
    assert not Path("run").exists()


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core gets no second process")
def test_a_script_with_no_main_guard_is_not_run_again_by_the_second_process(suite):
    Path("script.py").write_text(
        "import evals, evals.runner.execution as execution\n"
        "execution._WORTH_A_PROCESS = 1\n"
        "open('starts', 'a').write('x')\n"
        "print(*evals.compare(suite='suite', repeats=1, limit=1, out='both').runs)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.split() == ["single", "multi"], done.stderr
    assert Path("starts").read_text() == "x"


def test_the_version_is_the_packages(cli):
    assert version("research-system") in cli("--version").out
