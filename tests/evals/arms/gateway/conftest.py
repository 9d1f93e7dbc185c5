import json
import re
from pathlib import Path

import pytest

from evals.runs import load_run
from tests.support.openai_server import OpenAIServer, completion

KEY = "sk-planted-0123456789abcdef"
MODEL = "gpt-6-luna"
CALL_USD = (100 * 0.1 + 20 * 0.5) / 1e6

AGENT = f"""
import json
from pathlib import Path

from openai import OpenAI

client = OpenAI()


def ask(*texts, **options):
    messages = [{{"role": "user", "content": text}} for text in texts]
    return client.chat.completions.create(model="{MODEL}", messages=messages, **options)


def answer(question, search):
    prompt = Path(__file__).with_name("prompt.txt").read_text()
    return ask(prompt, question, json.dumps(search(question)["hits"])).choices[0].message.content
"""


def copy_the_hits(body):
    """A model that cites each hit that it is given, unless it is told to be terse."""
    prompt, *_, last = ["", *(message["content"] for message in body["messages"])][-3:]
    hits = json.loads(last) if last.startswith("[") and "terse" not in prompt else []
    lines = (f"{re.sub('#.*', '', hit['text']).strip()} ([source]({hit['url']}))" for hit in hits)
    return completion("\n\n".join(lines) or "Nothing is known.")


@pytest.fixture
def provider(monkeypatch):
    """An OpenAI-compatible server that the environment names, as it would a real one."""
    with OpenAIServer(copy_the_hits) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture
def agent(provider):
    """Writes `agent.py`, with a client that is made on import. `more` is added to its code."""

    def write(more=""):
        Path("agent.py").write_text(AGENT + more)
        Path("prompt.txt").write_text("Answer from the hits.\nCite each one.\n")

    write()
    return write


@pytest.fixture
def run(cli, suite):
    def call(*flags, arm="agent.py:answer", out="run"):
        return cli("run", "--suite", suite, "--arm", arm, "--repeats", 1, "--out", out, *flags)

    return call


@pytest.fixture
def scores(run):
    def call(*flags, out="run", **arm):
        got = run(*flags, out=out, **arm)
        assert got.code == 0, got.err
        return load_run(out).scores

    return call


@pytest.fixture
def gate(cli, scores, provider):
    """The first call makes a baseline with the same `arm`. The provider's log is then cleared."""

    def call(*flags, **arm):
        if not Path("baseline").exists():
            scores(out="first", **arm)
            assert (
                cli("gate", "--baseline", "baseline", "--candidate", "first", "--accept").code == 0
            )
        provider.requests.clear()
        return cli("gate", "--baseline", "baseline", "--json", *flags)

    return call
