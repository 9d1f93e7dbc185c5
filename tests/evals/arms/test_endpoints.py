import runpy
import socket
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from evals.runs import load_run
from tests.evals.arms.conftest import serving
from tests.evals.arms.gateway.test_secrets import everything_in

FEE = "The fee of Birch is 1.4%."


def test_the_documented_endpoint_uses_the_tools_and_is_never_taken_for_unchanged(
    run, documented, cli
):
    with serving(runpy.run_path(documented("server.py"))["app"]) as url:
        run(url)
        assert load_run("run").scores.fact_recall.tolist() == [1, 0.5, 1]
        cli("gate", "--baseline", "base", "--candidate", "run", "--accept")
        again = cli("gate", "--baseline", "base")
    assert again.code == 3 and "cannot see what is deployed" in again.out
    assert "a key goes only" in cli("gate", "--baseline", "base", "--key-env", "HOME").err.lower()


def test_a_request_holds_the_key_and_a_token_for_its_task_alone(run, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "key-of-the-agent")
    seen, statuses = [], []

    async def handle(request):
        seen.append(task := await request.json())
        async with aiohttp.ClientSession() as session:
            for token, body in [
                (seen[0]["tools"]["token"], {"query": "fee"}),
                (task["tools"]["token"], {"q": "fee"}),
            ]:
                url, headers = task["tools"]["url"], {"Authorization": f"Bearer {token}"}
                async with session.post(f"{url}/search", json=body, headers=headers) as reply:
                    statuses.append(reply.status)
        return web.Response(status=500, text=f"bad {request.headers['Authorization']}")

    with serving(handle) as url:
        done = run(url, "--key-env", "AGENT_KEY", "--limit", 2, "--concurrency", 1)
    assert statuses == [200, 400, 401, 400]
    assert set(seen[0]) == {
        "format_version",
        "question",
        "max_usd",
        "max_seconds",
        "seed",
        "tools",
        "llm",
    }
    assert "HTTP 500: bad Bearer [key]" in done.out
    assert not any("key-of-the-agent" in text for text in everything_in("run"))


def test_a_busy_endpoint_is_asked_again_and_a_crash_is_not(run):
    asked = []

    async def handle(request):
        asked.append(question := (await request.json())["question"])
        if "mascot" in question:
            request.transport.close()
        if "roster" not in question:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        return web.Response(text=FEE, status=503 if asked.count(question) == 1 else 200)

    with serving(handle) as url:
        run(url)
    scores = load_run("run").scores
    assert scores.status.tolist() == ["crashed", "crashed", "done"] and len(asked) == 4
    assert scores.fact_recall.tolist() == [0, 0, 1]


def test_an_endpoint_that_is_down_is_an_outage_and_no_loss(run):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/research"
        stopped = run(url, "--set", "model.max_retries=0")
    assert stopped.code == 2 and "is down" in stopped.err and not Path("run/scores.csv").exists()


@pytest.mark.parametrize(("status", "words"), [(401, "--key-env"), (307, "Check the address")])
def test_a_refusal_stops_the_run_with_its_fix(run, status, words):
    async def handle(request):
        return web.Response(status=status, headers={"Location": "/research"})

    with serving(handle) as url:
        stopped = run(url, "--limit", 1)
    assert stopped.code == 2 and words in stopped.err and not Path("run/scores.csv").exists()
