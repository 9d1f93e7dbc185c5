"""A server's calls to its model and its search provider."""

import asyncio
import signal

import psutil
import pytest

from research_system import load_config, research
from tests.support import world
from tests.support.openai_server import error
from tests.support.service import (
    TREES,
    Provider,
    Server,
    broad,
    eventually,
    narrow,
)
from tests.support.web_server import WebServer, html, results

SEARCH_USD = 0.01


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def site():
    with WebServer() as site:
        yield site


@pytest.fixture(autouse=True)
def _afresh(provider, site):
    pages = {name: f"The fee of {name} is {fee}." for name, fee in TREES.items()}
    site.routes |= {f"/{name}": html(name, text) for name, text in pages.items()}
    site.routes["/search"] = lambda request: results(
        *((f"{site.url}/{n}", n, text) for n, text in pages.items() if n in request.query["q"][0])
    )
    yield
    provider.go_on()
    for seen in (provider.held, provider.requests, provider.billed, site.requests):
        seen.clear()


@pytest.fixture(scope="module")
def config(tmp_path_factory, provider, site):
    (file := tmp_path_factory.mktemp("providers") / "config.toml").write_text(
        f"""
        [model]
        name = "openai/scripted"
        api_base = "{provider.url}"
        input_price = 1
        output_price = 5
        timeout_seconds = 600
        [workers]
        max_seconds = 240
        [web]
        search = ["searxng"]
        api_base.searxng = "{site.url}"
        search_usd.searxng = {SEARCH_USD}
        allow = ["127.0.0.1"]
        search_seconds = 600
        fetch_seconds = 600
        """
    )
    return file


@pytest.fixture(scope="module")
def server(config):
    with Server(config.parent, "--config", config) as server:
        yield server
        assert "Traceback" not in server.log


def calls_from(process, url):
    open_ = (c for c in process.net_connections() if c.status == psutil.CONN_ESTABLISHED)
    return sum(f":{connection.raddr.port}/" in f"{url}/" for connection in open_)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_on_the_web_the_report_and_its_cost_are_the_librarys(server, config):
    served = server.client().report(server.client().start(broad("")))
    own = asyncio.run(research(broad(""), load_config(config)))
    assert [claim.verified for claim in own.claims] == [True] * 3
    assert (served["markdown"], served["cost_usd"]) == (own.markdown, own.cost_usd)


def test_a_providers_errors_keep_their_meaning(server, provider):
    client = server.client()
    provider.queue(error(429, headers={"Retry-After": "1"}))
    report = client.report(task_id := client.start(narrow("")))
    limited, second = [span for span in client.spans(task_id) if span["kind"] == "model"][:2]
    assert (report["status"], limited["usd"]) == ("done", 0)
    # Its own backoff would have been at most 0.75 s.
    assert second["start"] - limited["start"] >= 1


def test_cancel_hangs_up_on_the_provider(server, provider):
    client = server.client()
    provider.hold = lambda body: True
    task_id = client.start(narrow(""))
    eventually(lambda: provider.held)
    # Connections of earlier calls may still be open.
    process = psutil.Process(server.process.pid)
    before = calls_from(process, provider.url)
    client.post(f"{task_id}/cancel")
    eventually(lambda: calls_from(process, provider.url) < before)
    assert client.report(task_id)["status"] == "cancelled"


def test_a_call_in_flight_outlasts_a_stop_signal(tmp_path, config, provider):
    with Server(tmp_path, "--config", config, service="[server]\ndrain_seconds = 120") as server:
        provider.hold = lambda body: True
        server.client().start(narrow(""))
        eventually(lambda: provider.held)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Waiting up to" in server.log)
        provider.go_on()
        assert server.process.wait(120) == 0
        assert server.sql("SELECT status FROM tasks") == [("done",)]
        assert server.sql("SELECT count(*) FROM spans WHERE error IS NOT NULL") == [(0,)]


def test_a_corpus_needs_no_page_readers(tmp_path):
    with Server(tmp_path, "--corpus", world.write_corpus(tmp_path, world.PAGES)) as server:
        assert server.client().report(server.client().start(world.NARROW))["claims"]
        assert not psutil.Process(server.process.pid).children()


def test_no_process_outlives_a_server_that_is_killed_in_a_call(tmp_path, config, provider):
    with Server(tmp_path, "--config", config) as server:
        assert server.url
        # The page readers, before any task needs them.
        eventually(lambda: psutil.Process(server.process.pid).children())
        provider.hold = lambda body: True
        server.client().start(narrow(""))
        eventually(lambda: provider.held)
        children = psutil.Process(server.process.pid).children()
        server.kill()
        eventually(lambda: all(map(has_ended, children)))
