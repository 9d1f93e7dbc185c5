"""One of OpenAI's newest models, which takes tools only through the Responses API."""

import json

from tests.support.providers.base import require, text_of, tokens
from tests.support.providers.chat import OpenAIChat


class OpenAIResponses(OpenAIChat):
    name, served, prices = "openai/gpt-6-luna", "gpt-6-luna-2026-09-01", (0.1, 0.5, 0.01, 0.125)
    settings = ()

    def check(self, body):
        super().check(body)
        require(
            not body.get("tools") or body.get("reasoning_effort") == "none",
            "Function tools with reasoning are not supported in /v1/chat/completions",
        )

    def answer(self, path, body):
        if not path.endswith("/responses"):
            return super().answer(path, body)
        require(not body.keys() & {"seed", "temperature", "max_tokens"}, "Unsupported parameter")
        turns, reasoning = [], None
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "reasoning":
                kept = body.get("store", True) or item.get("encrypted_content")
                require(kept, "Items are not persisted when `store` is set to false")
                reasoning = item["id"]
            elif kind == "function_call":
                require(
                    reasoning or not self.thinking,
                    "function_call was provided without its required 'reasoning' item",
                )
            elif kind == "function_call_output":
                turns, reasoning = [*turns, ("tool", text_of(item["output"]))], None
            else:
                turns.append((item["role"], text_of(item["content"])))
        system = body.get("instructions") or turns.pop(0)[1]
        tools = body.get("tools", [])
        written = self.write(system, turns, [t["name"] for t in tools], body["max_output_tokens"])
        blocks = [
            (item, self.thinking if item.get("type") == "reasoning" else tokens(item))
            for item in [{"tools": tools, "system": system}, *body["input"]]
        ]
        counted = self.charge(blocks, written)
        usage = {
            "input_tokens": counted.total,
            "input_tokens_details": {
                "cached_tokens": counted.read,
                "cache_write_tokens": counted.written,
            },
            "output_tokens": written.tokens,
            "output_tokens_details": {"reasoning_tokens": written.thought},
            "total_tokens": counted.total + written.tokens,
        }
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": self.served,
            "status": "incomplete" if written.cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if written.cut else None,
            "output": list(self._output(written, body)),
            "usage": usage,
        }

    def _output(self, written, body):
        number = next(self._ids)
        if self.thinking:
            sealed = "reasoning.encrypted_content" in body.get("include", ())
            item = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
            yield item | ({"encrypted_content": "x" * 5 * self.thinking} if sealed else {})
        if written.text:
            content = [{"type": "output_text", "text": written.text, "annotations": []}]
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            yield item | {"status": "completed", "content": content}
        for id, name, given in written.calls:
            item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
            yield item | {"arguments": json.dumps(given), "status": "completed"}
