"""What is left out of LiteLLM's calls, and that nothing else changes."""

import asyncio
from contextlib import suppress

import pytest

from research_system.config import ModelConfig, ToolsConfig
from research_system.models.catalog import open_endpoint
from research_system.models.protocol import Message, Rejected, Request, ToolCall
from research_system.pipeline.actions import ToolCalls
from tests.support.openai_server import OpenAIServer, completion

MESSAGES = (
    Message("system", "Research."),
    Message("user", "Who founded Café Nord?"),
    Message("assistant", "", (ToolCall("call_0", "search", '{"query":"Café Nord"}'),)),
    Message("tool", '{"hits":[]}', tool_call_id="call_0"),
)
REQUEST = ToolCalls(ToolsConfig()).offer(Request("worker", "agent", MESSAGES, 100, 1), last=False)


def model_at(server, name="openai/scripted"):
    return open_endpoint(ModelConfig(**server.model(name)), "model").model


@pytest.mark.filterwarnings("ignore:.*ReadOnly")
@pytest.mark.parametrize("name", ["openai/scripted", "anthropic/scripted", "gemini/scripted"])
def test_a_request_is_sent_as_litellm_alone_would_send_it(name, monkeypatch):
    with OpenAIServer() as server:
        model = model_at(server, name)
        for _ in range(2):
            with suppress(Rejected):
                asyncio.run(model.complete(REQUEST))
            monkeypatch.setattr("research_system.models.litellm_model.unlogged", lambda _, a: a)
    ours, plain = server.requests
    assert repr(ours) == repr(plain)


def test_litellm_prices_and_logs_a_call_only_for_a_programs_own_callback(monkeypatch):
    async def call():
        reply = await model.complete(REQUEST)
        await asyncio.sleep(0)
        await GLOBAL_LOGGING_WORKER.flush()
        return reply

    async def log(self, *args, **kwargs):
        done.append("logged")

    with OpenAIServer(lambda body: completion("Hello")) as server:
        model, done = model_at(server), []
        # Only now, when the environment is set that keeps it off the network.
        from litellm.litellm_core_utils.litellm_logging import Logging
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

        monkeypatch.setattr(Logging, "async_success_handler", log)
        monkeypatch.setattr(
            Logging, "response_cost_calculator", lambda *a, **k: done.append("priced")
        )
        reply = asyncio.run(call())
        assert not done
        monkeypatch.setattr("litellm.success_callback", [lambda *args: None])
        assert repr(asyncio.run(call())) == repr(reply)
    assert set(done) == {"priced", "logged"}


def test_a_thousand_calls_to_one_host_need_not_wait_for_a_connection():
    with OpenAIServer() as server:
        model_at(server)
    from litellm import constants

    assert constants.AIOHTTP_CONNECTOR_LIMIT_PER_HOST >= 1_000
