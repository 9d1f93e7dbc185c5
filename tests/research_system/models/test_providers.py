"""The pipeline against strict mocks of the hosted providers, with thinking on."""

import asyncio
import re
from collections import Counter
from datetime import date

import pytest

from evals.runner.doctor import NOTICE
from research_system import Config, FatalError, research
from research_system.budget import Usage
from research_system.config import ModelConfig
from research_system.models.catalog import listing_of, open_endpoint
from research_system.models.protocol import Message, Request, Transient
from research_system.models.schemas import parse
from research_system.pipeline.actions import Finish, Note
from tests.support import world
from tests.support.openai_server import Response, completion, error
from tests.support.paths import ROOT
from tests.support.providers import PROVIDERS
from tests.support.providers.readers import LONG, read_on
from tests.support.scripted import spans

every_provider = pytest.mark.parametrize("kind", PROVIDERS)


@pytest.fixture
def ask(tmp_path):
    def run(provider, question=world.BROAD, mode="multi", model=(), **settings):
        corpus = world.write_corpus(tmp_path)
        with corpus.open("a") as file:
            print(LONG.model_dump_json(), file=file)
        config = Config(corpus=corpus, model=provider.model(**dict(model)), **settings)
        return asyncio.run(research(question, config, mode=mode))

    return run


def hello(provider):
    endpoint = open_endpoint(ModelConfig(**provider.model()), "model")
    messages = Message("system", "Reply."), Message("user", "Hello")
    return asyncio.run(endpoint.model.complete(Request("worker", "agent", messages, 4_000, 1)))


def causes(provider):
    return Counter(cause for cause, _ in provider.refusals)


@every_provider
def test_a_team_is_not_refused_and_is_charged_the_providers_bill(ask, kind):
    with PROVIDERS[kind]() as provider:
        report = ask(provider)
    assert (report.status, len(report.claims)) == ("done", 6)
    assert sum(causes(provider).values()) == (kind == "deepseek"), causes(provider)
    assert report.cost_usd == pytest.approx(provider.bill)
    assert {call.details["served_by"] for call in spans(report, "model")} == {provider.served}


@every_provider
def test_thinking_goes_back_whole_through_compaction_and_the_last_step(ask, kind):
    with PROVIDERS[kind](brain=read_on) as provider:
        report = ask(provider, mode="single", model={"context_tokens": 14_000})
    assert spans(report, name="compact") and spans(report, "agent")[0].details["stop"] == "steps"
    assert sum(causes(provider).values()) == (kind == "deepseek"), causes(provider)
    assert any(claim.verified for claim in report.claims)


@every_provider
@pytest.mark.parametrize("mode", ["single", "multi"])
def test_near_the_cap_no_reply_is_cut_off_and_the_money_is_used(ask, kind, mode):
    steps = {"max_steps": 1_000}
    with PROVIDERS[kind](brain=read_on) as provider:
        cap = 0.2 * provider.prices[1] / 5
        report = ask(provider, mode=mode, budget={"max_usd": cap}, single=steps, workers=steps)
    assert provider.cut_off == 0 and any(claim.verified for claim in report.claims)
    assert report.cost_usd == pytest.approx(provider.bill)
    assert 0.85 * cap <= provider.bill <= cap


def test_a_model_that_is_not_known_to_think_is_given_the_room_once_it_does(ask):
    with PROVIDERS["vllm"](thinking=2_000) as provider:
        report = ask(provider)
    assert (report.status, len(report.claims), provider.cut_off) == ("done", 6, 1)


def test_a_long_agent_on_anthropic_reads_most_of_its_input_from_the_cache(ask):
    with PROVIDERS["anthropic"](brain=read_on) as provider:
        calls = spans(ask(provider, mode="single", budget={"max_usd": 2}), "model")
    assert sum(call.name == "agent" for call in calls) == 15
    assert provider.input_bill <= 0.35 * sum(call.input_tokens for call in calls) * 2 / 1e6


def test_a_long_request_is_charged_at_its_own_price():
    price = listing_of("anthropic/claude-haiku-5-5").price
    usage = [Usage(n, 1_000, 50_000, 10_000) for n in (100_000, 100_001)]
    short, long = (price.of(one).usd for one in usage)
    assert short == pytest.approx((40_000 * 0.1 + 50_000 * 0.01 + 10_000 * 0.125 + 500) / 1e6)
    assert long == pytest.approx(5 * short, rel=1e-4)


@pytest.mark.parametrize("name", ["bedrock/", "bedrock/converse/"])
def test_bedrocks_regional_names_have_a_price(name):
    assert listing_of(f"{name}us.anthropic.claude-sonnet-5").price.input == 2.2


