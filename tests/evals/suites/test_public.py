"""Downloads, against a publisher on loopback, and `research data`."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evals.suites import load_suite, public
from research_system.errors import InputError
from tests.support.cli import research

FILE, CONTENT = "wice/dev.jsonl", b'{"claim": "made up"}\n'


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body) + self.server.missing))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Publisher)
    server.asked, server.status, server.body, server.missing = [], 200, CONTENT, 0
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    pins = {file: pin for file, pin in public._pins().items() if not file.startswith("wice/")}
    pins[FILE] = public._Pin(FILE, "o/r", "c0ffee", "in/dev", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(public, "_pins", lambda: pins)
    monkeypatch.setattr(public, "_PUBLISHER", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(public.pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("RESEARCH_DATA_DIR", raising=False)
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


def data(*arguments):
    result = research("data", *arguments, "--json")
    return result.code, json.loads(result.out)


def test_a_file_is_fetched_from_its_pinned_commit_once_and_again_if_damaged(publisher):
    path = public.public_file(FILE)
    assert public.public_file(FILE).read_bytes() == CONTENT
    assert publisher.asked == ["/o/r/c0ffee/in/dev"]
    path.write_text("damaged")
    assert public.public_file(FILE).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"body": b"<html>Sign in</html>"}, "wrong checksum"),
        ({"missing": 10}, "connection failed"),
    ],
)
def test_a_failed_download_names_the_way_round_it_and_leaves_no_file(
    publisher, tmp_path, fault, cause
):
    vars(publisher).update(fault)
    with pytest.raises(InputError, match=f"{cause}.*RESEARCH_DATA_DIR"):
        public.public_file(FILE)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_given_folder_is_verified_never_changed_and_never_topped_up(
    publisher, tmp_path, monkeypatch
):
    monkeypatch.setenv("RESEARCH_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match=r"no such file.*RESEARCH_DATA_DIR"):
        load_suite("musique")
    (tmp_path / "wice").mkdir()
    (tmp_path / FILE).write_text("edited")
    with pytest.raises(InputError, match="checksum"):
        public.public_file(FILE)
    assert (tmp_path / FILE).read_text() == "edited"
    (tmp_path / FILE).write_bytes(CONTENT)
    assert public.public_file(FILE) == tmp_path / FILE
    assert publisher.asked == []


def test_list_and_check_follow_a_download_and_fetch_nothing_themselves(publisher):
    def state():
        return {row["name"]: row["state"] for row in data("list")[1]["public_sets"]}["wice"]

    assert (state(), data("check")[0], data("check", "wice", "musique")[0]) == ("absent", 0, 1)
    assert publisher.asked == []
    assert data("download", "wice", "release")[1]["public_sets"] == ["wice"]
    assert (state(), data("check", "wice")[0]) == ("ready", 0)
    public.public_file(FILE).write_text("damaged")
    assert (state(), data("check")[0]) == ("incomplete", 1)


def test_a_misspelt_set_is_refused_before_any_download(publisher):
    refused = research("data", "download", "wice", "wise")
    assert refused.code == 2 and '"wise"' in refused.err
    assert publisher.asked == []


def test_generate_needs_no_folder_and_writes_a_sound_suite():
    _, written = data("generate", "--questions", "4", "--seed", "7")
    suite = load_suite(written["folder"])
    assert (len(suite.questions), len(suite.corpus.pages)) == (4, written["pages"])
    assert suite.corpus.generated and "Generated" in suite.note
    code, (checked,) = data("check", written["folder"])
    assert (code, checked["problems"]) == (0, [])


def test_check_finds_a_lost_source_and_a_value_that_its_source_lacks(tmp_path):
    facts = [
        {"text": "A is 5.", "values": ["5"], "sources": ["a"]},
        {"text": "B is 15.", "values": ["15"], "sources": ["a"]},
        {"text": "C is 1.", "sources": ["gone"]},
    ]
    row = {"id": "q1", "question": "What?", "kind": "broad", "facts": facts}
    (tmp_path / "questions.jsonl").write_text(json.dumps(row))
    (tmp_path / "corpus.jsonl").write_text('{"url": "a", "text": "B is 15."}')
    code, (checked,) = data("check", ".")
    assert code == 1
    lost, first, second = checked["problems"]
    assert lost == "question q1: the source gone is not in the corpus."
    assert 'no page supports "A is 5."' in first and 'no page supports "C is 1."' in second
    assert checked["notes"] == ['question q1: no source spells out "5".']
