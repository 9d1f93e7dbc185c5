"""Google's generateContent."""

import json

from tests.support.openai_server import error
from tests.support.providers.base import Provider, require, text_of, tokens

_SIGNATURE = "c2lnbmVk" * 60


def _get(fields, snake):
    """Google reads a field's name in either style."""
    first, *rest = snake.split("_")
    return fields.get(snake, fields.get(first + "".join(map(str.title, rest))))


class Gemini(Provider):
    name, served = "gemini/gemini-3.8-flash", "gemini-3.8-flash-001"
    prices, least_cached = (0.75, 3.75, 0.075, 0.75), 2_048

    def bad_request(self, message):
        return error(400, message, code=400)

    def answer(self, path, body):
        require(":generateContent" in path, f"no route {path}")
        config, contents = _get(body, "generation_config"), body["contents"]
        tools = [f for tool in body.get("tools", ()) for f in _get(tool, "function_declarations")]
        schemas = json.dumps(
            [[f.get("parameters") for f in tools], _get(config, "response_schema")]
        )
        require("additionalProperties" not in schemas, 'Unknown name "additionalProperties"')
        turns, unanswered = [], 0
        for content in contents:
            calls = [part for part in content["parts"] if _get(part, "function_call")]
            results = [_get(part, "function_response") for part in content["parts"]]
            require(sum(map(bool, results)) == unanswered, "each function call needs one response")
            unanswered = len(calls)
            if calls and self.thinking:
                signed = _get(calls[0], "thought_signature") == _SIGNATURE
                require(signed, "Function call is missing a thought_signature")
            for part, result in zip(content["parts"], results, strict=True):
                if result:
                    said = result["response"]
                    turns.append(("tool", said.get("content") or json.dumps(said)))
                elif part.get("text") and not part.get("thought"):
                    role = "assistant" if content["role"] == "model" else "user"
                    turns.append((role, part["text"]))
        system = text_of(_get(body, "system_instruction")["parts"])
        limit = _get(config, "max_output_tokens")
        written = self.write(system, turns, [tool["name"] for tool in tools], limit)
        sizes = [
            (b, tokens(json.dumps(b).replace(_SIGNATURE, ""))) for b in (tools, system, *contents)
        ]
        counted = self.charge(sizes, written)
        parts = [
            {"functionCall": {"name": name, "args": given}} for _, name, given in written.calls
        ]
        if parts and self.thinking:
            parts[0]["thoughtSignature"] = _SIGNATURE
        content = {"role": "model", "parts": [{"text": written.text}] * bool(written.text) + parts}
        usage = {
            "promptTokenCount": counted.total,
            "cachedContentTokenCount": counted.read,
            "candidatesTokenCount": written.tokens - written.thought,
            "thoughtsTokenCount": written.thought,
            "totalTokenCount": counted.total + written.tokens,
        }
        candidate = {"content": content, "finishReason": "MAX_TOKENS" if written.cut else "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": self.served}
