import os
import signal
from pathlib import Path

import pytest

from evals.judges import load_judge
from evals.judges.choice import choose_judge
from evals.judges.nli.extra import has_extra
from research_system.config import ModelConfig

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
        yield


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A script's background job ignores SIGINT, and so would every process that a test starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


_CHOOSERS = ("evals.runs.judging.choose_judge", "evals.scorers.judged.choose_judge")


@pytest.fixture(scope="session", autouse=True)
def _quick_judge():
    """The tests' agents and models copy their pages, so `auto` need load no model for them."""

    def choose(config, writers):
        return choose_judge(config, [[ModelConfig()]])

    with pytest.MonkeyPatch.context() as patch:
        for chooser in _CHOOSERS:
            patch.setattr(chooser, choose)
        yield


@pytest.fixture
def real_auto(monkeypatch):
    """`--judge auto` as users have it."""
    for chooser in _CHOOSERS:
        monkeypatch.setattr(chooser, choose_judge)


@pytest.fixture(scope="session")
def nli(_own_cache):
    if not has_extra():
        pytest.skip('needs the extra "local": ./run --local pytest')
    return load_judge("nli")