def anthropic_error(status, kind, message, **more):
    return Response({"type": "error", "error": {"type": kind, "message": message, **more}}, status)


def google_error(code, status, message, *details):
    body = {"code": code, "message": message, "status": status, "details": list(details)}
    return Response({"error": body}, code)


LIMIT = "You have reached your specified API usage limits."
SPENT = {"error_code": "enforced_spend_limit_reached"}


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [
        ("anthropic", anthropic_error(400, "invalid_request_error", LIMIT)),
        ("anthropic", anthropic_error(429, "rate_limit_error", "Paused.", details=SPENT)),
        ("openai-chat", error(429, "No credit is left.", code="credit_balance_exhausted")),
        ("openai-chat", error(429, "Out of quota.", code="insufficient_quota")),
        ("gemini", google_error(400, "INVALID_ARGUMENT", "API key expired. Please renew it.")),
        ("gemini", google_error(400, "FAILED_PRECONDITION", "User location is not supported.")),
        ("deepseek", error(402, "Insufficient Balance")),
    ],
)
def test_an_accounts_error_stops_the_task_with_the_providers_message(ask, kind, refusal):
    with PROVIDERS[kind]() as provider, pytest.raises(FatalError) as stop:
        provider.queue(refusal)
        ask(provider)
    assert refusal.body["error"]["message"].rstrip(".") in str(stop.value)
    assert len(provider.requests) == 1


DELAY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}
QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("kind", "busy"),
    [
        ("openai-chat", error(503, headers={"Retry-After": "34"})),
        ("anthropic", error(529, "Overloaded", headers={"Retry-After": "34"})),
        ("gemini", google_error(429, "RESOURCE_EXHAUSTED", QUOTA, DELAY)),
    ],
)
def test_the_pause_that_a_provider_asks_for_is_read(kind, busy):
    with PROVIDERS[kind]() as provider, pytest.raises(Transient) as stop:
        provider.queue(busy)
        hello(provider)
    assert stop.value.retry_after == 34


def declined():
    reply = completion()
    reply.body["choices"][0]["message"]["refusal"] = "I cannot help with that."
    return reply


USED = {"input_tokens": 100, "output_tokens": 20}
STOPPED = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": USED}
BLOCKED = {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 100}}


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("openai-chat", declined()),
        ("anthropic", Response(STOPPED | {"content": [], "stop_reason": "refusal"})),
        ("gemini", Response(BLOCKED)),
    ],
)
def test_a_refusal_is_called_one_is_paid_for_and_is_not_repaired(ask, kind, reply):
    with PROVIDERS[kind]() as provider:
        provider.queue(reply)
        report = ask(provider, world.NARROW, "single")
    [call] = spans(report, "model", "triage")
    assert call.usd > 0 and "would not answer" in report.notes[0] and "JSON" not in report.notes[0]


@pytest.mark.parametrize(
    "said",
    [
        '{"answer": ["240"], "gaps": null}',
        '{"answer": "[\\"240\\"]", "gaps": "[]"}',
        '{"answer": "240", "gaps": ""}',
        '{"answer": [240, null]}',
        '"{\\"answer\\": [\\"240\\"]}"',
        'I need an object like {"a": 1}.\n</think>\n\n```json\n{"answer": ["240"]}\n```',
    ],
)
def test_a_slip_of_form_is_read_as_it_was_meant(said):
    assert parse(said, Finish) == Finish(answer=["240"])


def test_a_quote_may_hold_the_tag_that_ends_thinking():
    said = '{"findings": {"claim": "It ends.", "url": "a", "quote": "It ends with </think>."}}'
    for text in (said, f"Hm.</think>{said}"):
        assert parse(text, Note).findings[0].quote == "It ends with </think>."


def test_no_example_names_a_model_that_is_about_to_end():
    pages = [ROOT / "README.md", *ROOT.glob("experiments/*"), *ROOT.glob("notebooks/*.ipynb")]
    for folder in ("docs", "evals", "research_system"):
        pages += [p for p in (ROOT / folder).rglob("*") if p.suffix in (".md", ".py", ".toml")]
    found = r"\b(?:openai|anthropic|gemini|deepseek)/(?:gpt|claude|gemini|deepseek)-[\w.-]*\w"
    named = {name for page in pages for name in re.findall(found, page.read_text("utf-8"))}
    listed = {name: listing_of(name) for name in named}
    assert named and all(own.price for own in listed.values()), listed
    assert not {n: m.ends for n, m in listed.items() if m.ends and m.ends - date.today() <= NOTICE}
