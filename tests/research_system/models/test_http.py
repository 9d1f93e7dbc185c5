"""The pipeline through real LiteLLM, against a server on the loopback interface."""

import asyncio
import json
import os
import subprocess
import sys
from email.utils import formatdate
from itertools import pairwise
from time import time

import pytest

from research_system import Config, FatalError, InputError, research
from research_system.budget import Price
from research_system.config import ModelConfig
from research_system.models.catalog import open_endpoint
from research_system.models.protocol import ContextOverflow, Message, RateLimited, Request
from tests.support import policy, world
from tests.support.openai_server import OpenAIServer, Response, completion, error
from tests.support.paths import ROOT
from tests.support.scripted import spans

KEY = "test-0123456789abcdefghij"
OUTLINE = {"steps": [{"id": 1, "text": world.NARROW}]}


@pytest.fixture
def server():
    with OpenAIServer(policy.serve) as running:
        yield running


@pytest.fixture
def ask(server, tmp_path):
    def run(question=world.NARROW, *, config=None, **model):
        settings = {"corpus": world.write_corpus(tmp_path), "model": server.model(**model)}
        return asyncio.run(research(question, Config(**settings | (config or {}))))

    return run


def complete(server, name="openai/scripted", messages=()):
    endpoint = open_endpoint(ModelConfig(**server.model(name)), "model")
    request = Request("worker", "agent", (Message("user", "Hello"), *messages), 100, 1)
    return asyncio.run(endpoint.model.complete(request))


@pytest.mark.parametrize("actions", ["tools", "json"])
def test_a_task_runs_and_costs_what_the_server_billed(ask, server, actions):
    report = ask(world.FAN_OUT, actions=actions)
    assert (report.status, report.mode, len(report.claims)) == ("done", "multi", 4)
    bodies = [request.body for request in server.requests]
    assert any("tools" in body for body in bodies) == (actions == "tools")
    bill = [policy.serve(body).body["usage"] for body in bodies]
    usd = sum(usage["prompt_tokens"] + 5 * usage["completion_tokens"] for usage in bill) / 1e6
    assert report.cost_usd == pytest.approx(usd)


def test_each_role_goes_to_its_own_model_at_its_own_price(ask, server):
    with OpenAIServer(policy.serve) as other:
        free = other.model("openai/small", input_price=0, output_price=0)
        report = ask(
            world.BROAD, config={"roles": {"worker": free, "verifier": {"temperature": 0}}}
        )
    assert {request.body["model"] for request in other.requests} == {"small"}
    assert [r.body.get("temperature") for r in server.requests] == [None, None, None, 0]
    free_roles = [role for role, spend in report.cost_by_role.items() if not spend.usd]
    assert free_roles == ["worker"]


def test_a_rate_limit_is_waited_out_and_costs_nothing(ask, server):
    server.queue(error(429, headers={"Retry-After": "0.9"}))
    report = ask()
    refused, retried = spans(report, "model", "triage")
    assert retried.start - (refused.start + refused.seconds) >= 0.89
    assert (refused.usd, report.status) == (0, "done")


def test_retry_after_may_be_a_date(server):
    server.queue(error(429, headers={"Retry-After": formatdate(time() + 1000, usegmt=True)}))
    with pytest.raises(RateLimited) as caught:
        complete(server)
    assert 900 < caught.value.retry_after <= 1000


@pytest.mark.parametrize("provider", ["openai", "hosted_vllm"])
@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(503),
        error(429),
        error(408),
        Response(b'{"choices": [{"mess'),
        Response(b"<html>Bad gateway</html>", 502, {"Content-Type": "text/html"}),
        Response({"choices": []}),
    ],
    ids=["500", "503", "429", "408", "cut body", "html", "no choice"],
)
def test_every_request_that_the_server_sees_is_in_the_trace(ask, server, provider, fault):
    server.handler = lambda _: fault
    report = ask(name=f"{provider}/scripted", max_retries=0, max_repairs=0)
    assert len(server.requests) == len(spans(report, "model")) == 2
    assert report.status == "failed"


def test_a_server_error_is_retried_and_charged(ask, server):
    server.queue(error(500))
    report = ask()
    failed, _ = spans(report, "model", "triage")
    assert failed.usd > 0
    assert (report.status, len(server.requests)) == ("done", len(spans(report, "model")))


