import json
from pathlib import Path

import pytest

from evals.arms.spec import open_arm
from evals.runs import load_run
from research_system import InputError


def test_the_documented_function_is_scored_and_its_spend_is_unknown_not_zero(run, documented, cli):
    documented("agent.py")
    summary = run("agent.py:answer", "--json").json
    scores = load_run("run").scores
    assert scores.fact_recall.tolist() == [1, 0.5, 1] and scores.searches.tolist() == [1, 1, 1]
    assert scores.claims_supported.sum() > 0
    assert scores[["usd", "tokens", "cap_usd", "route_correct", "quotes"]].isna().all().all()
    assert "usd" not in summary["metrics"] and "not at equal budget" in str(summary["notes"])

    assert cli("diagnose", "run", "--json").json["causes"][0]["cause"] == "never_found"
    plan = cli("plan", "run", "--json").json
    assert {design["usd"] for design in plan["sizing"]["designs"]} == {None}
    assert "no day is projected" in str(plan["notes"])


def test_a_crash_an_exit_and_a_hang_score_zero_and_stay_in_the_table(run, write):
    write(
        "agent.py",
        """
        import os, sys, threading

        os.chdir("suite")

        def answer(question):
            print("chatter")
            if "mascot" in question:
                sys.exit(3)
            if "roster" in question:
                threading.Event().wait(5)
            return None
        """,
    )
    summary = run("agent.py:answer", "--set", "budget.max_seconds=0.5", "--json").json
    made = load_run("run")
    assert made.scores.status.tolist() == ["crashed", "crashed", "failed"]
    assert made.scores.fact_recall.tolist() == [0, 0, 0] and summary["totals"]["failed"] == 3
    errors = [report.error for report in made.reports]
    assert "SystemExit(3)" in errors[0] and "NoneType" in errors[1] and "timed out" in errors[2]


def test_an_outage_is_not_scored_and_the_run_resumes_where_it_stopped(run, write):
    write(
        "mine/agent.py",
        """
        from pathlib import Path
        from evals.arms import Down

        async def answer(question, fetch):
            if "roster" in question and not Path("up").exists():
                raise Down("no model")
            with open("asked", "a") as file:
                file.write("x")
            page = await fetch("https://birch.example/")
            return {"markdown": page["text"], "usd": 0.25, "tokens": 7}
        """,
    )
    flags = ("mine.agent:answer", "--concurrency", 1, "--set", "model.max_retries=0")
    stopped = run(*flags)
    assert stopped.code == 2 and "is down: no model" in stopped.err
    assert not Path("run/scores.csv").exists()
    Path("up").touch()
    assert "as it reported" in run(*flags).out and Path("asked").read_text() == "xxx"
    scores = load_run("run").scores
    assert scores.usd.tolist() == [0.25] * 3 and set(scores.usd_source) == {"reported"}
    assert scores.fact_recall.tolist() == pytest.approx([1 / 3, 0, 1])


def test_two_versions_of_an_agent_each_get_their_own_modules(cli, suite, write):
    for folder, report in (("old", "Nothing."), ("new", "The fee of Birch is 1.4%.")):
        write(f"{folder}/words.py", f"REPORT = {report!r}")
        write(f"{folder}/agent.py", "def answer(q):\n import words\n return words.REPORT")
    arms = ("--arm", "old/agent.py:answer", "--arm", "new/agent.py:answer")
    summary = cli("compare", *arms, "--suite", suite, "--repeats", 1, "--out", "c", "--json").json
    recall = summary["differences"]["overall"]["fact_recall"]
    assert (recall["baseline_mean"], recall["candidate_mean"]) == (0, pytest.approx(4 / 9))
    assert json.loads(Path("c/comparison.json").read_text())["arms"] == ["baseline", "candidate"]
    page = Path("c/report.html").read_text()
    assert "Budgets were not equal" in page
    assert "its price" not in page and "equal budget</h1>" not in page
    assert [path.name for path in Path("c/plots").iterdir()] == ["differences.png"]


def test_the_hash_follows_imports_and_nothing_else(write):
    def hashed():
        return open_arm("agent.py:answer").info.hash

    write("agent.py", "def answer(q):\n from lib import words")
    write("lib/words.py", "import deeper")
    write("deeper.py", "A = 1")
    before = hashed()
    write("unrelated.py", "A = 2")
    assert hashed() == before
    write("deeper.py", "A = 2")
    assert hashed() != before


@pytest.mark.parametrize(
    ("arm", "words"),
    [
        ("sngle", "use auto, single"),
        ("agent.py", "file.py:name"),
        ("absent.py:answer", "no such file"),
        ("absent:answer", "no such Python module"),
        ("agent.py:answr", "defines no answr"),
        ("agent.py:needy", "'context'"),
        ("agent.py:Kind", "is a class"),
        ("broken.py:answer", "broken.py, row 2: the agent cannot be imported (ZeroDivisionError"),
        ("http://me:hunter2@127.0.0.1/x", "--key-env"),
        ("http://127.0.0.1/x?api_key=hunter2", "--key-env"),
        ("http://", "http://host:port/path"),
    ],
)
def test_an_arm_that_cannot_run_is_refused_with_the_cause(write, arm, words):
    write("agent.py", "def needy(question, context): ...\nclass Kind: ...")
    write("broken.py", "import os\n1 / 0")
    with pytest.raises(InputError) as refusal:
        open_arm(arm)
    assert words in str(refusal.value) and "hunter2" not in str(refusal.value)
