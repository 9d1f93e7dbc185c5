import json
import sys
from dataclasses import dataclass

import pytest

from evals.cli import main
from research_system.files import write_jsonl
from tests.support import world
from tests.support.openai_server import OpenAIServer
from tests.support.policy import serve

FEES = {"Alder": "2.9%", "Birch": "1.4%", "Cedar": "3.5%"}


def fee(subject, value=None):
    value = value or FEES[subject]
    return {"text": f"The fee of {subject} is {value}.", "subject": subject, "values": [value]}


QUESTIONS = [
    {
        "id": "broad",
        "question": world.PARTLY_ANSWERABLE,
        "kind": "broad",
        "facts": [fee(subject) for subject in FEES],
        "unanswerable": ["the mascot of Alder"],
    },
    # One of its facts is on no page, so the right recall is one half.
    {
        "id": "007",
        "question": world.NARROW,
        "kind": "narrow",
        "facts": [fee("Alder"), fee("Zelkova", "9.9%")],
    },
    {"id": "=1+1", "question": world.FAN_OUT, "kind": "broad", "facts": [fee("Birch")]},
]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Inspect keeps traces in the user's data folder.
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))


@pytest.fixture
def cli(capsys, monkeypatch):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["research", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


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
