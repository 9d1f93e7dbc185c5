"""A team's own scorers, and the numbers that its agent returns, from the run to the verdict."""

import json
from pathlib import Path

import pytest

from evals.runs import load_run
from tests.evals.gate.project.files import accept, append, commit, edit, gate
from tests.support.cli import research

SCORERS = """
from inspect_ai.scorer import Score, mean, scorer


def plain(question, markdown):
    print("scoring")
    return "!" not in markdown


def shape(question: str, markdown: str):
    return {"Lines": markdown.count("\\n"), "asked": len(question)}


def fragile(question, markdown):
    return 1 / ("!" not in markdown)


def cheat(question, markdown):
    return {"fact_recall": 1}


@scorer(metrics=[mean()])
def first_fact():
    async def score(state, target):
        return Score(value="C" if target[0] in state.output.completion else "I")

    return score
"""
POLICY = """format_version = 1
[primary]
fact_recall = 0.5
[guards]
{0} = 0.05
[metrics.{0}]
better = "higher"
range = [0, 1]
"""
ARM = ("--arm", "agent.py:answer")


@pytest.fixture
def project(agent_project):
    Path("measures.py").write_text(SCORERS)
    commit()


def shout():
    edit("agent.py", ".join(lines)", '.join(lines) + "\\n\\n# Enjoy!"')


def guard(name):
    Path("gate.toml").write_text(POLICY.format(name))


def test_a_loss_on_a_custom_scorer_blocks_the_gate(project):
    guard("plain")
    accept(*ARM, "--scorer", "measures.py:plain", out="runs/scored")
    assert gate().json["verdict"] == "pass"
    shout()
    got = gate()
    assert (got.code, got.check("fact_recall")["estimate"]) == (1, 0)
    assert (got.check("plain")["outcome"], got.check("plain")["estimate"]) == ("block", -1)


def test_a_new_or_edited_scorer_is_applied_to_the_baseline_too(project):
    guard("plain")
    assert gate().json["verdict"] == "inconclusive"
    assert gate("--scorer", "measures.py:plain").check("plain")["baseline"] == 1
    accept(*ARM, "--scorer", "measures.py:plain", out="runs/scored")
    edit("measures.py", 'return "!" not in markdown', "return 0.5")
    assert (gate().check("plain")["baseline"], gate().check("plain")["estimate"]) == (0.5, 0)

    research("run", *ARM, "--suite", ".", "--repeats=1", "--scorer=measures.py:plain", "--out=new")
    got = gate("--candidate", "new")
    assert got.json["verdict"] == "inconclusive" and "other versions of plain" in got.out


def test_a_scorer_that_raises_leaves_its_report_unjudged_and_nothing_passes(project):
    guard("fragile")
    accept(*ARM, "--scorer", "measures.py:fragile", out="runs/scored")
    edit("agent.py", ".join(lines)", '.join(lines) + "\\n\\n# Enjoy!" * (place < 5)')
    got = gate()
    assert got.json["verdict"] == "inconclusive" and "no fragile for 5 questions" in got.why
    scores = load_run(Path(got.json["candidate"])).scores
    assert (scores.fragile.isna().sum(), scores.scorers_unjudged.sum()) == (5, 5)
    assert scores.fragile.mean() == 1 and scores.fact_recall.notna().all()
    assert set(scores.scorer_error.dropna()) == {
        "fragile, ZeroDivisionError in measures.py, row 15"
    }


def test_nothing_stands_in_for_a_scorer_that_fails(project):
    guard("ok")
    append("measures.py", "def style(question, markdown): return {'ok': 0}")
    accept(*ARM, "--scorer", "measures.py:style", out="runs/scored")
    edit("measures.py", "{'ok': 0}", "{'ok': 1 / ('!' in markdown)}")
    shout()
    got = gate()
    assert got.json["verdict"] == "inconclusive" and got.check("ok")["baseline"] is None

    edit("measures.py", "('!' in markdown)", "('?' not in markdown)")
    edit(
        "agent.py",
        'return "\\n\\n".join',
        'return {"ok": 1, "markdown": "?" * (place < 5) + "\\n\\n".join',
    )
    edit("agent.py", 'Enjoy!"', 'Enjoy!"}')
    got = gate()
    scores = load_run(Path(got.json["candidate"])).scores
    assert (scores.ok.isna().sum(), scores.agent_ok.sum()) == (5, len(scores))
    assert got.json["verdict"] == "inconclusive" and "A scorer failed on 5" in got.why


def test_own_columns_reach_the_report_analyze_and_history(project):
    edit("agent.py", '"\\n\\n".join(lines)', '{"markdown": "\\n\\n".join(lines), **OWN}')
    append("agent.py", 'OWN = {"Tool Errors": 2, "fact_recall": 0, "asked": 7, "note": "x"}\n')
    scorers = [f"--scorer=measures.py:{name}" for name in ("plain", "shape", "first_fact", "cheat")]
    got = research("compare", *ARM, "--suite=.", "--repeats=1", "--out=both", "--json", *scorers)
    assert got.json["differences"]["overall"]["first_fact"]["candidate_mean"] == 1
    assert "the key 'fact_recall', which is taken" in " ".join(got.json["warnings"])
    scores = load_run(Path("both/agent")).scores
    own = scores[["tool_errors", "agent_fact_recall", "agent_asked", "fact_recall"]].mean()
    assert own.tolist() == [2, 0, 7, 1] and scores.asked.min() > 7
    assert "| first" in Path("both/report.md").read_text()
    analysis = research("analyze", "both/auto", "both/agent", "--metric", "Lines", "--json")
    assert "baseline_mean" in json.dumps(analysis.json)
    assert research("history", "both", "--json").json[-1]["metrics"]["plain"]["estimate"] == 1


@pytest.mark.parametrize(
    ("scorer", "cause"),
    [
        ("measures.py", "name it as FILE.py:NAME"),
        ("gone.py:plain", "no such file"),
        ("measures.py:absent", "defines no function absent"),
        ("bad.py:one", "must take (question, markdown)"),
        ("bad.py:passed", "is a column of scores.csv already"),
    ],
)
def test_a_scorer_that_cannot_work_is_refused_before_the_run(project, scorer, cause):
    Path("bad.py").write_text("def one(text): ...\ndef passed(question, markdown): ...")
    got = research("run", "--suite", ".", "--scorer", scorer, "--out", "new")
    assert (got.code, Path("new").exists()) == (2, False) and cause in got.err


def test_a_baseline_or_a_suite_cannot_have_other_code_run(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("elsewhere") / "measures.py"
    outside.write_text(SCORERS)
    accept(*ARM, "--scorer", f"{outside}:plain", out="runs/scored")
    assert "no file of this project" in gate().err

    research("init", "theirs")
    Path("theirs/research.toml").write_text('scorers = ["../measures.py:plain"]')
    assert "names code to run" in research("run", "--suite", "theirs").err
    trusted = ("--config=theirs/research.toml", "--limit=1", "--json")
    assert "plain" in research("run", "--suite", "theirs", *trusted).json["metrics"]
