"""`--judge auto`."""

import json
import sys
from pathlib import Path

import pytest

from evals.judges import JudgeConfig
from evals.judges.choice import choose_judge, writer_of
from research_system.config import ModelConfig
from research_system.settings import build_config, parse_setting

EMBEDDED, AGENT = [ModelConfig()], []
HOSTED = [ModelConfig(name="openai/gpt-4o-mini", api_base="http://127.0.0.1:1/v1", api_key_env="K")]

pytestmark = pytest.mark.usefixtures("real_auto")


@pytest.mark.parametrize(
    ("writers", "judge"),
    [
        ([EMBEDDED, EMBEDDED], "lexical"),
        ([EMBEDDED, AGENT], "nli"),
        ([EMBEDDED, HOSTED], "nli"),
        ([HOSTED, AGENT], "openai/gpt-4o-mini"),
        ([[ModelConfig(name="openai/my-own")]], "nli"),
        ([[ModelConfig(name="ollama/llama3")]], "nli"),
        ([], "nli"),
    ],
)
def test_the_judge_suits_whoever_writes_the_reports(writers, judge):
    config, note = choose_judge(JudgeConfig(), writers)
    assert config.name == judge and judge in note


def test_a_hosted_judge_is_reached_as_its_arm_is():
    config, _ = choose_judge(JudgeConfig(), [HOSTED])
    assert (config.api_base, config.api_key_env) == (HOSTED[0].api_base, "K")


def test_one_role_with_a_language_model_is_enough():
    config = build_config(parse_setting("roles.lead.name=openai/gpt-4o-mini"))
    assert choose_judge(JudgeConfig(), [writer_of(config)]).config.name == "openai/gpt-4o-mini"


def test_lexical_by_name_is_kept_with_a_warning():
    config, note = choose_judge(JudgeConfig(name="lexical"), [AGENT])
    assert config.name == "lexical" and note.startswith("Warning")


@pytest.fixture
def agent():
    Path("agent.py").write_text("def answer(question):\n    open('ran', 'w')\n    return 'No.'\n")
    return "agent.py:answer"


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delenv("RESEARCH_RUN_SCRIPT", raising=False)


def test_without_the_extra_nothing_is_run(cli, suite, agent, no_extra):
    done = cli("compare", "--suite", suite, "--arm", "single", "--arm", agent, "--out", "both")
    assert done.code == 2 and 'pip install ".[local]"' in done.err
    assert not Path("ran").exists() and not Path("both").exists()


def test_the_embedded_model_needs_no_extra_nor_does_scoring_its_run(cli, suite, no_extra):
    done = cli("run", "--suite", suite, "--repeats", 1, "--out", "run")
    assert done.code == 0 and "The judge is lexical" in done.err
    assert cli("score", "run", "--suite", suite, "--out", "again").code == 0


def test_all_arms_share_the_judge_and_the_gate_keeps_it(cli, suite, agent, nli):
    arms = ("--arm", "single", "--arm", agent)
    done = cli("compare", "--suite", suite, "--repeats", 1, *arms, "--out", "both")
    assert done.code == 0 and "The judge is nli" in done.err
    assert json.loads(Path("both/summary.json").read_text())["diagnosis"]["single"]["missed"]
    cli("gate", "--baseline", "kept", "--candidate", "both/single", "--accept")
    cli("gate", "--baseline", "kept", "--set", "judge.name=auto", "--out", "next")
    for run in ("both/single", "both/agent", "next"):
        assert json.loads(Path(run, "manifest.json").read_text())["judge"]["name"] == "nli"
