"""Anthropic's Messages API."""

import json

from research_system.files import digest
from tests.support.openai_server import Response
from tests.support.providers.base import Provider, require, text_of, tokens

_FIELDS = {"model", "messages", "system", "max_tokens", "temperature", "thinking", "tools"}
_FIELDS |= {"tool_choice", "output_config", "output_format", "stream"}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(value):
    if isinstance(value, dict):
        return {key: _unmarked(v) for key, v in value.items() if key != "cache_control"}
    return list(map(_unmarked, value)) if isinstance(value, list) else value


def _signature(before):
    return digest(json.dumps(_unmarked(before), sort_keys=True)) * 40


class Anthropic(Provider):
    """A model that always thinks, and binds each thought to all that came before it."""

    name, served = "anthropic/claude-sonnet-5-5", "claude-sonnet-5-5"
    prices, least_cached = (2, 10, 0.1, 2.5), 512

    def model(self, **settings):
        return super().model(api_base=self.url.removesuffix("/v1"), **settings)

    def bad_request(self, message):
        problem = {"type": "invalid_request_error", "message": message}
        return Response({"type": "error", "error": problem}, 400)

    def check(self, body):
        require("temperature" not in body, "`temperature` is deprecated for this model")
        require(body.get("thinking", {}).get("type") != "enabled", "use adaptive thinking")
        forced = body.get("tool_choice", {}).get("type") in ("tool", "any")
        require(not forced, "tool_choice may not force a tool while thinking is on")

    def answer(self, path, body):
        require(path.endswith("/v1/messages"), f"no route {path}")
        require(body.keys() <= _FIELDS, f"Extra inputs: {sorted(body.keys() - _FIELDS)}")
        require(body["messages"][-1]["role"] == "user", "This model does not support prefill")
        self.check(body)
        tools, system = body.get("tools", []), _blocks(body.get("system", []))
        blocks, turns = [*tools, *system], []
        for message in body["messages"]:
            content = _blocks(message["content"])
            kinds = [block["type"] for block in content]
            if self.thinking and "tool_use" in kinds:
                require(kinds[0] == "thinking", "Expected `thinking`, but found `tool_use`")
            for block in content:
                if block["type"] == "thinking":
                    require(
                        block["signature"] == _signature(blocks),
                        "Invalid `signature` in `thinking` block: what came before it has changed",
                    )
                elif block["type"] == "tool_result":
                    turns.append(("tool", text_of(block["content"])))
                elif block["type"] == "text":
                    require(block["text"].strip(), "text content blocks must be non-empty")
                    turns.append((message["role"], block["text"]))
                blocks.append(block)
        marks = [at for at, block in enumerate(blocks) if block != _unmarked(block)]
        require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        names = [tool["name"] for tool in tools]
        written = self.write(text_of(system), turns, names, body["max_tokens"])
        sizes = [
            (block, self.thinking if block.get("type") == "thinking" else tokens(block))
            for block in _unmarked(blocks)
        ]
        counted = self.charge(sizes, written, marks)
        thought = {"type": "thinking", "thinking": "", "signature": _signature(blocks)}
        content = [thought] * bool(self.thinking)
        content += [{"type": "text", "text": written.text}] * bool(written.text)
        content += [
            {"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in written.calls
        ]
        usage = {
            "input_tokens": counted.total - counted.read - counted.written,
            "cache_read_input_tokens": counted.read,
            "cache_creation_input_tokens": counted.written,
            "output_tokens": written.tokens,
        }
        reason = "max_tokens" if written.cut else "tool_use" if written.calls else "end_turn"
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.served}
        return head | {"content": content, "stop_reason": reason, "usage": usage}


class AnthropicWithBudget(Anthropic):
    """An earlier model, which thinks when it is given a budget for that."""

    name, served = "anthropic/claude-haiku-4-5", "claude-haiku-4-5-20251001"
    prices, least_cached = (1, 5, 0.1, 1.25), 4_096
    settings = (("reasoning_effort", "medium"), ("temperature", 0))

    def check(self, body):
        budget = body.get("thinking", {}).get("budget_tokens", 0)
        require(1_024 <= budget < body["max_tokens"], "`max_tokens` must exceed `budget_tokens`")
        require(body.get("temperature", 1) == 1, "`temperature` may only be 1 with thinking")
