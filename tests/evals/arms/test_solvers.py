import json
import re
import zipfile
from pathlib import Path

import pytest

from evals.runner.logs import read_log
from evals.runs import load_run
from tests.support.openai_server import OpenAIServer, completion, error

REPORT = "The fee of Alder is 2.9% [1].\n\n[1] https://alder.example/"


def researching(body):
    """Searches, reads the page, and reports only if both tools gave the page's words."""
    seen = json.dumps(body["messages"]).count("The home of Alder is Oslo")
    offered = {tool["function"]["name"] for tool in body["tools"]}
    if seen < 2:
        calls = [("search", {"query": "Oslo"}), ("fetch", {"url": "https://alder.example/"})]
        return completion(calls=[calls[seen]])
    if "submit" in offered:
        return completion(calls=[("submit", {"answer": REPORT})])
    return completion(REPORT)


@pytest.fixture
def server():
    with OpenAIServer(researching) as running:
        yield running


def flags(server, **more):
    settings = server.model(max_retries=0, **more)
    return [part for key, value in settings.items() for part in ("--set", f"model.{key}={value}")]


@pytest.mark.parametrize("arm", ["solver.py:researcher", "inspect_ai.agent:react"])
def test_a_solver_gets_the_tools_and_its_spend_is_measured(
    run, documented, server, arm, monkeypatch
):
    documented("solver.py")
    monkeypatch.setenv("MINE", "key-of-the-model")
    done = run(arm, "--limit", 1, *flags(server, api_key_env="MINE"))
    assert "was measured" in done.out, done.err
    assert re.search(r"^usd +0\.000600 ", done.out, re.M)
    [row] = load_run("run").scores.to_dict("records")
    assert row["fact_recall"] == pytest.approx(1 / 3) and row["citation_precision"] == 1
    assert (row["model_calls"], row["tokens"], row["usd_source"]) == (3, 360, "measured")
    assert row["usd"] == pytest.approx(3 * 200e-6) and (row["searches"], row["fetches"]) == (1, 1)
    assert server.requests[0].headers["authorization"] == "Bearer key-of-the-model"
    [log] = Path("run/logs").glob("*.eval")
    with zipfile.ZipFile(log) as archive:
        assert not any(b"key-of-the-model" in archive.read(name) for name in archive.namelist())


def test_a_solver_is_stopped_before_the_cap(run, documented, server):
    documented("solver.py")
    run("solver.py:researcher", "--limit", 1, "--max-usd", 0.0003, *flags(server))
    [row] = load_run("run").scores.to_dict("records")
    assert (row["hit_cap"], row["status"], row["usd"]) == (1, "failed", 0) and not server.requests


@pytest.mark.parametrize(("status", "words"), [(503, "is down"), (401, "HTTP 401")])
def test_a_solvers_provider_that_fails_stops_the_run(run, documented, server, status, words):
    documented("solver.py")
    server.handler = lambda body: error(status)
    stopped = run("solver.py:researcher", "--limit", 1, *flags(server))
    assert stopped.code == 2 and words in stopped.err and not Path("run/scores.csv").exists()


def test_a_solver_with_no_model_is_told_so(run):
    stopped = run("inspect_ai.solver:generate", "--limit", 1)
    assert stopped.code == 2 and "--model" in stopped.err


def test_a_solver_sees_no_checklist_kind_or_id_but_the_log_has_them(run, write):
    write(
        "spy.py",
        """
        from inspect_ai.log import transcript
        from inspect_ai.model import ModelOutput
        from inspect_ai.util import store

        async def solve(state, generate):
            assert state.store is store()
            samples = [e.sample.metadata for e in transcript().events if e.event == "sample_init"]
            seen = [state.sample_id, state.metadata, state.target.text, list(store().items())]
            state.output = ModelOutput.from_content("spy", repr([seen, samples]))
            return state
        """,
    )
    run("spy.py:solve", "--limit", 1)
    [report] = load_run("run").reports
    assert "max_usd" in report.markdown
    assert not any(secret in report.markdown for secret in ("broad", "2.9%", "checklist", "suite"))
    _, [sample] = read_log(next(Path("run/logs").glob("*.eval")))
    assert (sample.id, sample.metadata["kind"]) == ("broad", "broad")
