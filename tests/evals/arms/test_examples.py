import json
import uuid
from pathlib import Path

import pytest

from evals.runs import load_run
from tests.evals.arms.conftest import DOCS
from tests.support.openai_server import OpenAIServer, completion

STEPS = [
    ("search_pages", {"query": "Oslo"}),
    ("fetch_page", {"url": "https://alder.example/"}),
    ("final_answer", {"answer": "The fee of Alder is 2.9% ([source](https://alder.example/))."}),
]


def researching(body):
    """Searches, reads the page, and reports only if both tools gave the page's words."""
    return completion(calls=[STEPS[json.dumps(body["messages"]).count("home of Alder is Oslo")]])


@pytest.fixture
def server():
    with OpenAIServer(researching) as running:
        yield running


@pytest.mark.parametrize("name", ["smolagents", "langgraph", "gpt_researcher"])
def test_an_adapter_is_under_30_lines(name):
    assert len((DOCS / f"examples/{name}_arm.py").read_text().splitlines()) < 30


def test_smolagents_runs_beside_the_pipeline_on_our_tools(cli, suite, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    peer = f"{DOCS}/examples/smolagents_arm.py:answer"
    scope = ("--suite", suite, "--repeats", 1, "--limit", 2, "--out", "c", "--json")
    summary = cli("compare", "--arm", "single", "--arm", peer, *scope).json
    scores = load_run("c/smolagents_arm").scores
    assert scores.fact_recall.tolist() == pytest.approx([1 / 3, 1 / 2])
    assert scores.citation_precision.tolist() == [1, 1] and scores.fetches.tolist() == [1, 1]
    assert scores.usd_source.tolist() == ["measured"] * 2
    assert scores.usd.tolist() == pytest.approx([3 * (100 * 0.1 + 20 * 0.5) / 1e6] * 2)
    # The embedded model's prices are nominal, and must not be set against real ones.
    assert summary["verdicts"]["overall"]["cost_ratio"] is None
    assert list(summary["diagnosis"]) == ["single", "smolagents_arm", "difference"]
    assert "Single against smolagents" in Path("c/report.md").read_text()


def test_smolagents_is_replayed_when_the_model_writes_its_calls_as_text(
    cli, run, write, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    # An adapter that was loaded earlier has replaced it.
    monkeypatch.setattr("smolagents.models.uuid", uuid)
    server.queue(*(completion({"name": name, "arguments": given}) for name, given in STEPS))
    write("peer.py", (DOCS / "examples/smolagents_arm.py").read_text())
    run("peer.py:answer", "--limit", 1)
    verdict = cli("gate", "--baseline", "run", "--json").json
    assert verdict["model_calls"] == {"live": 0, "replayed": 3}
