"""The gate on an agent that has its own client and a prompt file."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.evals.arms.gateway.conftest import copy_the_hits
from tests.evals.gate.project.files import commit
from tests.support.openai_server import error

PROGRAM = """
import json, os, sys, urllib.request

def post(url, token, body):
    headers = {"Authorization": f"Bearer {token}"}
    sent = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(sent))

question, env = sys.stdin.read().strip(), os.environ
url, token = env["RESEARCH_TOOLS_URL"], env["RESEARCH_TOOLS_TOKEN"]
found = post(url + "/search", token, {"query": question})
texts = [open("prompt.txt").read(), question, json.dumps(found["hits"])]
body = {"model": "gpt-6-luna", "messages": [{"role": "user", "content": text} for text in texts]}
reply = post(env["OPENAI_BASE_URL"] + "/chat/completions", env["OPENAI_API_KEY"], body)
print(reply["choices"][0]["message"]["content"])
"""
ARMS = {"function": "agent.py:answer", "program": f"cmd:{sys.executable} program.py"}


@pytest.fixture(params=ARMS)
def arm(request, agent):
    Path("program.py").write_text(PROGRAM)
    return ARMS[request.param]


def test_an_unchanged_agent_is_replayed_and_an_edited_prompt_is_named_and_run(arm, gate, provider):
    same = gate(arm=arm)
    assert same.code == 0 and same.json["model_calls"] == {"live": 0, "replayed": 3}
    assert len(provider.requests) == 1 and "same code" not in same.why

    Path("prompt.txt").write_text("Answer from the hits.\nBe terse.\n")
    got = gate("--markdown", "verdict.md")
    [change] = got.json["changes"]
    assert change["name"] == "prompt.txt" and "-Cite each one.\n+Be terse." in change["diff"]
    assert got.code != 0 and got.json["model_calls"] == {"live": 3, "replayed": 0}
    assert "```diff\n@@" in Path("verdict.md").read_text()


def test_a_fork_with_no_key_replays(arm, gate, provider, monkeypatch):
    gate(arm=arm)
    monkeypatch.setenv("OPENAI_API_KEY", "")
    assert gate("--calls", "replay").code == 0 and not provider.requests
    Path("prompt.txt").write_text("Answer from the hits.\nBe terse.\n")
    got = gate("--calls", "replay")
    assert got.code == 3 and "Be terse" in got.why and not provider.requests


def test_a_miss_shows_the_first_difference(agent, gate, monkeypatch):
    agent("""
import os
def answer(question):
    ask("Hello")
    return ask("Hello", f"Today is {os.environ['TODAY']}.", question).choices[0].message.content
""")
    monkeypatch.setenv("TODAY", "2027-01-01")
    gate()
    monkeypatch.setenv("TODAY", "2027-01-02")
    got = gate()
    said = "messages[1].content was “Today is 2027-01-01.”, and is now “Today is 2027-01-02.”"
    assert got.json["model_calls"] == {"live": 3, "replayed": 3}
    assert any(said in note for note in got.json["notes"])


def test_an_alias_that_has_moved_is_not_replayed(agent, gate, provider):
    gate()

    def newer(body):
        (reply := copy_the_hits(body)).body["model"] = "newer"
        return reply

    provider.handler = newer
    got = gate()
    assert got.json["model_calls"]["replayed"] == 0
    assert any("was scripted, and is now newer" in note for note in got.json["notes"])


def test_resuming_refuses_an_edited_agent(arm, run, provider):
    def fails_after_one(body):
        return copy_the_hits(body) if len(provider.requests) == 1 else error(401)

    provider.handler = fails_after_one
    assert run("--concurrency", 1, arm=arm).code == 2
    provider.handler, prompt = copy_the_hits, Path("prompt.txt").read_text()
    Path("prompt.txt").write_text("Be terse.")
    got = run(arm=arm)
    assert got.code == 2 and "changed since this run began, in prompt.txt" in got.err
    Path("prompt.txt").write_text(prompt)
    assert "Resuming: 1 are finished" in run(arm=arm).err


def test_an_edit_during_the_run_stops_it_and_the_agents_own_files_do_not(agent, run, provider):
    agent("""
