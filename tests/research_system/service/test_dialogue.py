"""A task that waits for its user, and one that updates another."""

import pytest

from tests.support import world
from tests.support.service import Server, eventually

QUESTION = "What are the fee and home of Alder, Birch and Cedar?"


def started(folder, pages=world.PAGES, **options):
    return Server(folder, f"--set=corpus={world.write_corpus(folder, pages)}", **options)


def waiting(client, task_id):
    return eventually(lambda: client.get(task_id).json()["waiting"])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dialogue")) as server:
        yield server.client()


def test_a_clarification_is_asked_and_its_answer_is_used(client):
    task_id = client.start("What is its fee?", clarify=True)
    assert waiting(client, task_id)["question"] == "Who or what is the question about?"
    assert client.post(f"{task_id}/reply", json={"steps": []}).status_code == 422
    assert client.post(f"{task_id}/reply", json={"answer": "Birch"}).status_code == 200
    report = client.report(task_id)
    assert report["summary"] == "The fee of Birch is 1.4%." and "Birch" in report["assumptions"][0]
    assert client.post(f"{task_id}/reply", json={}).status_code == 409


def test_a_task_can_be_cancelled_while_it_waits(client):
    waiting(client, task_id := client.start(QUESTION, review_plan=True))
    client.post(f"{task_id}/cancel")
    assert client.report(task_id)["status"] == "cancelled"


def test_a_plan_waits_through_a_restart_and_then_an_update_finds_the_change(tmp_path, database):
    with started(tmp_path, database=database) as server:
        task_id = server.client().start(QUESTION, review_plan=True)
        steps = waiting(server.client(), task_id)["steps"]
    with started(tmp_path, database=database, service="server.takeover_seconds = 1") as server:
        client = server.client()
        assert client.post(f"{task_id}/reply", json={"steps": []}).status_code == 422
        client.post(f"{task_id}/reply", json={"steps": steps[:2]}).raise_for_status()
        markdown = client.report(task_id)["markdown"]
        assert "Zürich" in markdown and "Lima" not in markdown
    changed = [world.page("Alder", "The fee of Alder is 3.1%. The home of Alder is Oslo.")]
    with started(tmp_path, changed + world.PAGES[1:], database=database) as server:
        client = server.client()
        assert client.post(json={"question": "Why?", "updates": task_id}).status_code == 422
        report = client.report(client.start(QUESTION, updates=task_id))
        assert report["markdown"] == markdown.replace("2.9", "3.1")
        assert [change["kind"] for change in report["changes"]] == ["updated"]


def test_with_no_reply_an_assumption_is_made_but_no_plan_is_run(tmp_path):
    with started(tmp_path, service="server.reply_seconds = 0.1") as server:
        client = server.client()
        task_id = client.start("What is its fee?", clarify=True, review_plan=True)
        names = [name for _, name, _ in client.events(task_id)]
        assert "plan.proposed" in names and "worker.started" not in names
        assert client.report(task_id)["status"] == "cancelled"
