"""What is refused before a server listens, and what a task may use."""

import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from evals.gate.serving import require_accepted
from evals.online import assign
from research_system import Config, InputError
from research_system.service.access import fingerprint
from research_system.service.refusal import Refusal
from research_system.service.release import Release
from research_system.service.settings import ServiceSettings, load_service
from research_system.service.store.database import Database
from research_system.service.task_service import TaskService
from tests.support import world
from tests.support.paths import ROOT

BASELINE = ROOT / "reports" / "baseline"
KEY = f'[[keys]]\nuser = "ana"\nsha256 = "{"a" * 64}"\n'


@pytest.fixture
def serve(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: pytest.fail("the server started"))
    corpus = world.write_corpus(tmp_path)

    def refusal(*flags, service=""):
        Path("service.toml").write_text(service)
        outcome = cli("serve", "--port=0", "--corpus", corpus, "--service=service.toml", *flags)
        assert outcome.code == 2
        return outcome.err

    return refusal


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_any_address_but_loopback_needs_keys(serve, host):
    assert "research key" in serve("--host", host)
    assert not Path("research.db").exists()


def test_a_port_in_use_is_named(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in serve(f"--port={port}")


@pytest.mark.parametrize(
    ("service", "says"),
    [
        (KEY + "source = ['a']", "keys.0.source is not a known key"),
        (KEY + "sources = []", "sources are empty"),
        (KEY + "sources = ['oak.example']", "where no page is"),
        (KEY + KEY, "same sha256"),
        (KEY.replace("a" * 64, "rs_secret"), "sha256 is not one"),
        (KEY.replace("sha256", "key").replace("a" * 64, "rs_secret"), "sha256 is missing"),
        (KEY.replace("[[keys]]", "[keys]").replace("a" * 64, "rs_secret"), "[[keys]]"),
        (KEY.replace("ana", "shop/ana"), "keys.0.user"),
        ("format_version = 2", "upgrade"),
        ("[experiment]\nname = 'x'\narms.control = {}", "two or more arms"),
        ("[experiment]\nname = 'x'\narms.a = {}\narms.b.settings.sede = 1", "did you mean seed"),
    ],
)
def test_a_bad_service_file_is_explained(serve, service, says):
    said = serve(service=service)
    assert says in said
    assert "rs_secret" not in said


def test_a_new_key_is_in_the_file_only_as_its_hash(cli, tmp_path):
    made = cli("key", "ana@shop.example")
    (file := tmp_path / "service.toml").write_text(made.out)
    key = made.err.split()[-1]
    assert [k.sha256 for k in load_service(file).keys] == [fingerprint(key)]
    assert key not in made.out


def test_only_what_the_gate_accepted_is_served(serve, tmp_path):
    accepted = Config(budget={"max_usd": 0.15}, report={"max_tokens": 3000}, corpus=tmp_path)
    require_accepted(accepted, [BASELINE], None)
    (tmp_path / "verify.md").write_text("Say yes.")
    with pytest.raises(InputError, match=r"the prompt verify\.md"):
        require_accepted(accepted.model_copy(update={"prompts": tmp_path}), [BASELINE], None)
    arms = "[experiment]\nname = 'x'\narms.a = {}\narms.b.settings.triage.min_subquestions = 4"
    flags = ("--max-usd=0.15", "--set=report.max_tokens=3000")
    said = serve("--baseline", BASELINE, *flags, service=arms)
    assert "The arm b" in said
    assert "triage.min_subquestions (3 to 4)" in said


def test_an_experiment_keeps_its_weights(tmp_path):
    def begin(weight):
        experiment = {"name": "x", "arms": {"a": {}, "b": {"weight": weight}}}
        with closing(Database(str(tmp_path / "db"), create=True)) as database:
            TaskService(database, None, ServiceSettings(experiment=experiment), {}, assign)

    begin(1)
    begin(1.0)
    with pytest.raises(InputError, match="new name"):
        begin(2)


@pytest.mark.parametrize(
    ("served", "allowed", "asked", "expected"),
    [
        ([], [], [], ()),
        ([], ["a.example"], [], ("a.example",)),
        ([], ["a.example"], ["docs.a.example/fees"], ("docs.a.example/fees",)),
        (["a.example", "b.example"], ["docs.a.example", "c.example"], [], ("docs.a.example",)),
        ([], ["a.example/public"], ["a.example"], None),
        ([], ["a.example/public"], ["a.example/public/../staff"], None),
        ([], ["a.example"], ["nota.example"], None),
        ([], ["a.example"], [".example"], None),
        ([], ["a.example:8080"], ["a.example"], None),
        ([], ["http://wiki"], [".wiki"], None),
        (["a.example"], [], ["b.example"], None),
        (["a.example"], ["b.example"], [], None),
    ],
)
def test_on_the_web_a_task_keeps_to_server_key_and_request(served, allowed, asked, expected):
    web = {"search": "searxng", "api_base": {"searxng": "http://127.0.0.1:9"}}
    release = Release(Config(web=web, sources=served))
    if expected is None:
        with pytest.raises(Refusal):
            release.for_task("medium", 1, asked, allowed)
    else:
        assert release.for_task("medium", 1, asked, allowed)[0].sources == expected


def test_the_library_loads_no_database_or_server():
    code = "import sys, research_system; print(*{'sqlalchemy', 'dbos', 'fastapi'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