first = answer
def answer(question, search):
    Path("state.json").write_text(question)
    return first(Path("state.json").read_text(), search)
""")
    assert run("--concurrency", 1, out="calm").code == 0
    assert set(json.loads(Path("calm/agent-files.json").read_text())["files"]) == {
        "agent.py",
        "prompt.txt",
    }
    prompt = Path("prompt.txt").resolve()
    provider.handler = lambda body: prompt.write_text("Be terse.") and copy_the_hits(body)
    got = run("--concurrency", 1)
    assert got.code == 2 and "prompt.txt changed during the run" in got.err


@pytest.mark.parametrize(
    "source",
    [
        "subprocess:getoutput",
        "openai:OpenAI.with_options",
        "../agent.py:json.loads",
        "../../outside.py:answer",
        "cmd:touch ran",
        "cmd:sh -c program.py",
        "cmd:python program.py; touch ran",
    ],
)
def test_a_baseline_may_name_only_the_projects_own_code(agent, gate, source, tmp_path):
    gate()
    (tmp_path.parent / "outside.py").write_text("open('ran', 'w')")
    Path("program.py").write_text(PROGRAM)
    manifest = json.loads((path := Path("baseline/manifest.json")).read_text())
    manifest["agent"]["source"] = source
    path.write_text(json.dumps(manifest))
    got = gate()
    assert got.code == 2 and "this project" in got.err and not Path("ran").exists()


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("echo Broken. >&2; exit 3", 0, "it exited with 3: Broken."),
        ("exit 75", 2, "is down"),
        ("no-such-program", 2, "cannot be run"),
        ("sleep 60", 0, "timed out"),
        ("sleep 60 & echo 'The fee of Alder is 2.9%.'", 0, "0.333"),
    ],
)
def test_a_programs_faults(run, command, code, said):
    limits = ("--set", "model.max_retries=0", "--set", "budget.max_seconds=1", "--limit", 1)
    got = run(*limits, arm=f"cmd:{command}")
    assert got.code == code and said in got.out + got.err


@pytest.mark.parametrize(
    "client", ["OpenAI(base_url=f'{client.base_url}other')", "OpenAI(timeout=0.01, max_retries=0)"]
)
def test_a_change_to_the_client_is_not_replayed_over(agent, gate, provider, client):
    provider.handler = lambda body: replace(copy_the_hits(body), delay=0.05)
    gate()
    agent(f"client = {client}")
    got = gate("--set", "model.max_retries=0")
    assert got.code == 3 and not got.json["model_calls"]["replayed"]


def test_a_fork_whose_server_wants_a_key_is_inconclusive(agent, gate, provider, monkeypatch):
    gate()
    monkeypatch.setenv("OPENAI_API_KEY", "")
    provider.handler = lambda body: error(401)
    Path("prompt.txt").write_text("Be terse.")
    got = gate()
    assert got.code == 3 and "key is not set" in got.why


@pytest.mark.parametrize("arm", ["program"], indirect=True)
def test_an_edit_to_a_programs_prompt_during_the_run_stops_it(arm, run, provider):
    prompt = Path("prompt.txt").resolve()
    provider.handler = lambda body: prompt.write_text("Be terse.") and copy_the_hits(body)
    assert "prompt.txt changed during the run" in run("--concurrency", 1, arm=arm).err


def test_a_prompt_that_git_lacks_stays_out_of_the_baseline(arm, gate):
    Path(".gitignore").write_text("prompt.txt")
    commit()
    assert gate(arm=arm).json["model_calls"]["live"] == 0
    assert not Path("baseline/recording.jsonl.xz").exists()
    assert "Cite each one" not in Path("baseline/agent-files.json").read_text()