def test_a_call_that_times_out_is_charged_as_if_it_had_finished(ask, server):
    with OpenAIServer(lambda _: completion(OUTLINE, delay=60)) as slow:
        report = ask(config={"roles": {"triage": slow.model(timeout_seconds=0.3, max_retries=0)}})
    [call] = spans(report, "model", "triage")
    assert call.error.startswith("TimedOut")
    assert (call.output_tokens, call.details["estimated"]) == (1_000, True)
    assert (report.triage_route, len(report.claims)) == (None, 1)


@pytest.mark.parametrize("finish_reason", ["length", "stop"])
def test_truncated_json_is_repaired(ask, server, finish_reason):
    server.queue(completion('{"steps": [{"id": 1, "te', finish_reason=finish_reason))
    assert ask().status == "done"
    assert "could not be used" in server.requests[1].body["messages"][-1]["content"]


def test_a_broken_tool_call_is_not_sent_back_as_a_call(ask, server):
    server.queue(completion(OUTLINE), completion(calls=[("search", '{"query": "Ald')]))
    assert ask().status == "done"
    assert not any("tool_calls" in message for message in server.requests[2].body["messages"])


def test_a_reply_without_usage_is_not_free(ask, server):
    server.queue(completion(OUTLINE, usage=None))
    [call] = spans(ask(), "model", "triage")
    assert call.details["estimated"]
    assert call.input_tokens > 300
    assert call.output_tokens > 10


def test_cached_tokens_are_charged_at_their_own_price(ask, server):
    cached = completion(OUTLINE, usage=(400, 10))
    cached.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 300}
    server.queue(cached)
    assert ask(cached_input_price=0.1).cost_by_role["triage"].usd == pytest.approx(180e-6)


def test_a_server_that_bills_past_max_tokens_is_charged_in_full_and_flagged(ask, server):
    server.queue(completion(OUTLINE, usage=(400, 300_000)))
    report = ask()
    assert report.cost_usd == pytest.approx(1.5004)
    assert [call.details["over_reservation"] for call in spans(report, "model")] == [True]


@pytest.mark.parametrize("provider", ["openai", "hosted_vllm"])
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 8192 tokens. However, you sent 9000."),
        error(400, "Your input exceeds the context window of this model."),
        error(400, "The prompt (length 9000) is longer than the maximum model length of 8192."),
        error(400, "You passed 9000 input tokens. However, the context length is only 8192."),
        error(400, "the request exceeds the available context size, try increasing it"),
        error(500, "the request exceeds the available context size, try increasing it"),
    ],
    ids=["openai", "openai-2", "vllm", "vllm-2", "llama.cpp", "llama.cpp-500"],
)
def test_context_overflow_is_known_in_each_servers_words(server, provider, refusal):
    server.queue(refusal)
    with pytest.raises(ContextOverflow):
        complete(server, f"{provider}/scripted")


@pytest.mark.parametrize(
    "refusal",
    [
        error(401, f"Incorrect API key provided: {KEY}"),
        error(404, "The model does not exist"),
        error(429, "You exceeded your current quota.", code="insufficient_quota"),
    ],
    ids=["401", "404", "quota"],
)
def test_a_refused_account_stops_the_task_at_once(ask, server, monkeypatch, refusal):
    monkeypatch.setenv("SERVER_TOKEN", KEY)
    server.queue(refusal)
    with pytest.raises(FatalError, match="key and account") as caught:
        ask(api_key_env="SERVER_TOKEN")
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"]
    assert KEY not in str(caught.value)
    assert caught.value.__cause__ is None


def test_a_key_that_a_server_echoes_is_not_in_the_report(ask, server, monkeypatch):
    monkeypatch.setenv("SERVER_TOKEN", KEY + "\n")
    server.handler = lambda _: error(400, f"bad request with Bearer {KEY}")
    stored = ask(api_key_env="SERVER_TOKEN").model_dump_json()
    assert "bad request with" in stored
    assert KEY not in stored


