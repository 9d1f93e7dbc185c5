import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from evals.gate.policy import load_policy
from evals.gate.record import GateRecord, OpenedRun
from evals.gate.result import judge_runs
from evals.reporting.summary import summarize
from evals.runs.describe import differences
from research_system import Config
from research_system.files import write_jsonl
from tests.support.suite import fee
from tests.support.synthetic import synthetic_run


def agents_run(kind="callable", config=(), **columns):
    agent = {"kind": kind, "name": "a.py:f", "source": "a.py:f", "hash": "1"}
    own = {"agent": agent, "models": {}, "prices": {}, "prompts": {}, "config": dict(config)}
    columns = {"usd_source": "reported", "failed": 0, "cap_usd": np.nan, "searches": 0} | columns
    return synthetic_run("external", 120, manifest=own, **columns)


def verdict(old, new):
    sides = (OpenedRun(Path(name), run, GateRecord()) for name, run in (("a", old), ("b", new)))
    return judge_runs(*sides, load_policy()).decision


def test_the_gate_runs_the_edited_agent_of_a_baseline_that_has_moved(cli, suite, write):
    questions = (
        {"id": f"q{n}", "question": f"Fee {n}?", "facts": [fee("Birch")]} for n in range(8)
    )
    write_jsonl(suite / "questions.jsonl", questions)
    write("repo/prompt.txt", "The fee of Birch is 1.4%.")
    code = "from pathlib import Path\nT = (Path(__file__).parent / 'prompt.txt').read_text()\n"
    write("repo/agent.py", code + "def answer(question): return T")
    shutil.move(suite, "repo/suite")
    cli(
        "run",
        "--arm",
        "repo/agent.py:answer",
        "--suite",
        "repo/suite",
        "--repeats",
        1,
        "--out",
        "r",
    )
    cli("gate", "--baseline", "repo/base", "--candidate", "r", "--accept")
    assert str(Path.cwd()) not in Path("repo/base/manifest.json").read_text()
    shutil.move("repo", "clone")

    same = cli("gate", "--baseline", "clone/base", "--json").json
    assert same["identical"] and same["model_calls"] == {"live": None, "replayed": None}
    # No manifest shows this edit, and the run that has just passed must not be reused.
    write("clone/prompt.txt", "The fee of Birch is 9.9%.")
    worse = cli("gate", "--baseline", "clone/base")
    assert worse.code == 1 and "the file prompt.txt" in worse.out
    write("clone/agent.py", "def answer(question): return 1 / 0")
    edited = json.loads(cli("gate", "--baseline", "clone/base", "--json").out)
    assert edited["verdict"] == "block" and edited["changes"][0]["name"] == "agent"


def test_reported_spend_is_guarded_and_keeping_it_quiet_does_not_pass():
    cheap = agents_run(usd=0.01)
    assert verdict(cheap, agents_run(usd=0.01)).verdict == "pass"
    assert verdict(cheap, agents_run(usd=0.02)).verdict == "block"
    for usd in (np.nan, [0.01, np.nan] * 120):
        quiet = verdict(cheap, agents_run(usd=usd))
        assert quiet.verdict == "inconclusive" and "no longer" in quiet.reasons[0]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"workers": {"max_steps": 2}}, "does not reach"),
        ({"model": {"name": "other"}}, "does not reach"),
        ({"tools": {"hits": 2}}, "never used the tools"),
        ({"budget": {"max_usd": 0.5}}, "cannot see whether"),
    ],
)
def test_a_setting_that_the_agent_never_met_is_not_called_exercised(config, words):
    decision = verdict(agents_run(), agents_run(config=config))
    assert decision.verdict == "inconclusive" and words in decision.reasons[0]


def test_a_spend_that_is_known_for_some_tasks_only_gives_no_mean_and_no_ratio():
    names, dear = ("old", "new"), agents_run(usd=0.02, broad=0.2, narrow=0.2)
    known = summarize(agents_run(usd=0.01), dear, names=names)
    assert "new is better by the margin" in known["answer"][0]
    assert "2.00 times" in known["answer"][0] and "not equal" in known["answer"][0]
    partly = summarize(agents_run(usd=[0.01, np.nan] * 120), dear, names=names)
    assert partly["arms"]["old"]["means"]["usd"] is partly["arms"]["old"]["usd"] is None
    assert "no cost ratio: the spend of old is unknown" in partly["answer"][0]


def test_a_manifest_from_before_a_setting_existed_is_unchanged():
    today = Config().model_dump(mode="json")
    older = {key: value for key, value in today.items() if key not in ("sources", "web")}
    old, new = (synthetic_run("auto", manifest={"config": c}).manifest for c in (older, today))
    assert differences(old, new) == []


def test_an_agent_is_an_arm_of_an_experiment(cli, suite, documented, write):
    documented("agent.py")
    head = f'format_version = 1\nsuite = "{suite}"\nrepeats = 1\nlimit = 2\n'
    arms = '[arms.mine]\nagent = "../agent.py:answer"\n{}[arms.ours]\nmode = "workflow"\n'
    write("x/idle.toml", head + arms.format("settings.single.max_steps = 3\n"))
    assert "does not reach" in cli("experiment", "x/idle.toml").err
    write("x/both.toml", head + arms.format(""))
    summary = cli("experiment", "x/both.toml", "--out", "e", "--json").json
    [row] = summary["comparisons"]
    assert row["difference"]["baseline_mean"] == 0.75 and row["cost_ratio"] is None
    assert "not at equal budget" in str(summary["notes"])
    assert not Path("e/plots/score-against-cost.png").exists()
