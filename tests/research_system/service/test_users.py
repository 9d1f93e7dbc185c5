"""A server with API keys, limits and an experiment, on a scripted model."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from evals.online import analyze, assign
from evals.suites import load_suite
from research_system.service.access import fingerprint
from tests.support import policy, world
from tests.support.openai_server import error
from tests.support.service import (
    Provider,
    Server,
    brief_of,
    broad,
    eventually,
    grove,
    narrow,
    step_of,
)
from tests.support.web_server import Reply, WebServer

KEYS = {
    "ana": "",
    "bob": "",
    "shop": "front_end = true",
    "watcher": "monitor = true",
    "narrow": 'sources = ["alder.example", "birch.example"]',
    "small": "limits = {open_tasks = 2, body_bytes = 200}",
    "thrifty": "limits.daily_usd = 0.25",
}
WEIGHTS = {"control": 3, "treatment": 1}
SERVICE = """
[server]
running = 4
queued = 12

[experiment]
name = "fewer-teams"
arms.control.weight = 3
arms.treatment.settings.triage.min_subquestions = 9
""" + "".join(
    f'[[keys]]\nuser = "{user}"\nsha256 = "{fingerprint(f"key-{user}")}"\n{more}\n'
    for user, more in KEYS.items()
)
TAGS = ("xcancel", "xqueue", "xfull", "xonce", "xfollow", "xrefused")


def refusing_one(body):
    return error(401, "bad key") if "xrefused" in brief_of(body) else policy.serve(body)


@pytest.fixture(scope="module")
def provider():
    with Provider(refusing_one) as provider:
        yield provider


@pytest.fixture(scope="module")
def collector():
    with WebServer() as collector:
        collector.routes["/v1/traces"] = Reply()
        yield collector


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider, collector):
    folder = tmp_path_factory.mktemp("keyed")
    corpus = world.write_corpus(folder, [*world.PAGES, *(p for tag in TAGS for p in grove(tag))])
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
    with Server(folder, "--corpus", corpus, *provider.flags(), service=SERVICE, env=env) as server:
        yield server


@pytest.fixture
def user(server, provider):
    yield lambda name, of=None: server.client(f"key-{name}", of)
    provider.go_on()
    provider.held.clear()
    eventually(lambda: not server.sql("SELECT 1 FROM tasks WHERE ended_at IS NULL"))


def finished(client, question, **fields):
    task_id = client.start(question, **fields)
    return task_id, client.report(task_id)


def refused(client, question, **fields):
    response = client.post(json={"question": question, **fields})
    assert response.status_code >= 400
    return response


def test_one_user_cannot_reach_anothers_task(server, user):
    owners = [user("ana"), user("shop", "ana"), user("shop", "bob")]
    paths = server.client().get("/openapi.json").json()["paths"]
    routes = [(m, p) for p, methods in paths.items() for m in methods if "{task_id}" in p]
    assert len(routes) == 10
    for owner in owners:
        task_id, report = finished(owner, world.NARROW)
        finding = report["claims"][0]["finding_ids"][0]
        strangers = [*(o for o in owners if o is not owner), user("bob"), user("shop")]
        for method, path in routes:
            real, unreal = (
                path.format(task_id=name, finding_id=finding) for name in (task_id, "0" * 32)
            )
            body, own = ({}, 409) if path.endswith("/reply") else ({"rating": 4}, 200)
            for stranger in [*strangers, user("watcher")]:
                said = [stranger.send(method, p, json=body) for p in (real, unreal)]
                assert [r.status_code for r in said] == [404, 404]
                assert said[0].text == said[1].text
            assert owner.send(method, real, json=body).status_code == own
        for field in ("follows", "updates"):
            assert refused(user("bob"), world.NARROW, **{field: task_id}).status_code == 404


def test_every_route_but_health_and_the_schema_needs_a_key(server, user):
    for client in (server.client(), server.client("wrong"), server.client(fingerprint("key-ana"))):
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method in methods:
                status = client.send(method, path).status_code
                assert status == (200 if path == "/health" else 401)
    assert user("ana", "bob").get("0" * 32).status_code == 403
    assert user("ana").get("/metrics").status_code == 403


def test_a_key_searches_only_its_sources(user):
    client = user("narrow")
    task_id, report = finished(client, world.BROAD)
    assert report["citations"] == ["https://alder.example/", "https://birch.example/"]
    assert "cedar.example" not in client.get(f"{task_id}/trace").text
    _, report = finished(client, world.BROAD, sources=["birch.example"])
    assert report["citations"] == ["https://birch.example/"]
    hidden, absent = (refused(client, "Why?", sources=[f"{n}.example"]) for n in ("cedar", "oak"))
    assert hidden.status_code == 403
    assert hidden.text == absent.text.replace("oak", "cedar")
    assert "dogwood" not in hidden.text


def test_cancel_stops_the_spending(user, provider):
    provider.hold = lambda body: step_of(body) == "agent"
    task_id = user("ana").start(broad("xcancel"), mode="multi")
    eventually(lambda: len(provider.held) == 3)
    assert user("ana").get(f"{task_id}/report").status_code == 409
    assert user("bob").post(f"{task_id}/cancel").status_code == 404
    assert not user("ana").get(task_id).json()["cancel_requested"]
    assert user("ana").post(f"{task_id}/cancel").status_code == 200
    # Released at once, so the workers are ready for their next calls before anyone interrupts.
    provider.go_on()
    report = user("ana").report(task_id)
    assert len(provider.calls("xcancel")) == 5
    assert (report["status"], report["claims"]) == ("cancelled", [])
    assert provider.usd("xcancel") <= report["cost_usd"] + 1e-9


def test_cancel_breaks_off_a_call_that_hangs_and_a_queued_task_never_starts(server, user, provider):
    provider.hold = lambda body: True
    running = [user("ana").start(world.NARROW) for _ in range(4)]
    eventually(lambda: len(provider.held) == 4)
    queued = user("ana").start(narrow("xqueue"))
    assert user("ana").post(f"{queued}/cancel").json()["status"] == "cancelled"
    # Left in the queue, it would hold up those behind it.
    assert server.sql("SELECT count(*) FROM workflow_status WHERE status = 'ENQUEUED'") == [(0,)]
    user("ana").post(f"{running[0]}/cancel")
    assert user("ana").report(running[0])["status"] == "cancelled"
    provider.go_on()
    finished(user("ana"), world.NARROW)
    assert (user("ana").report(queued)["cost_usd"], provider.calls("xqueue")) == (0, [])
    assert user("ana").spans(queued)[0]["children"] == []


def test_a_full_queue_and_a_busy_user_are_told_when_to_come_back(user, provider):
    provider.hold = lambda body: True
    for _ in range(2):
        user("small").start(narrow("xfull"))
        user("ana").start(narrow("xfull"))
    busy = refused(user("small"), narrow("xfull"))
    eventually(lambda: len(provider.held) == 4)
    queued = [user("shop", f"u{n}").start(narrow("xfull")) for n in range(12)]
    full = refused(user("bob"), narrow("xfull"))
    for response, says in ((busy, "2 tasks"), (full, "queue is full")):
        assert (response.status_code, response.headers["Retry-After"]) == (429, "10")
        assert says in response.text
    for n, task_id in enumerate(queued):
        user("shop", f"u{n}").post(f"{task_id}/cancel")
    user("bob").start(narrow("xfull"))


def test_the_daily_limit_counts_open_tasks_at_their_caps(user, provider):
    provider.hold = lambda body: True
    client, body = user("thrifty"), {"question": world.NARROW, "max_usd": 0.1}
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda _: client.post(json=body), range(5)))
    assert sorted(r.status_code for r in answers) == [202, 202, 429, 429, 429]
    provider.go_on()
    spent = sum(client.report(r.json()["task_id"])["cost_usd"] for r in answers if r.is_success)
    assert refused(client, world.NARROW, max_usd=0.25 - spent / 2).status_code == 429
    client.start(world.NARROW, max_usd=0.25 - spent)


def test_a_long_body_is_refused_with_or_without_its_length(user):
    body = json.dumps({"question": "x" * 200}).encode()
    for content in (body, iter([body[:150], body[150:]])):
        assert user("small").post(content=content).status_code == 413


def test_an_idempotency_key_makes_one_task_for_each_user(user, provider):
    def post(name, question=narrow("xonce")):  # noqa: B008
        return user(name).post(json={"question": question}, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        (task_id,) = {response.json()["task_id"] for response in pool.map(post, ["ana"] * 6)}
    user("ana").report(task_id)
    assert post("ana").json()["task_id"] == task_id
    assert [step_of(body) for body in provider.calls("xonce")].count("triage") == 1
    assert post("ana", world.NARROW).status_code == 422
    assert post("bob").json()["task_id"] != task_id


def test_a_follow_up_cites_earlier_evidence_without_looking_for_it(user, provider):
    client = user("ana")
    first, _ = finished(client, narrow("xfollow"))
    before = len(provider.calls("xfollow"))
    second, report = finished(client, "Give the fee of Birchxfollow.", follows=first)
    assert [(c["text"], c["finding_ids"], c["verified"]) for c in report["claims"]] == [
        ("The fee of Birchxfollow is 1.4%.", ["a-1"], True),
        ("The fee of Alderxfollow is 2.9%.", ["e-1"], True),
    ]
    agent = next(b for b in provider.calls("xfollow")[before:] if step_of(b) == "agent")
    assert json.loads(brief_of(agent))["earlier_question"] == narrow("xfollow")
    assert "2.9%" in brief_of(agent)
    read = [s["details"]["url"] for s in client.spans(second) if s["name"] == "read"]
    assert read == ["https://birchxfollow.example/"]
    # Its own sources limit what it reuses.
    _, limited = finished(client, world.NARROW, follows=second, sources=["alder.example"])
    assert limited["citations"] == ["https://alder.example/"]


def test_a_provider_that_refuses_the_key_ends_the_task_as_failed(server, user):
    task_id, report = finished(user("ana"), narrow("xrefused"))
    assert (report["status"], report["claims"]) == ("failed", [])
    assert f"Task {task_id} failed" in server.log


def test_ab_reads_the_arms_ratings_and_clicks(server, user, cli):
    rated = {arm: [] for arm in WEIGHTS}
    for n in range(14):
        client, arm = user("shop", f"reader{n}"), assign(f"shop/reader{n}", "fewer-teams", WEIGHTS)
        task_id, report = finished(client, world.BROAD)
        assert client.get(task_id).json()["variant"] == arm
        assert report["mode"] == {"control": "multi", "treatment": "single"}[arm]
        for said in ({"rating": 3}, {"rating": n % 5 + 1}, *[{"citation": 3}] * (n % 3)):
            assert client.post(f"{task_id}/feedback", json=said).status_code == 200
        assert client.post(f"{task_id}/feedback", json={"citation": 4}).status_code == 422
        rated[arm].append(n % 5 + 1)
    # Other tests' tasks are in the experiment too.
    server.sql("UPDATE tasks SET experiment = NULL WHERE user_id NOT LIKE 'shop/reader%'")
    rows = [
        {"user_id": n, "variant": assign(f"shop/reader{n}", "fewer-teams", WEIGHTS)}
        | {"rating": n % 5 + 1, "citations": 3, "citation_clicks": min(n % 3, 1)}
        for n in range(14)
    ]
    expected = analyze(rows, unit="user_id", arms=WEIGHTS).to_dict()
    assert min(map(len, rated.values())) >= 2
    for address in (server.database, f"sqlite:///{server.database}"):
        result = cli("ab", address, "--json").json
        assert result["srm_p_value"] == expected["srm_p_value"]
        for metric in ("rating", "citation_click_rate"):
            for figure in ("estimate", "low", "high"):
                wanted = expected["metrics"][metric][figure]
                assert result["metrics"][metric][figure] == pytest.approx(wanted)
        assert result["metrics"]["multi_share"]["estimate"] == -1
        assert result["metrics"]["workers_per_task"]["estimate"] == -3
    server.sql("UPDATE tasks SET status = 'cancelled' WHERE variant = 'treatment'")
    result = cli("ab", server.database, "--json").json
    assert result["metrics"]["cancel_rate"]["estimate"] == 1
    assert "cancel_rate" in result["guardrails"]
    assert "holds fewer-teams" in cli("ab", server.database, "--experiment=other").err


def test_a_task_becomes_a_draft_that_is_not_graded_as_it_stands(server, user, cli, tmp_path):
    task_id, _ = finished(user("ana"), world.NARROW)
    export = ("export", task_id, "--database", server.database)
    assert cli(*export).json["draft_facts"] == [
        {"text": "The fee of Alder is 2.9%.", "sources": ["https://alder.example/"]}
    ]
    assert cli(*export, "--out", tmp_path / "drafts").code == 0
    suite = load_suite(str(tmp_path / "drafts"))
    assert [(q.question, q.facts) for q in suite.questions] == [(world.NARROW, ())]
    assert list(suite.corpus.pages.values()) == world.PAGES[:1]
    assert "not empty" in cli(*export, "--out", tmp_path / "drafts").err


def test_spans_reach_opentelemetry_without_the_question(user, collector):
    task_id, report = finished(user("ana"), world.BROAD)
    stored = user("ana").spans(task_id)

    def exported():
        batches = (ExportTraceServiceRequest.FromString(r.body) for r in list(collector.requests))
        spans = (s for b in batches for r in b.resource_spans for s in r.scope_spans[0].spans)
        own = [span for span in spans if task_id in str(span)]
        return own if len(own) == len(stored) else None

    spans = eventually(exported)
    assert len({span.trace_id for span in spans}) == 1
    assert {s.parent_span_id for s in spans} - {s.span_id for s in spans} == {b""}
    usd = (a.value.double_value for s in spans for a in s.attributes if a.key == "research.usd")
    assert sum(usd) == pytest.approx(report["cost_usd"])
    assert "alder" not in str(spans).lower()


def test_metrics_count_what_happened(server, user):
    finished(user("ana"), world.NARROW)

    def total(name):
        lines = user("watcher").get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    ((tasks, usd),) = server.sql("SELECT count(*), sum(usd) FROM tasks")
    eventually(lambda: total("research_tasks_ended_total") == tasks)
    assert total("research_usd_total") == pytest.approx(usd)
    assert total("research_agent_loops") == total("research_tasks_open") == 0
