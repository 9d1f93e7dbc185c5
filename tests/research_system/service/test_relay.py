"""The process in which a server calls its models and search providers."""

import asyncio
import signal
import threading
from dataclasses import replace

import psutil
import pytest

from research_system import load_config, research
from tests.support import world
from tests.support.openai_server import error
from tests.support.service import (
    TREES,
    Provider,
    Server,
    brief_of,
    broad,
    eventually,
    narrow,
    step_of,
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
    (file := tmp_path_factory.mktemp("relay") / "config.toml").write_text(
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


def relay_of(server):
    children = (c for c in psutil.Process(server.process.pid).children() if not has_ended(c))
    (relay,) = (child for child in children if "research_system.service.relay" in child.cmdline())
    return relay


def calls_from(process, url):
    open_ = (c for c in process.net_connections() if c.status == psutil.CONN_ESTABLISHED)
    return sum(f":{connection.raddr.port}/" in f"{url}/" for connection in open_)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(process):
    """Returns when the server has noticed."""
    process.kill()
    eventually(lambda: not process.is_running())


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
    before = calls_from(relay := relay_of(server), provider.url)
    assert before and not calls_from(psutil.Process(server.process.pid), provider.url)
    client.post(f"{task_id}/cancel")
    eventually(lambda: calls_from(relay, provider.url) < before)
    assert client.report(task_id)["status"] == "cancelled"


def test_calls_that_die_with_it_are_charged_and_made_again(tmp_path, config, provider, site):
    answer, go = site.routes["/search"], threading.Event()
    site.routes["/search"] = lambda request: replace(answer(request), wait=go)
    provider.hold = lambda body: step_of(body) == "agent" and "Birch" in brief_of(body)
    spare = [f"--set=model.fallback.{k}={v}" for k, v in provider.model("openai/spare").items()]
    with Server(tmp_path, "--config", config, *spare) as server:
        client = server.client()
        task_id = client.start("Give the fee of Alder and Birch.", mode="multi")
        eventually(lambda: provider.held and site.requests)
        kill(relay_of(server))
        provider.go_on()
        go.set()
        report = client.report(task_id)
        assert (report["status"], len(report["claims"])) == ("done", 2)
        lost = [span for span in client.spans(task_id) if span["error"]]
        assert sorted(span["kind"] for span in lost) == ["model", "web"]
        assert all(span["usd"] for span in lost)
        assert provider.usd("") + SEARCH_USD * site.paths.count("/search") <= report["cost_usd"]
        # It was no outage of the provider.
        assert {request.body["model"] for request in provider.requests} == {"scripted"}

        def replacement_calls():
            client.report(client.start(narrow("")))
            return calls_from(relay_of(server), provider.url)

        eventually(replacement_calls)
        # With none at all, nothing fails or costs more, and none is started for each call.
        usual = client.report(client.start(narrow("")))
        kill(relay_of(server))
        alone = client.report(client.start(narrow("")))
        assert (alone["markdown"], alone["cost_usd"]) == (usual["markdown"], usual["cost_usd"])
        assert 1 <= server.log.count("starting another") <= 2


def test_it_outlasts_a_stop_signal_until_the_running_tasks_end(tmp_path, config, provider):
    with Server(tmp_path, "--config", config, service="[server]\ndrain_seconds = 120") as server:
        provider.hold = lambda body: True
        server.client().start(narrow(""))
        eventually(lambda: provider.held)
        # As systemd stops a service.
        for process in (relay := relay_of(server), server.process):
            process.send_signal(signal.SIGTERM)
        eventually(lambda: "Waiting up to" in server.log)
        provider.go_on()
        assert server.process.wait(120) == 0
        assert server.sql("SELECT status FROM tasks") == [("done",)]
        assert server.sql("SELECT count(*) FROM spans WHERE error IS NOT NULL") == [(0,)]
        assert has_ended(relay)


def test_the_embedded_model_needs_none(tmp_path):
    with Server(tmp_path, "--corpus", world.write_corpus(tmp_path, world.PAGES)) as server:
        assert server.client().report(server.client().start(world.NARROW))["claims"]
        assert not psutil.Process(server.process.pid).children()


def test_no_process_outlives_a_server_that_is_killed_in_a_call(tmp_path, config, provider):
    with Server(tmp_path, "--config", config) as server:
        assert server.url
        # It and the page readers, before any task needs them.
        eventually(lambda: len(psutil.Process(server.process.pid).children()) > 1)
        provider.hold = lambda body: True
        server.client().start(narrow(""))
        eventually(lambda: provider.held)
        children = psutil.Process(server.process.pid).children()
        assert relay_of(server) in children
        server.kill()
        eventually(lambda: all(map(has_ended, children)))
