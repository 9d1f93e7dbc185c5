"""Bringing a report up to date, with the embedded model."""

import asyncio

import pytest

from research_system import Config, InputError, research
from research_system.models.extractive import ExtractiveModel
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload

QUESTION = "What are the fee and home of Alder, Birch and Cedar?"
ALDER, BIRCH, CEDAR = world.PAGES[:3]


@pytest.fixture
def ask(tmp_path):
    def call(pages, update=None, question=QUESTION, usd=1):
        config = Config(corpus=world.write_corpus(tmp_path, pages), budget={"max_usd": usd})
        return asyncio.run(research(question, config, update=update))

    return call


@pytest.fixture
def earlier(ask):
    return ask(world.PAGES)


@pytest.fixture
def sent(earlier, monkeypatch):
    texts, complete = [], ExtractiveModel.complete

    async def noting(self, request):
        texts.extend(message.content for message in request.messages)
        return await complete(self, request)

    monkeypatch.setattr(ExtractiveModel, "complete", noting)
    return texts


def changes(report):
    return [(change.kind, change.text, change.was) for change in report.changes]


def test_with_no_change_no_model_is_called(ask, earlier):
    again = ask(world.PAGES, earlier)
    assert (again.markdown, again.changes, again.cost_usd) == (earlier.markdown, [], 0)


def test_only_the_changed_claim_is_rewritten_and_no_unchanged_page_is_read(ask, earlier, sent):
    raised = world.page("Birch", BIRCH.text.replace("1.4", "1.9"))
    again = ask([ALDER, raised, *world.PAGES[2:]], earlier)
    was = "Birch: fee: The fee of Birch is 1.4%."
    assert changes(again) == [("updated", was.replace("1.4", "1.9"), was)]
    assert again.markdown == earlier.markdown.replace("1.4", "1.9")
    assert again.cost_usd < earlier.cost_usd / 2 and again.status == "done"
    assert sent and not any("Oslo" in text or "Lima" in text for text in sent)
    assert not ask([ALDER, raised, *world.PAGES[2:]], again).cost_usd


def test_what_left_its_page_is_looked_for_elsewhere_or_listed_as_unanswered(ask, earlier, sent):
    moved = world.page("Cedar", "The fee of Cedar is 3.9%.", path="new")
    again = ask([ALDER, BIRCH, moved, *world.PAGES[3:]], earlier)
    assert [kind for kind, *_ in changes(again)] == ["updated", "removed"]
    assert "3.9%" in again.markdown and "Lima" not in again.markdown
    assert again.unanswered == ["Cedar: home"]
    assert not any("Oslo" in text for text in sent)


def test_a_changed_page_can_fill_a_gap(ask):
    earlier = ask([ALDER, BIRCH, world.page("Cedar", "The fee of Cedar is 3.5%.")])
    again = ask([ALDER, BIRCH, CEDAR], earlier)
    assert earlier.unanswered and not again.unanswered
    assert changes(again) == [("added", "The home of Cedar is Lima.", None)]


def test_an_update_that_was_cut_short_asserts_nothing_stale_and_can_be_finished(ask, earlier):
    pages = [ALDER, world.page("Birch", BIRCH.text.replace("1.4", "1.9")), *world.PAGES[2:]]
    stopped = ask(pages, earlier, usd=0.00001)
    assert stopped.status == "partial" and "1.4%. [2] *(unverified)*" in stopped.markdown
    assert ask(pages, stopped).markdown == earlier.markdown.replace("1.4", "1.9")


def test_a_conflict_that_the_sources_settle_is_no_longer_shown(ask):
    question = "What is the fee of Dogwood?"
    earlier = ask(world.PAGES, question=question)
    agreed = world.page("Dogwood", "The fee of Dogwood is 2.0%.", date="2021-05-09", path="old")
    again = ask([*world.PAGES[:4], agreed], earlier, question)
    assert "disagree" in earlier.markdown and "disagree" not in again.markdown
    assert again.summary == "The fee of Dogwood is 2.0%." and not again.unanswered


def test_another_question_or_corpus_is_refused(ask, earlier):
    with pytest.raises(InputError, match="another question"):
        ask(world.PAGES, earlier, "Why?")
    with pytest.raises(InputError, match="none of the earlier report's pages"):
        ask([world.page("Elm", "Nothing.")], earlier)


def test_a_conclusion_is_offered_again_though_its_own_source_is_unchanged():
    cheapest = {"kind": "judgment", "text": "Pick Birch.", "finding_ids": ["a-2"]}
    fee = {"text": "The fee of Alder is 2.9%.", "finding_ids": ["a-1"]}
    lower = "The fee of Alder is 0.9%."
    model = ScriptedModel(
        synthesize=lambda _: {"answer": [cheapest], "claims": [fee]},
        verify=lambda r: {
            "checks": [{"id": c["id"], "supported": 1} for c in payload(r)["claims"]]
        },
        recheck=lambda _: {"findings": [{"replaces": "a-1", "claim": lower, "quote": lower}]},
        revise=lambda request: {
            "claims": [
                {"id": "c2", "text": lower, "finding_ids": payload(request)["new"]},
                cheapest | {"id": "c1", "text": "Pick Alder.", "finding_ids": ["u-1", "u-2"]},
            ]
        },
    )
    question = "Give the fee of Alder and Birch."
    earlier = investigate(question, model, mode="single")
    pages = [world.page("Alder", f"Until May: The fee of Alder is 2.9%. {lower}"), BIRCH]
    again = investigate(question, model, pages=pages, user={"updates": earlier})
    assert (again.summary, again.status) == ("Pick Alder.", "done") and "2.9" not in again.markdown
