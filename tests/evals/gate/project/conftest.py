"""Projects that `research init` made, each with a baseline and all its files in Git."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from tests.evals.gate.project.files import AGENT, accept, commit
from tests.support.cli import research


def _made(folder, *arm):
    with chdir(folder):
        assert research("init").code == 0
        Path("agent.py").write_text(AGENT)
        commit()
        accept(*arm)
    return folder


@pytest.fixture(scope="session")
def _of_the_pipeline(tmp_path_factory):
    return _made(tmp_path_factory.mktemp("pipeline"))


@pytest.fixture(scope="session")
def _of_an_agent(tmp_path_factory):
    return _made(tmp_path_factory.mktemp("agent"), "--arm", "agent.py:answer")


@pytest.fixture
def project(_of_the_pipeline, tmp_path):
    return shutil.copytree(_of_the_pipeline, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def agent_project(_of_an_agent, tmp_path):
    return shutil.copytree(_of_an_agent, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="module", autouse=True)
def _synthetic_card():
    """These runs have the judge's real card."""
