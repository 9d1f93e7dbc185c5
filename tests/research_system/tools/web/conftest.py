import os
import socket

import pytest

from research_system import Config
from research_system.tools.web import download
from tests.support.web_server import WebServer

# So that a busy machine does not pass for a slow site.
PATIENT = {"max_retries": 0, "search_seconds": 120.0, "fetch_seconds": 120.0}


@pytest.fixture
def site():
    with WebServer() as server:
        yield server


@pytest.fixture
def engine():
    with WebServer() as server:
        yield server


@pytest.fixture
def other():
    with WebServer() as server:
        yield server


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stands in for DNS. Even with a broken guard, no test can reach more than its own servers."""
    known = {"site.test": ["127.0.0.1"], "inner.test": ["127.0.0.1"]}
    ours, real = set(), {name: getattr(socket.socket, name) for name in ("listen", "connect")}
    look_up = socket.getaddrinfo

    async def resolve(host):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "not known")
        return known[host]() if callable(known[host]) else known[host]

    def listen(self, *arguments):
        real["listen"](self, *arguments)
        ours.add(self.getsockname())

    def connect(self, address):
        if address not in ours:
            pytest.fail(f"A connection to {address} was about to be made.")
        return real["connect"](self, address)

    def getaddrinfo(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"{host} was about to be looked up.")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(download, "system_resolver", resolve)
    monkeypatch.setattr(socket.socket, "listen", listen)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("TAVILY_", "SEARXNG_", "BRAVE_")):
            monkeypatch.delenv(name)
    return known


@pytest.fixture
def live(engine):
    """A config for the live web: `engine` searches, and site.test may be fetched."""

    def config(*, web=(), **settings):
        own = {"search": ["searxng"], "api_base": {"searxng": engine.url}, "allow": ["site.test"]}
        return Config(web=own | PATIENT | dict(web), **settings)

    return config


@pytest.fixture
def home(site):
    return f"http://site.test:{site.server_port}"
