"""Planted keys reach no file and no output."""

import base64
import gzip
import lzma
import re
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from research_system.masking import mask, mask_message
from tests.evals.arms.gateway.conftest import KEY
from tests.support.openai_server import completion, error

IN_THE_ENVIRONMENT, IN_AN_ADDRESS = "tvly-planted0123456789", "planted9876543210fedcba"
IN_A_FILE, UNKNOWN = "sk-planted-in-a-file-42424242", "planted5555aaaa6666bbbb"
LEAKY = f"""
import os
def answer(question, search):
    print(os.environ["TAVILY_API_KEY"], Path("settings.yaml").read_text())
    said = ask(question, os.environ["TAVILY_API_KEY"]).choices[0].message.content
    if "Birch" in question:
        raise OSError("https://search.example/?q=fees&api_key=" + "{UNKNOWN[::-1]}"[::-1])
    return f"{{said}} {{os.environ['TAVILY_API_KEY']}}"
"""


def everything_in(*folders):
    for path in (path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        text = data.decode(errors="replace")
        yield read_eval_log(path).model_dump_json() if path.suffix == ".eval" else text
        for packed in re.findall(r"H4sI[\w+/=]+", text) if path.suffix == ".html" else ():
            yield gzip.decompress(base64.b64decode(packed)).decode()


def test_no_key_is_written_or_printed(agent, cli, suite, provider, monkeypatch):
    agent(LEAKY)
    Path("solver.py").write_text("from inspect_ai.solver import generate\nmine = generate()")
    Path("settings.yaml").write_text(f"api_key: {IN_A_FILE}\n")
    monkeypatch.setenv("TAVILY_API_KEY", IN_THE_ENVIRONMENT)
    settings = provider.model() | {"api_base": f"{provider.url}?api-key={IN_AN_ADDRESS}"}
    sets = [part for key, value in settings.items() for part in ("--set", f"model.{key}={value}")]
    common = ["--suite", suite, "--repeats", 1, *sets]
    gate = ["gate", "--baseline", "out/baseline"]

    provider.handler = lambda body: completion(f"Your key is {KEY}.")
    arms = ["--arm", "single", "--arm", "agent.py:answer"]
    said = [cli("compare", *common, *arms, "--out", "out/both")]
    said.append(cli(*gate, "--candidate", "out/both/agent", "--accept"))
    reports = ["--markdown", "out/verdict.md", "--junit", "out/junit.xml"]
    said.append(cli(*gate, *sets, *reports, "--out", "out/gate"))
    assert [got.code for got in said] == [0, 0, 0], said
    said.append(cli(*gate))
    assert "does not keep the key" in said[-1].err
    provider.handler = lambda body: error(401, f"Incorrect key {KEY} at {settings['api_base']}")
    for name, arm in (("a", "single"), ("b", "agent.py:answer"), ("c", "solver.py:mine")):
        said.append(cli("run", *common, "--arm", arm, "--out", f"out/{name}"))
        assert said[-1].code == 2

    found = " ".join([*(got.out + got.err for got in said), *everything_in("out")])
    assert "api_key=[key]" in found and "Your key is [key]" in found
    assert not re.findall(".{,60}planted.{,20}", found)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("postgresql://me:s3cr3t@db/x", "postgresql://me:[key]@db/x"),
        ("Incorrect API key: sk-proj-********abcd.", "Incorrect API key: [key]."),
        ("https://x.example/v1?key=AbCdEf0123456789xyz&q=1", "https://x.example/v1?key=[key]&q=1"),
        ("Authorization: Bearer abcdef0123456789abcdef", "Authorization: Bearer [key]"),
        ("https://x.example/?key=red&page=2", None),
        ("A task-oriented-architecture-review; max_tokens=2000", None),
    ],
)
def test_a_message_loses_what_looks_like_a_key(text, hidden):
    assert mask_message(text) == (hidden or text)


def test_an_ordinary_word_is_no_secret(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("SSH_KEY", "/home/me/key")
    assert mask("postgres, in /home/me/key") == "postgres, in /home/me/key"
