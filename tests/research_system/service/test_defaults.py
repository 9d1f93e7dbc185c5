"""What keeps a server safe without being asked for."""

import base64
import socket
import stat
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from research_system.files import write_jsonl
from research_system.service.access import fingerprint
from research_system.service.settings import ServiceSettings
from research_system.service.store.database import Database
from tests.support.service import PATIENCE, Provider, Server, eventually, grove, narrow, step_of

KEYS = {
    "wide": ("ana", ""),
    "open": ("ana", 'sources = ["open"]'),
    "both": ("ana", 'sources = ["open", "secret"]'),
    "shop": ("shop", "front_end = true\nlimits.all_open_tasks = 2\nlimits.all_daily_usd = 2.5"),
    "Shop": ("Shop", "front_end = true\nlimits.all_open_tasks = 2"),
    "bo": ("bo", "limits.upload_bytes = 300_000"),
}
SERVICE = "[server]\nrequest_seconds = 1\n" + "".join(
    f'[[keys]]\nuser = "{user}"\nsha256 = "{fingerprint(key)}"\n{more}\n'
    for key, (user, more) in KEYS.items()
)


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("defaults")
    pages = [
        p.model_dump() | {"collection": name} for name in ("open", "secret") for p in grove(name)
    ]
    write_jsonl(corpus := folder / "corpus.jsonl", pages)
    with Server(folder, "--corpus", corpus, *provider.flags(), service=SERVICE) as server:
        yield server
        assert "Traceback" not in server.log


def test_a_key_cannot_read_what_a_wider_key_of_its_user_made(server):
    wide, limited, both = map(server.client, ("wide", "open", "both"))
    secret = wide.start(narrow("secret"))
    assert "2.9%" in wide.report(secret)["markdown"]
    hidden = [
        secret,
        both.start(narrow("open")),
        wide.start(narrow("secret"), updates=secret, sources=["open"]),
        wide.start(narrow("open"), follows=secret, sources=["open"]),
        upload(wide, ("mine.md", b"Private."), sources=["open"]).json()["task_id"],
    ]
    seen = [limited.start(narrow("open"))]
    for task_id in (*hidden, *seen):
        wide.report(task_id)
    for task_id in hidden:
        for route in ("", "events", "report", "evidence", "evidence/a-1", "trace", "view"):
            assert limited.get(f"{task_id}/{route}").status_code == 404
        assert limited.post(f"{task_id}/feedback", json={"rating": 1}).status_code == 404
        assert limited.post(json={"question": "And?", "follows": task_id}).status_code == 404
    assert [task["task_id"] for task in limited.get("").json()["tasks"]] == seen[::-1]
    assert both.get(f"{seen[0]}/report").status_code == 200
    offered = limited.get("/v1/options").json()["sources"]
    assert "open" in offered and "secret" not in str(offered)

    first = wide.get("", params={"limit": 4}).json()
    rest = wide.get("", params={"after": first["tasks"][-1]["task_id"]}).json()
    assert [task["task_id"] for task in first["tasks"] + rest["tasks"]] == [*hidden, *seen][::-1]
    assert (first["more"], rest["more"]) == (True, False)
    assert wide.get("", params={"q": "%"}).json()["tasks"] == []


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /health HTTP/1.1\r\nHos",
        b"GET /health HTTP/1.1\r\nHost: x\r\n\r\nGET /hea",
        b"GET /health HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nhalf",
        b"POST /v1/research HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nhalf",
        b"POST /v1/research HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer bo\r\n"
        b"Content-Length: 9\r\n\r\nhalf",
    ],
    ids=["nothing", "half a header", "half a second one", "public", "no key", "half a body"],
)
def test_a_connection_that_stalls_is_closed(server, sent):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), PATIENCE) as connection:
        connection.sendall(sent)
        said = connection.makefile("rb").read()
    assert (b" 408 " in said) == (b"Bearer" in sent)


def test_a_stream_of_events_outlasts_that_limit(server, provider):
    client, address = server.client("bo"), urlsplit(server.url)
    provider.hold = lambda body: step_of(body) == "agent"
    events = client.events(client.start(narrow("open")))
    next(events)
    # Opened after the stream, so when this is closed the stream's time is up too.
    with socket.create_connection((address.hostname, address.port), PATIENCE) as idle:
        assert idle.recv(1) == b""
    provider.go_on()
    assert [name for _, name, _ in events][-1] == "done"


