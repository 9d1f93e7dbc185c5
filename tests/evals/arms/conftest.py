import asyncio
import re
import threading
from contextlib import contextmanager
from textwrap import dedent

import pytest
from aiohttp import web

from evals.judges.cards import CardStatus
from tests.support.paths import ROOT
from tests.support.synthetic import card

DOCS = ROOT / "docs"


@pytest.fixture(autouse=True)
def _synthetic_card(monkeypatch):
    monkeypatch.setattr("evals.runs.describe.card_status", lambda *_: CardStatus(**card()))


@pytest.fixture
def write(tmp_path):
    def file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text))
        return path

    return file


@pytest.fixture
def documented(write):
    """Writes the example of docs/reference/agents.md that has this file name."""
    blocks = re.findall(
        r"```python\n(# (\S+)\n.*?)```", (DOCS / "reference/agents.md").read_text(), re.S
    )
    return lambda name: write(name, {own: text for text, own in blocks}[name])


@pytest.fixture
def run(cli, suite):
    def call(arm, *more, out="run"):
        return cli("run", "--arm", arm, "--suite", suite, "--repeats", 1, "--out", out, *more)

    return call


@contextmanager
def serving(app, port=0):
    """An app or a handler on the loopback interface. Yields its address."""
    if not isinstance(app, web.Application):
        handler, app = app, web.Application()
        app.router.add_post("/research", handler)
    loop, runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", port).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/research"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
