import os
import signal
from pathlib import Path

import pytest

from evals.judges import load_judge
from evals.judges.choice import choose_judge
from evals.judges.nli.extra import has_extra
from research_system.config import ModelConfig
from research_system.files import write_jsonl
from tests.support import world
from tests.support.cli import research
from tests.support.openai_server import OpenAIServer
from tests.support.policy import serve
from tests.support.suite import QUESTIONS

PUBLIC_DATA = os.environ.get("RESEARCH_DATA_DIR")


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA:
        pytest.skip("needs the public data sets: set RESEARCH_DATA_DIR")
    return Path(PUBLIC_DATA)


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """A folder that is named is never topped up, so an empty one keeps tests off the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RESEARCH_DATA_DIR", PUBLIC_DATA or str(tmp_path_factory.mktemp("no-data")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RESEARCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        # Inspect keeps traces in the user's data folder.
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("inspect")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A script's background job ignores SIGINT, and so would every process that a test starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


_CHOOSERS = ("evals.runner.judging.choose_judge", "evals.runner.scorers.judged.choose_judge")


@pytest.fixture(scope="session", autouse=True)
def _quick_judge():
    """The tests' agents and models copy their pages, so `auto` need load no model for them."""

    def choose(config, writers):
        return choose_judge(config, [[ModelConfig()]])

    with pytest.MonkeyPatch.context() as patch:
        for chooser in _CHOOSERS:
            patch.setattr(chooser, choose)
        patch.setattr("evals.curation.check.has_extra", lambda: False)
        yield


@pytest.fixture
def real_auto(monkeypatch):
    """`--judge auto` as users have it."""
    for chooser in _CHOOSERS:
        monkeypatch.setattr(chooser, choose_judge)
    monkeypatch.setattr("evals.curation.check.has_extra", has_extra)


@pytest.fixture(scope="session")
def nli(_own_cache):
    if not has_extra():
        pytest.skip('needs the extra "local": ./run --local pytest')
    return load_judge("nli")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cli():
    return research


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    world.write_corpus(folder)
    write_jsonl(folder / "questions.jsonl", QUESTIONS)
    return folder


@pytest.fixture
def server():
    with OpenAIServer(serve) as running:
        yield running


@pytest.fixture
def served(server):
    """The settings, as `key=value`, that send every role to the server."""
    settings = server.model(max_retries=0)
    return [f"model.{key}={value}" for key, value in settings.items()]


@pytest.fixture
def paid(served):
    return [part for setting in served for part in ("--set", setting)]