def test_a_front_ends_users_have_limits_in_common(server, provider):
    limits = ServiceSettings().limits
    assert limits.all_daily_usd < 1_000 and limits.all_open_tasks < ServiceSettings().server.queued
    ask = {"question": narrow("open")}
    provider.hold = lambda body: True
    started = [(own, own.start(**ask)) for own in (server.client("shop", u) for u in ("a", None))]
    refused = server.client("shop", "c").post(json=ask)
    assert refused.status_code == 429 and "together may have 2 tasks" in refused.text
    started.append((other := server.client("Shop", "c"), other.start(**ask)))
    provider.go_on()
    for client, task_id in started:
        client.report(task_id)
    refused = server.client("shop", "d").post(json=ask | {"max_usd": 2.5})
    assert refused.status_code == 429 and "this key's 2.5 USD a day" in refused.text


def upload(client, *files, **ask):
    sent = [{"name": name, "content": base64.b64encode(data).decode()} for name, data in files]
    return client.post("with-files", json={"question": narrow("mine"), "files": sent} | ask)


def test_a_file_is_its_tasks_alone_and_goes_with_the_last_that_holds_it(server):
    client = server.client("bo")
    text = b"# Aldermine\n\nThe fee of Aldermine is 7.7%.\n\n" + b"More. " * 40_000
    first = upload(client, ("C:\\notes\\fees.md", text), sources=["open"]).json()["task_id"]
    assert client.report(first)["citations"] == ["fees.md"]
    assert client.get(first).json()["files"] == [{"name": "fees.md", "missing": ""}]
    assert "7.7%" not in client.report(client.start(narrow("mine")))["markdown"]
    second = client.start(narrow("mine"), updates=first)
    assert "7.7%" in client.report(second)["markdown"]
    for task_id, left in ((first, 1), (second, 0)):
        server.sql("DELETE FROM tasks WHERE task_id = :id", id=task_id)
        assert server.sql("SELECT count(*) FROM pages WHERE page LIKE '%fees.md%'") == [(left,)]


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ([("a.docx", b"PK")], 422, "a.docx: it is damaged"),
        ([("a.exe", b"MZ")], 422, ".exe files are not read"),
        ([("a/n.md", b"x"), ("b/n.md", b"y")], 422, "two files have this name"),
        ([("a.md", b"x" * 300_001)], 413, "up to 300,000 bytes"),
        ([("a.md", b"x" * 500_000)], 413, "The body may have"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(server, files, status, cause):
    got = upload(server.client("bo"), *files)
    assert got.status_code == status and cause in got.text


def test_a_request_past_a_limit_is_refused_before_its_files_are_read(server):
    got = upload(server.client("shop", "e"), ("a.docx", b"PK"), max_usd=3)
    assert got.status_code == 422 and "USD a day" in got.text


def test_a_task_that_waits_for_its_user_takes_no_place_and_says_why_it_ended(tmp_path, database):
    service = "[server]\nrunning = 1\nreply_seconds = 600\n[limits]\ndaily_usd = 0.75"
    ask = {"question": "Who founded Émile Bank?", "max_usd": 0.25}
    with Server(tmp_path, service=service, database=database) as server:
        client = server.client()
        assert client.get("/v1/options").json()["max_usd"] == {
            "low": 0.5,
            "medium": 0.75,
            "high": 0.75,
        }
        waiting = client.start(**ask, review_plan=True)
        eventually(lambda: client.get(waiting).json()["waiting"])
        assert client.report(client.start(**ask))["status"] != "cancelled"
        listed = client.get("", params={"q": "émile"}).json()["tasks"]
        assert [task["is_waiting"] for task in listed] == [False, True]
    with Server(tmp_path, service=service.replace("600", "0.1"), database=database) as server:
        assert "plan was not reviewed in time" in server.client().report(waiting)["markdown"]


def test_only_its_owner_can_read_the_database(server, tmp_path):
    server.client("bo").get("")
    folder = server._log.parent
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.glob("research.db*")} == {0o600}
    Database(str(earlier := tmp_path / "earlier.db"), create=True).close()
    earlier.chmod(0o644)
    with closing(Database(str(earlier), create=True)):
        assert stat.S_IMODE(earlier.stat().st_mode) == 0o600
