import asyncio
import json
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from research_system import research
from tests.support import policy, world
from tests.support.openai_server import completion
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

GREEDY_CAP = 0.06


def turn(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


def at(step):
    return lambda body: step_of(body) == step


# Each task's question, the call during which its server is killed, and the unit that this is in.
STAGES = {
    "xtriage": (broad("xtriage"), at("triage"), "triage"),
    "xplan": (broad("xplan"), at("plan"), "plan"),
    "xsingle": (narrow("xsingle"), lambda body: turn(body) == 2, "a"),
    "xworker": (broad("xworker"), lambda b: turn(b) == 2 and "Birch" in brief_of(b), "w2"),
    "xgaps": (broad("xgaps", "fee and mascot"), at("gaps"), "gap check"),
    "xretry": (
        broad("xretry", "fee and mascot"),
        lambda b: "retry_of" in brief_of(b) and "Cedar" in brief_of(b),
        "w6",
    ),
    "xwrite": (broad("xwrite"), at("synthesize"), "synthesis"),
    "xverify": (broad("xverify"), at("verify"), "verification"),
}
# The agents that end while the call is held.
FINISHED = {"xworker": 2, "xretry": 5}


def greedy_or_competent(body):
    """One agent searches for ever, and writes as much as it may."""
    if step_of(body) != "agent" or "xgreedy" not in brief_of(body):
        return policy.serve(body)
    return completion(
        calls=[("search", {"query": f"word{turn(body)}"})], usage=(500, body["max_tokens"])
    )


def where_it_dies(body):
    if "xgreedy" in brief_of(body):
        return turn(body) == 5
    return any(tag in brief_of(body) and now(body) for tag, (_, now, _) in STAGES.items())


@pytest.fixture
def corpus(tmp_path):
    tags = [*STAGES, "xqueued", "xgreedy", "xpaused", "xfault", "xearlier", "xlater"]
    return world.write_corpus(tmp_path, [page for tag in tags for page in grove(tag)])


@pytest.fixture
def provider():
    with Provider(greedy_or_competent) as provider:
        yield provider
        provider.go_on()


@pytest.fixture
def start(tmp_path, provider, corpus):
    with ExitStack() as servers:

        def start(database, *flags):
            capacity = f"[server]\nrunning = {len(STAGES) + 1}\ntakeover_seconds = 4"
            flags = ("--corpus", corpus, *provider.flags(), *flags)
            return servers.enter_context(
                Server(tmp_path, *flags, service=capacity, database=database)
            )

        yield start


def stall_at_every_stage(client, provider):
    provider.hold = where_it_dies
    tasks = {tag: client.start(question) for tag, (question, _, _) in STAGES.items()}
    tasks["xgreedy"] = client.start(narrow("xgreedy"), max_usd=GREEDY_CAP)
    eventually(lambda: len(provider.held) == len(tasks))
    for tag, count in FINISHED.items():
        ends = (event for event in client.events(tasks[tag]) if event[1] == "worker.finished")
        assert len([next(ends) for _ in range(count)]) == count
    tasks["xqueued"] = client.start(broad("xqueued"))
    assert client.get(tasks["xqueued"]).json()["status"] == "queued"
    return tasks


def check_every_task(server, provider, corpus, tasks):
    client = server.client()
    reports = {tag: client.report(task_id) for tag, task_id in tasks.items()}
    assert server.sql("SELECT count(*) FROM reports") == [(len(tasks),)]
    for tag, task_id in tasks.items():
        events, spans, report = list(client.events(task_id)), client.spans(task_id), reports[tag]
        assert [number for number, _, _ in events] == list(range(1, len(events) + 1))
        once = Counter((name, data.get("agent_id")) for _, name, data in events)
        assert {name for (name, _), count in once.items() if count > 1} == {"report.delta"}
        assert provider.usd(tag) <= report["cost_usd"] + 1e-9
        assert sum(span["usd"] for span in spans) == pytest.approx(report["cost_usd"])
        fetched = {span["details"].get("page_hash") for span in spans if span["name"] == "fetch"}
        assert {finding["page_hash"] for finding in report["findings"]} <= fetched
    # More than half was gone at the crash, so a fresh cap would have been overspent.
    assert GREEDY_CAP * 0.55 < provider.usd("xgreedy") <= GREEDY_CAP
    assert reports["xgreedy"]["cost_usd"] <= GREEDY_CAP
    assert reports["xqueued"]["status"] == "done"

    for tag, (question, dies, unit) in STAGES.items():
        sent = Counter(json.dumps(body, sort_keys=True) for body in provider.calls(tag))
        (killed,) = (body for body in provider.held if tag in brief_of(body))
        again = [json.loads(body) for body, count in sent.items() if count > 1]
        assert any(map(dies, again))
        assert {brief_of(body) for body in again} == {brief_of(killed)}, tag
        lost = [
            s["details"]["unit"] for s in client.spans(tasks[tag]) if s["name"] == "interrupted"
        ]
        assert lost == [unit]
        undisturbed = asyncio.run(research(question, provider.config(corpus)))
        assert reports[tag]["markdown"] == undisturbed.markdown
        assert undisturbed.claims
        assert undisturbed.cost_usd < reports[tag]["cost_usd"]


def test_tasks_killed_at_every_stage_resume_on_sqlite(start, provider, corpus, tmp_path):
    first = start(None)
    tasks = stall_at_every_stage(first.client(), provider)
    # As if a server with these settings had once run on the bundled corpus.
    first.sql("UPDATE releases SET config = json_set(config, '$.corpus', NULL)")
    first.kill()
    provider.go_on()
    # Tasks keep the settings and prompts that accepted them, and take the new server's corpus.
    (prompts := tmp_path / "prompts").mkdir()
    (prompts / "agent.md").write_text("A prompt of the next release.")
    second = start(None, f"--set=prompts={prompts}", "--set=triage.min_subquestions=99")
    check_every_task(second, provider, corpus, tasks)
    assert not any("next release" in json.dumps(request.body) for request in provider.requests)

    # A follow-up keeps the findings that it began with, though their page has changed since.
    client = second.client()
    client.report(earlier := client.start(narrow("xearlier")))
    provider.hold = at("verify")
    provider.held.clear()
    later = client.start(narrow("xlater"), follows=earlier)
    eventually(lambda: provider.held)
    second.kill()
    provider.go_on()
    corpus.write_text(corpus.read_text().replace("xearlier is 2.9%", "xearlier is 3.1%"))
    claims = start(None).client().report(later)["claims"]
    assert [claim["finding_ids"] for claim in claims] == [["a-1"], ["e-1"]]


def test_a_second_server_on_postgres_takes_over(start, provider, corpus, postgres):
    first = start(postgres)
    tasks = stall_at_every_stage(first.client(), provider)
    second = start(postgres)
    other = second.client()
    # It takes what waits in the queue, and leaves a living server its tasks.
    other.report(tasks["xqueued"])
    assert second.sql("SELECT max(attempt) FROM tasks") == [(1,)]
    first.kill()
    provider.go_on()
    check_every_task(second, provider, corpus, tasks)

    # A server that only hung must not spend or write once it wakes.
    provider.hold = lambda body: turn(body) == 1
    provider.held.clear()
    task_id = other.start(narrow("xpaused"))
    eventually(lambda: provider.held)
    second.process.send_signal(signal.SIGSTOP)
    provider.go_on()
    third = start(postgres)
    report, calls = third.client().report(task_id), len(provider.calls("xpaused"))
    second.process.send_signal(signal.SIGCONT)
    eventually(lambda: "research_agent_loops 0.0" in other.get("/metrics").text)
    assert len(provider.calls("xpaused")) == calls
    assert other.report(task_id) == report
    assert report["status"] == "done"

    # A checkpoint that cannot be written is no fault of the task: it lost its owner, or the
    # database was read-only for a while.
    provider.hold = at("synthesize")
    provider.held.clear()
    disowned, read_only = (other.start(narrow("xfault")) for _ in range(2))
    eventually(lambda: len(provider.held) == 2)
    disown = "UPDATE dbos.workflow_status SET owner_xid = 'another' WHERE workflow_uuid = :task"
    with psycopg.connect(postgres, autocommit=True) as admin:
        second.sql(disown, task=disowned)
        for setting in ("on", "off"):
            admin.execute(
                f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = {setting}"
            )
            admin.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid != pg_backend_pid()"
            )
            if setting == "on":
                assert other.post(json={"question": "Why?"}).status_code == 503
                provider.go_on()
                eventually(lambda: (second.log + third.log).count("will resume") >= 2)
    for task_id in (disowned, read_only):
        assert [claim["verified"] for claim in other.report(task_id)["claims"]] == [True]

    assert other.get("a%00").status_code == 404

    # One key makes one task, whichever server is asked.
    def post(client):
        return client.post(json={"question": narrow("xplan")}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        (task_id,) = {r.json()["task_id"] for r in pool.map(post, [other, third.client()] * 4)}
    assert list(other.events(task_id)) == list(third.client().events(task_id))
