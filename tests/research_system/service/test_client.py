"""The web client, in real browsers, against a real server."""

import json
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from research_system.files import write_jsonl
from research_system.service.access import fingerprint
from tests.support import policy
from tests.support.browser import HOSTILE, USES, browsers, visitor
from tests.support.openai_server import completion
from tests.support.service import Provider, Server, broad, grove, narrow, step_of

KEYS = {f"user{n}": f"rs_key-{n}" for n in range(len(USES) + 1)}
SERVICE = "".join(
    f'[[keys]]\nuser = "{user}"\nsha256 = "{fingerprint(key)}"\n' for user, key in KEYS.items()
)


def model(body):
    """It asks back about a question on Cedarx, and in markup."""
    if step_of(body) == "clarify":
        is_vague = "Cedarx" in body["messages"][1]["content"]
        return completion({"question": f"Which? {HOSTILE}" * is_vague, "assumption": "All."})
    return policy.serve(body)


@pytest.fixture(scope="module")
def provider():
    with Provider(model) as provider:
        yield provider


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("client")
    pages = [page.model_dump() | {"collection": "trees"} for page in grove("x")]
    for page in pages:
        page |= {"title": f"{HOSTILE} {page['title']}", "text": f"{page['text']}\n\n{HOSTILE}"}
    write_jsonl(folder / "corpus.jsonl", pages)
    with Server(
        folder, "--corpus", folder / "corpus.jsonl", *provider.flags(), service=SERVICE
    ) as own:
        yield own
        assert "Traceback" not in own.log


@pytest.fixture(scope="module")
def browser():
    with browsers() as browser:
        yield browser


def sign_in(user, url, key):
    user.page.goto(url)
    user.type(user.page.get_by_label("API key"), key)
    user.button("Continue")


def ask(user, question):
    user.type(user.page.get_by_label("Question", exact=True), question)
    user.button("Start research")


def status(user):
    return user.page.locator("#task [role=status]")


@pytest.mark.parametrize("use", USES, ids="-".join)
def test_from_a_question_to_a_brief_and_on(browser, server, provider, use):
    key = list(KEYS.values())[USES.index(use)]
    with visitor(browser, *use) as user:
        page, api = user.page, server.client(key)
        sign_in(user, server.url, key)
        user.press(page.get_by_text("Sources:"))
        user.press(page.get_by_label("trees"), "Space")
        user.press(page.get_by_label("Let me review the plan first"), "Space")
        page.get_by_label("Effort").select_option("high")
        user.check()
        ask(user, broad("x"))

        expect(status(user)).to_have_text("Waiting for you")
        user.type(page.get_by_label(f"Which? {HOSTILE}"), "This year's.")
        user.check()
        user.button("Answer")
        expect(page.get_by_role("heading", name="Review the plan")).to_be_visible()
        user.button("Remove step 3")
        user.check()
        provider.hold = lambda body: step_of(body) == "agent"
        user.button("Accept the plan")
        expect(page.locator(".work ol li")).to_have_count(2)
        expect(page.get_by_text("worker w2: working")).to_be_visible()
        expect(page.locator(".status")).to_contain_text("At most 0.0")
        user.check()
        provider.go_on()

        expect(status(user)).to_have_text("Done")
        task_id = page.url.rpartition("/")[2]
        state = api.get(task_id).json()
        assert (state["effort"], state["sources"]) == ("high", ["trees"])
        expect(page.locator(".brief")).to_contain_text("2.9%")
        expect(page.locator(".brief")).not_to_contain_text("3.5%")
        user.press(page.locator(".cite").first)
        expect(page.locator("#evidence mark")).to_have_text("The fee of Alderx is 2.9%.")
        expect(page.locator("#evidence pre")).to_contain_text(HOSTILE)
        user.check()
        user.back()
        expect(page.locator("#evidence")).to_be_hidden()
        user.button("4")
        expect(page.locator(".rating [aria-pressed=true]")).to_have_text("4")
        assert server.sql("SELECT citation FROM clicks WHERE task_id = :id", id=task_id) == [(1,)]
        user.button("Timeline")
        user.check()

        user.button("Check for updates")
        expect(page.get_by_text("No claim has changed.")).to_be_visible()
        user.type(page.get_by_label("Ask a follow-up"), narrow("x"))
        user.button("Send the follow-up")
        expect(page.get_by_role("link", name="Follows an earlier task")).to_be_visible()
        user.button("Go on with an assumption")
        expect(status(user)).to_have_text("Done")

        expect(page.locator("#tasks a")).to_have_count(3)
        user.type(page.locator("#find"), "give BIRCHX")
        expect(page.locator("#tasks a")).to_have_count(2)
        user.press(page.locator("#tasks a").last)
        page.wait_for_url(f"**/{task_id}")
        page.reload()
        expect(page.locator(".rating [aria-pressed=true]")).to_have_text("4")


def test_a_wrong_key_and_a_cancelled_task(browser, server, provider):
    with visitor(browser, color_scheme="dark") as user:
        sign_in(user, server.url, "wrong")
        expect(user.page.get_by_role("alert")).to_have_text("The server does not know that key.")
        user.check()
        sign_in(user, server.url, list(KEYS.values())[-1])
        provider.hold = lambda body: step_of(body) == "agent"
        ask(user, f"{narrow('x')} {HOSTILE}")
        expect(user.page.get_by_text("single agent: working")).to_be_visible()
        user.button("Cancel")
        expect(status(user)).to_have_text("Cancelled")
        provider.go_on()
        expect(user.page.locator("#task h1")).to_contain_text(HOSTILE)
        expect(user.page.locator("#tasks a")).to_contain_text("Cancelled")
        user.check()
        user.button("Forget the key")
        expect(user.page.get_by_label("API key")).to_be_visible()


def test_with_no_key_a_file_is_researched_and_its_brief_outlasts_a_restart(browser, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = f"--port={free.getsockname()[1]}"
    name, fee = "<img id=hit src=x>&#1.md", "The fee of Paylane is 2.9%."
    with visitor(browser) as user:
        page, asked = user.page, []
        page.on("request", lambda request: asked.append(request.url))
        with Server(tmp_path, port) as server:
            policy = page.goto(server.url).headers["content-security-policy"]
            expect(page.locator("#notes")).to_contain_text("no language model")
            file = {"name": "old.doc", "mimeType": "text/plain", "buffer": fee.encode()}
            page.get_by_label("Files").set_input_files(file)
            ask(user, "What is the fee of Paylane?")
            expect(page.get_by_role("alert")).to_contain_text("old.doc: .doc files are not read")
            page.get_by_label("Files").set_input_files(file | {"name": name})
            user.button("Start research")
            expect(page.locator("#task")).to_contain_text(name)
            page.locator(".cite").first.click()
            expect(page.locator("#evidence mark")).to_have_text(fee)
            user.check()
        with Server(tmp_path, port) as server:
            assert page.url.startswith(server.url)
            page.reload()
            expect(page.locator("#evidence mark")).to_have_text(fee)
            user.button("Close")
            for kind, read in (
                ("Markdown", str),
                ("JSON", lambda text: json.loads(text)["markdown"]),
            ):
                with page.expect_download() as download:
                    user.button(f"Download {kind}")
                assert fee in read(Path(download.value.path()).read_text())
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert all(url.startswith((server.url, "blob:")) for url in asked)
