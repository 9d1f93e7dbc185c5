"""Each provider's form of a call, whole and streamed, in this process and over HTTP."""

import json
from pathlib import Path

import pytest

from evals.runs import load_run
from tests.evals.arms.gateway.conftest import KEY
from tests.support.openai_server import Response

TEXT = "The fee of Alder is 1.7%."
SEARCH = {"name": "search", "arguments": "{}"}


def stream(*events):
    lines = (
        f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events
    )
    return Response("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def chat(body):
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    usage |= {"prompt_tokens_details": {"cached_tokens": 40}}
    calls = [{"index": 0, "id": "1", "type": "function", "function": SEARCH}]
    said = {"role": "assistant", "content": TEXT, "tool_calls": calls}
    if not body.get("stream"):
        return Response({"choices": [{"message": said, "finish_reason": "stop"}], "usage": usage})
    last = [{"choices": [], "usage": usage}] * body["stream_options"]["include_usage"]
    ending = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
    return stream({"choices": [{"delta": said}]}, ending, *last, "[DONE]")


def responses(body):
    usage = {
        "input_tokens": 100,
        "output_tokens": 20,
        "input_tokens_details": {"cached_tokens": 40},
    }
    output = [{"type": "message", "content": [{"type": "output_text", "text": TEXT}]}]
    whole = {"status": "completed", "error": None, "output": output, "usage": usage}
    if not body.get("stream"):
        return Response(whole)
    delta = {"type": "response.output_text.delta", "delta": TEXT}
    return stream(delta, {"type": "response.completed", "response": whole})


def messages(body):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20}
    if not body.get("stream"):
        return Response({"content": [{"text": TEXT}], "stop_reason": "end_turn", "usage": usage})
    return stream(
        {"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_delta", "delta": {"text": TEXT}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    )


CLIENTS = """
import httpx, os

ASKED = [{"role": "user", "content": "Fees?"}]

def chat(client):
    whole = client.chat.completions.create(model="m", messages=ASKED).choices[0].message
    parts = client.chat.completions.create(model="m", messages=ASKED, stream=True)
    assert whole.tool_calls[0].function.name == "search"
    return whole.content, "".join(part.choices[0].delta.content or "" for part in parts)

def responses(client):
    parts = client.responses.create(model="m", input="Fees?", stream=True)
    streamed = "".join(getattr(part, "delta", "") for part in parts)
    return client.responses.create(model="m", input="Fees?").output_text, streamed

def messages(client):
    body = {"model": "m", "messages": ASKED, "max_tokens": 50}
    sent = {"url": f"{client.base_url}messages", "headers": {"x-api-key": client.api_key}}
    with httpx.stream("POST", json=body | {"stream": True}, **sent) as reply:
        events = [json.loads(line[5:]) for line in reply.iter_lines() if line]
    return httpx.post(json=body, **sent).json()["content"][0]["text"], events[1]["delta"]["text"]

def own(question):
    return " ".join(set(globals()[os.environ["API"]](client)))

def offered(question, llm):
    return " ".join(set(globals()[os.environ["API"]](OpenAI(**llm))))
"""
PRICES = [
    f"model.{name}_price={usd}" for name, usd in (("input", 2), ("cached_input", 1), ("output", 10))
]


@pytest.mark.parametrize("function", ["own", "offered"])
@pytest.mark.parametrize("api", [chat, responses, messages])
def test_a_call_is_passed_on_charged_and_replayed(
    agent, scores, provider, monkeypatch, api, function
):
    agent(CLIENTS)
    provider.handler = api
    for name, value in {"API": api.__name__, "ANTHROPIC_BASE_URL": provider.url}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    flags = ["--limit", 1, *(part for price in PRICES for part in ("--set", price))]
    for out, more in (("live", []), ("again", ["--recording", "live", "--calls", "replay"])):
        got = scores(*flags, *more, arm=f"agent.py:{function}", out=out).iloc[0]
        assert load_run(out).reports[0].markdown == TEXT
        assert got.usd == pytest.approx(2 * (60 * 2 + 40 * 1 + 20 * 10) / 1e6)
    assert len(provider.requests) == 2 and all(KEY in str(r.headers) for r in provider.requests)


@pytest.mark.parametrize(
    ("last", "said"), [({"error": {"message": "Overloaded"}}, "Overloaded"), ({}, "ended before")]
)
def test_a_stream_that_fails_halfway_is_an_outage(agent, run, provider, last, said):
    agent("def answer(question):\n    return str(list(ask(question, stream=True)))")
    provider.handler = lambda body: stream({"choices": []}, last)
    got = run("--set", "model.max_retries=0")
    assert got.code == 2 and said in got.err


def test_embeddings_are_charged(agent, scores, provider):
    agent("""
def answer(question):
    return str(client.embeddings.create(model="text-embedding-3-small", input=question).data)
""")
    reply = {"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 50, "total_tokens": 50}}
    provider.handler = lambda body: Response(reply)
    assert scores("--limit", 1).usd[0] == pytest.approx(50 * 0.02 / 1e6)


def test_the_gateway_needs_the_tasks_token_and_serves_only_model_calls(agent, scores, provider):
    agent("""
import httpx
def answer(question, llm):
    def status(path, token):
        body, headers = {"model": "m", "messages": []}, {"Authorization": f"Bearer {token}"}
        command = httpx.Request("POST", llm["base_url"] + path, json=body, headers=headers)
        return httpx.HTTPTransport().handle_request(command).status_code
    codes = status("/chat/completions", "another"), status("/files", llm["api_key"])
    Path("seen.json").write_text(json.dumps([llm["base_url"], *codes]))
    return "Done."
""")
    scores("--limit", 1)
    url, *codes = json.loads(Path("seen.json").read_text())
    assert url.startswith("http://127.0.0.1:") and codes == [401, 404] and not provider.requests


@pytest.mark.parametrize("client", ["openai.AsyncOpenAI()", "openai.AsyncOpenAI(**llm)"])
def test_streams_that_are_opened_together_do_not_wait_for_each_other(
    agent, scores, provider, client
):
    agent(f"""
import asyncio, openai
async def answer(question, llm):
    asked = {{"model": "gpt-6-luna", "messages": [], "stream": True}}
    create = {client}.chat.completions.create
    streams = await asyncio.gather(*(create(**asked) for _ in range(8)))
    return str([len([part async for part in stream]) for stream in streams])
""")
    provider.handler = chat
    got = scores("--limit", 1, "--max-usd", 0.005, "--set", "budget.max_seconds=20").iloc[0]
    assert (got.status, got.model_calls, got.tokens) == ("done", 8, 8 * 120)
