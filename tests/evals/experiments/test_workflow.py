import asyncio

from research_system import Config, research
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, spans

LONG = [p.model_copy(update={"text": p.text + "\n\nPadding. " * 2000}) for p in world.PAGES]
FEE = "The fee of Alder is 2.9%."


def noting(*findings):
    return ScriptedModel(agent=lambda _: {"findings": list(findings), "action": "finish"})


def finding(quote=FEE, url="https://alder.example/"):
    return {"claim": quote, "quote": quote, "url": url}


def test_it_searches_once_and_makes_one_call_before_the_same_write_up():
    model = noting(finding())
    report = investigate(world.BROAD, model, mode="workflow", pages=LONG)
    assert [request.step for request in model.requests] == [
        "triage",
        "agent",
        "synthesize",
        "verify",
    ]
    [search] = spans(report, "tool", "search")
    assert search.details["query"] == world.BROAD
    assert [s.details["url"] for s in spans(report, "tool", "read")] == search.details["urls"]
    assert (report.status, [claim.text for claim in report.claims]) == ("done", [FEE])


def test_a_finding_needs_its_quote_on_a_page_that_was_shown():
    unseen = finding("The fee of Birch is 1.4%.", "https://birch.example/")
    model = noting(finding("The fee of Alder is 9%."), unseen)
    report = investigate(world.NARROW, model, mode="workflow", tools={"hits": 1})
    assert len(spans(report, "decision", "reject")) == 2
    assert (report.status, report.unanswered) == ("insufficient_evidence", [world.NARROW])


def test_a_tight_cap_buys_fewer_pages_and_is_reported():
    report = investigate(
        world.BROAD, noting(finding()), mode="workflow", pages=LONG, budget={"max_usd": 0.03}
    )
    assert 0 < len(spans(report, "tool", "read")) < 5
    assert report.cost_usd <= 0.03
    assert (report.status, report.notes) == ("partial", ["The workflow stopped at the budget."])


def test_a_small_context_is_not_overfilled():
    model = noting(finding())
    investigate(world.BROAD, model, mode="workflow", pages=LONG, model={"context_tokens": 8_000})
    [request] = model.asked("agent")
    assert 2_000 < request.estimated_tokens <= 8_000 - request.max_tokens


def test_a_model_that_fails_gives_a_failed_report():
    report = investigate(world.NARROW, ScriptedModel(agent=lambda _: "no"), mode="workflow")
    assert report.status == "failed"


def test_the_embedded_model_answers_every_part_from_the_pages_that_it_is_given(tmp_path):
    config = Config(corpus=world.write_corpus(tmp_path))
    question = "What is the fee of Alder, Birch and Cedar?"
    report = asyncio.run(research(question, config, mode="workflow"))
    assert all(fee in report.markdown for fee in ("2.9%", "1.4%", "3.5%"))
