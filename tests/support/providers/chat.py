"""Chat Completions, as OpenAI, DeepSeek and vLLM serve it."""

import json
from itertools import pairwise

from tests.support.providers.base import Provider, require, require_strict, text_of, tokens


class _Chat(Provider):
    def answer(self, path, body):
        require(path.endswith("/chat/completions"), f"no route {path}")
        messages, tools = body["messages"], body.get("tools", [])
        unanswered = []
        for message in messages:
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "a tool message answers no call")
                unanswered.remove(message["tool_call_id"])
            else:
                require(not unanswered, "tool_calls must be followed by tool messages")
                unanswered = [call["id"] for call in message.get("tool_calls") or ()]
        self.check(body)
        system, *turns = [(m["role"], text_of(m.get("content"))) for m in messages]
        limit = body.get("max_completion_tokens") or body["max_tokens"]
        written = self.write(system[1], turns, [tool["function"]["name"] for tool in tools], limit)
        counted = self.charge([(block, tokens(block)) for block in [tools, *messages]], written)
        said = {"role": "assistant", "content": written.text or None}
        if written.calls:
            said["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
                for id, n, a in written.calls
            ]
        usage = {"prompt_tokens": counted.total, "completion_tokens": written.tokens}
        usage["total_tokens"] = counted.total + written.tokens
        self.finish(said, usage, counted, written)
        reason = "length" if written.cut else "tool_calls" if written.calls else "stop"
        choices = [{"index": 0, "message": said, "finish_reason": reason}]
        head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1}
        return head | {"model": self.served, "choices": choices, "usage": usage}


class OpenAIChat(_Chat):
    name, served, prices = "openai/gpt-5.2", "gpt-5.2-2025-12-11", (1.75, 14, 0.175, 1.75)
    settings = (("reasoning_effort", "medium"),)

    def check(self, body):
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'")
        require(body.get("temperature", 1) == 1, "Unsupported value: 'temperature'")
        known = {"role", "content", "tool_calls", "tool_call_id"}
        require(all(m.keys() <= known for m in body["messages"]), "Unknown parameter in messages")
        if schema := body.get("response_format", {}).get("json_schema"):
            require_strict(schema["schema"])

    def finish(self, said, usage, counted, written):
        usage["prompt_tokens_details"] = {"cached_tokens": counted.read}
        if self.prices[3] > self.prices[0]:
            usage["prompt_tokens_details"]["cache_write_tokens"] = counted.written
        usage["completion_tokens_details"] = {"reasoning_tokens": written.thought}


class DeepSeek(_Chat):
    name, served = "deepseek/deepseek-v4-flash", "deepseek-v4-flash"
    prices, least_cached = (0.3, 1.2, 0.006, 0.3), 64

    def check(self, body):
        form = body.get("response_format", {}).get("type")
        require(form != "json_schema", "This response_format type is unavailable now")
        said = json.dumps(body["messages"]).lower()
        require(form != "json_object" or "json" in said, "Prompt must contain the word 'json'")
        for message in body["messages"] if self.thinking and body.get("tools") else ():
            if message["role"] == "assistant":
                given = message.get("reasoning_content")
                whole = given == self.thought() if message.get("tool_calls") else given
                require(whole, "The reasoning_content in the thinking mode must be passed back")

    def finish(self, said, usage, counted, written):
        said["reasoning_content"] = self.thought()
        usage["prompt_cache_hit_tokens"] = counted.read
        usage["prompt_cache_miss_tokens"] = counted.total - counted.read
        usage["completion_tokens_details"] = {"reasoning_tokens": written.thought}


class Vllm(_Chat):
    """A model that LiteLLM does not list, with no parser for its thinking."""

    name, served = "hosted_vllm/thinker-32b", "thinker-32b"
    settings = (("input_price", 1), ("output_price", 5))
    context = 32_768

    def check(self, body):
        asked = tokens(body["messages"]) + body["max_tokens"]
        require(asked <= self.context, f"This model's maximum context length is {self.context}")
        roles = [message["role"] for message in body["messages"]]
        for before, role in pairwise(roles):
            require(role != "user" or before in ("system", "assistant"), "roles must alternate")

    def finish(self, said, usage, counted, written):
        if self.thinking:
            # The chat template holds the opening tag.
            thought = 'An object like {"a": 1} is needed. ' + self.thought()
            ended = written.thought < written.tokens
            said["content"] = thought + f"\n</think>\n\n{written.text}" * ended

    def write(self, system, turns, tools, limit):
        """Its chat template drops the thinking of earlier turns."""
        plain = [(r, t.rpartition("</think>")[2] if r == "assistant" else t) for r, t in turns]
        return super().write(system, plain, tools, limit)
