"""A server as a new user starts it: no keys, the embedded model, the generated corpus."""

import json
import signal
from itertools import islice

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import booleans, data
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from research_system.files import DATASETS
from tests.support.service import Server

with (DATASETS / "release" / "questions.jsonl").open() as rows:
    ROWS = list(map(json.loads, islice(rows, 20)))
BROAD, NARROW = ([row["question"] for row in ROWS if row["kind"] == k] for k in ("broad", "narrow"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("plain"), "--set=seed=7") as server:
        yield server
        assert "Traceback" not in server.log
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0


@pytest.fixture(scope="module")
def client(server):
    return server.client()


@pytest.fixture(scope="module")
def task_id(client):
    client.report(task_id := client.start(BROAD[0]))
    return task_id


@pytest.mark.parametrize(
    ("question", "mode"),
    [
        *((question, "auto") for question in (*BROAD[:2], NARROW[0])),
        *((NARROW[0], mode) for mode in ("multi", "workflow")),
        (BROAD[0], "single"),
    ],
    ids=range(6),
)
def test_the_report_is_the_one_that_ask_gives(client, cli, question, mode):
    served = client.report(client.start(question, mode=mode))
    asked = cli("ask", question, "--mode", mode, "--set=seed=7", "--json").json
    same = ("status", "mode", "markdown", "claims", "unanswered", "cost_usd")
    assert {key: served[key] for key in same} == {key: asked[key] for key in same}
    assert [f["quote"] for f in served["findings"]] == [f["quote"] for f in asked["findings"]]
    assert served["claims"]


def test_events_tell_the_whole_task_and_resume_where_they_stopped(client, task_id):
    events, report = list(client.events(task_id)), client.report(task_id)
    assert list(dict.fromkeys(name for _, name, _ in events)) == [
        *("triage.done", "plan.created", "worker.started", "worker.finished"),
        *("report.delta", "done"),
    ]
    assert "".join(data.get("text", "") for _, _, data in events) == report["markdown"]
    assert events[-1][2] == {key: report[key] for key in events[-1][2]}
    assert list(client.events(task_id, after=4)) == events[4:]
    ended = client.get(f"{task_id}/events", headers={"Last-Event-ID": str(len(events))})
    assert ended.status_code == 204


def test_a_claim_can_be_walked_to_its_stored_page(server, client, task_id):
    report, spans = client.report(task_id), client.spans(task_id)
    findings = {finding["finding_id"]: finding for finding in report["findings"]}
    pages = dict(
        server.sql(
            "SELECT finding_id, page FROM findings JOIN pages USING (page_id)"
            " WHERE task_id = :task",
            task=task_id,
        )
    )
    for name in (name for claim in report["claims"] for name in claim["finding_ids"]):
        finding = findings[name]
        assert any(span["name"] == finding["agent_id"] for span in spans)
        assert any(span["details"].get("page_hash") == finding["page_hash"] for span in spans)
        assert finding["quote"] in json.loads(pages[name])["text"]
    references = report["markdown"].partition("## References\n\n")[2].splitlines()
    assert [line.rpartition("<")[2][:-1] for line in references] == report["citations"]


def test_effort_scales_the_limits(client):
    tasks = {effort: client.start(BROAD[2], effort=effort) for effort in ("low", "high")}
    reports = {effort: client.report(task_id) for effort, task_id in tasks.items()}
    assert [client.get(task_id).json()["max_usd"] for task_id in tasks.values()] == [0.5, 2]
    agents = {e: sum(s["kind"] == "agent" for s in client.spans(t)) for e, t in tasks.items()}
    assert agents["low"] == 8 < agents["high"]
    assert reports["low"]["cost_usd"] < reports["high"]["cost_usd"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (b'{"question": "  "}', "question"),
        (b'{"question": "a\\u0000"}', "question"),
        (b'{"question": "\\ud800"}', "question"),
        (b'{"question": "Why?", "max_usd": NaN}', "max_usd"),
        (b'{"question": "Why?", "max_usd": true}', "max_usd"),
        (b'{"question": "Why?", "max_usd": 6}', "up to 5"),
        (b'{"question": "Why?", "maxUsd": 1}', "maxUsd"),
        (b'{"question": "Why?", "sources": ["nowhere"]}', "nowhere"),
        (b'{"question": "Why?"', "JSON"),
    ],
)
def test_a_bad_request_is_told_why(client, body, says):
    response = client.post(content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert says in response.json()["detail"]


def test_a_web_page_cannot_make_a_browser_start_a_task(client):
    body = json.dumps({"question": "Why?"})
    for headers in ({"Content-Type": "text/plain"}, {}):
        assert client.post(content=body, headers=headers).status_code == 422
    rebound = {"Host": "site.example", "Content-Type": "application/json"}
    assert client.post(content=body, headers=rebound).status_code == 403


def test_a_second_server_is_kept_off_a_sqlite_file(server, tmp_path):
    assert server.url
    with Server(tmp_path, database=server.database) as second:
        assert second.process.wait(60) == 2
        assert "in use by another server" in second.log


def test_schemathesis_finds_no_500_and_no_undeclared_answer(server, task_id):
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    seen = set()

    @settings(
        max_examples=20,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(data())
    def probe(operation, mode, drawn):
        case = drawn.draw(operation.as_strategy(generation_mode=mode))
        if case.path_parameters and drawn.draw(booleans()):
            case.path_parameters["task_id"] = task_id
            case.headers.pop("x-user", None)
        checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
        seen.add(case.call_and_validate(checks=checks).status_code)

    for operation in (result.ok() for result in schema.get_all_operations()):
        probe(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.method == "post":
            probe(operation, schemathesis.GenerationMode.NEGATIVE)
    assert {200, 202, 404, 422} <= seen