def test_a_providers_key_is_not_sent_to_another_address(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask()
    assert KEY not in repr(server.requests)


@pytest.mark.parametrize("value", [None, ""])
def test_a_missing_key_is_refused_when_the_model_is_opened(monkeypatch, value):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    if value is not None:
        monkeypatch.setenv("OPENAI_API_KEY", value)
    with pytest.raises(InputError, match="needs OPENAI_API_KEY"):
        open_endpoint(ModelConfig(name="openai/gpt-4o-mini"), "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input_price": None, "output_price": None}, "no known price.*model.input_price="),
        ({"output_price": None}, "Give both"),
        ({"api_key_env": "NO_SUCH_VARIABLE"}, "not set"),
        ({"name": "nonsense"}, "provider/model"),
        ({"name": "builtin/other"}, "builtin/extractive"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_any_call(ask, server, settings, message):
    with pytest.raises(InputError, match=message):
        ask(**settings)
    assert not server.requests


def test_a_listed_model_needs_no_price(server):
    endpoint = open_endpoint(ModelConfig(name="openai/gpt-4o-mini", api_base=server.url), "model")
    assert endpoint.price == Price(0.15, 0.6, 0.075)
    assert (endpoint.context_tokens, endpoint.reasoning_tokens) == (128_000, 0)


def test_an_openai_reasoning_model_gets_room_to_think_and_no_max_tokens(ask, server):
    assert ask(name="openai/gpt-5-mini", temperature=0.2).status == "done"
    body = server.requests[0].body
    assert body["max_completion_tokens"] == 1_000 + 4_096
    assert not {"max_tokens", "temperature"} & body.keys()


def test_schemas_keep_to_what_strict_mode_accepts(ask, server):
    def check(schema):
        assert schema.keys() <= {"type", "enum", "items", "properties"} | closed
        if schema["type"] == "object":
            assert schema["required"] == list(schema["properties"])
            assert schema["additionalProperties"] is False
        for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
            check(inner)

    closed = {"required", "additionalProperties"}
    ask(world.PARTLY_ANSWERABLE, actions="json")
    forms = [request.body["response_format"]["json_schema"] for request in server.requests]
    assert len({form["name"] for form in forms}) == 6
    for form in forms:
        check(form["schema"])


@pytest.mark.parametrize("actions", ["tools", "json"])
def test_the_last_turn_keeps_roles_alternating_and_tools_declared(ask, server, actions):
    report = ask(actions=actions, config={"single": {"max_steps": 3}})
    last = server.requests[3].body
    assert "last turn" in last["messages"][-1]["content"]
    roles = set(pairwise(message["role"] for message in last["messages"]))
    assert not roles & {("tool", "user"), ("user", "user"), ("assistant", "assistant")}
    assert bool(last.get("tools")) == (actions == "tools")
    assert len(report.claims) == 1


def test_anthropics_signed_thinking_goes_back_with_its_tool_call(server):
    thought = {"type": "thinking", "thinking": "Search first.", "signature": "c2lnbmVk"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "search", "input": {"query": "Alder"}}
    usage = {"input_tokens": 9, "output_tokens": 5}
    body = {"id": "m", "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    server.handler = lambda _: Response(
        body | {"content": [thought, call], "stop_reason": "tool_use"}
    )
    first = complete(server, "anthropic/scripted")
    complete(server, "anthropic/scripted", [first.message, Message("tool", "{}", (), "toolu_1")])
    assert server.requests[1].body["messages"][1]["content"] == [thought, call]


def test_lone_surrogates_from_a_model_or_a_shell_do_not_break_the_report(ask, server):
    server.queue(
        completion("\ud83d"),
        completion(OUTLINE),
        completion("\udc00", calls=[("search", {"query": "Alder \ud83d"})]),
        completion(calls=[("search", json.dumps({"query": "Alder \ud83d"}))]),
    )
    report = ask("Give the fee and \udcff of Alder.")
    assert (report.status, len(report.claims)) == ("done", 1)
    assert report.model_dump_json()


def test_several_runs_in_one_process_print_nothing(server, tmp_path):
    server.queue(error(400), error(500))
    model = server.model(max_retries=0)
    program = f"""
import asyncio
from research_system import Config, research
for seconds in (0.01, 600, 0.05, 600, 600):
    config = Config(
        corpus={str(world.write_corpus(tmp_path))!r},
        model={model!r},
        budget=dict(max_seconds=seconds)
    )
    report = asyncio.run(research({world.BROAD!r}, config))
assert report.status == "done"
"""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONWARNINGS"}
    root = ROOT
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=root, env=env)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
