"""A request as arguments for LiteLLM, in the form that its model's provider wants."""

import json
import re
from functools import cache
from typing import Any, Literal

from research_system.config import ModelConfig
from research_system.errors import InputError
from research_system.files import Json
from research_system.models.failures import message_of
from research_system.models.listing import listing
from research_system.models.litellm_calls import litellm
from research_system.models.protocol import Message, Request
from research_system.text import to_json

OutputForm = Literal["json_schema", "json_object", "text"]
"""How JSON is asked for, from the strictest to what every server takes."""

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_GPT = re.compile(r"(?:openai|azure)/gpt-(\d)(?:\.(\d+))?(?!\d)")
# Some other hosts send `reasoning_content` and refuse to get it back.
_TAKES_REASONING = re.compile(r"deepseek|^(openai|hosted_vllm|moonshot|zai|openrouter)/")


class RequestWriter:
    def __init__(self, config: ModelConfig) -> None:
        self._config, listed = config, listing(config.name)
        self._sampling = sampling_of(config.name, config.temperature, config.reasoning_effort)
        # Mistral, and the chat templates of many local models, insist that roles alternate.
        self._alternates = not listed.reasons or "mistral" in config.name
        self._only_responses = listed.only_responses or "/responses/" in config.name
        self._is_listed = listed.price is not None

    def arguments(self, request: Request, form: OutputForm) -> dict[str, Any]:
        config, messages = self._config, self._messages(request)
        arguments: dict[str, Any] = {
            "model": config.name,
            "messages": messages,
            "max_tokens": request.max_tokens,
            "seed": request.seed,
            "timeout": config.timeout_seconds,
            "drop_params": True,
            # Retries happen where the ledger sees them.
            "num_retries": 0,
            "max_retries": 0,
            **self._sampling,
        }
        if "reasoning_effort" in self._sampling and not self._is_listed:
            arguments["allowed_openai_params"] = ["reasoning_effort"]
        if request.tools:
            functions = (
                {"name": t.name, "description": t.description, "parameters": t.json_schema}
                for t in request.tools
            )
            arguments["tools"] = [{"type": "function", "function": f} for f in functions]
        if self._only_responses or (request.tools and self._chat_refuses_tools()):
            provider, _, bare = config.name.partition("/")
            arguments["model"] = f"{provider}/responses/{bare.removeprefix('responses/')}"
            # So that the reasoning can go back, also where the provider may keep nothing.
            arguments["extra_body"] = {"store": False, "include": ["reasoning.encrypted_content"]}
        if (output := request.output) and form == "json_schema":
            schema = {"name": output.name, "schema": output.json_schema, "strict": True}
            arguments["response_format"] = {"type": form, form: schema}
        elif output:
            messages[0]["content"] += f"\n\nIts JSON schema: {to_json(output.json_schema)}"
            if form == "json_object":
                arguments["response_format"] = {"type": form}
        return arguments

    def _chat_refuses_tools(self) -> bool:
        """Chat Completions takes no tools with reasoning from GPT-5.4 on. From 5.6 it is on."""
        effort, gpt = self._config.reasoning_effort, _GPT.match(self._config.name)
        if not (gpt and self._is_listed) or self._sampling.get("reasoning_effort") == "none":
            return False
        return (int(gpt[1]), int(gpt[2] or 0)) >= ((5, 4) if effort else (5, 6))

    def _messages(self, request: Request) -> list[Json]:
        name, wire = self._config.name, list[Json]()
        for message in request.messages:
            follows = wire[-1]["role"] if wire else None
            if self._alternates and message.role == "user" and follows in ("user", "tool"):
                wire.append({"role": "assistant", "content": "Understood."})
            wire.append(_message(message))
        if name.startswith("deepseek/"):
            # It wants the field also in a turn that we wrote.
            for turn in (turn for turn in wire if turn["role"] == "assistant"):
                turn.setdefault("reasoning_content", " ")
        if "claude" in name:
            # Other providers cache unasked. A write costs extra, so only a loop marks its end.
            for marked in (wire[0], wire[-1]) if request.step == "agent" else (wire[0],):
                marked |= _CACHE_MARK
        return wire

    def thinking_of(self, message: Any) -> str:
        """What must go back with a reply's tool calls, as `Message.thinking` holds it."""
        if items := getattr(message, "reasoning_items", None):
            return json.dumps({"reasoning_items": items})
        if blocks := getattr(message, "thinking_blocks", None):
            return json.dumps(blocks)
        text = getattr(message, "reasoning_content", None)
        wanted = text and _TAKES_REASONING.search(self._config.name)
        return json.dumps({"reasoning_content": text}) if wanted else ""


def _message(message: Message) -> Json:
    wire: Json = {"role": message.role, "content": message.content}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    if message.thinking:
        thinking = json.loads(message.thinking)
        wire |= thinking if isinstance(thinking, dict) else {"thinking_blocks": thinking}
    if message.tool_calls:
        wire["content"] = message.content or None
        wire["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.tool_calls
        ]
    return wire


@cache
def sampling_of(name: str, temperature: float | None, effort: str | None) -> Json:
    """Those of the two settings that the model takes. Only they are sent, and only they logged."""
    is_listed = listing(name).price is not None
    sent: Json = {}
    if effort and (not is_listed or _mapped(name, reasoning_effort=effort) != _mapped(name)):
        sent["reasoning_effort"] = effort
    if temperature is not None:
        mapped = _mapped(name, temperature=temperature, **sent)
        thinks = mapped.get("thinking", {}).get("type") in ("enabled", "adaptive")
        if "temperature" in mapped and not (thinks and "claude" in name):
            sent["temperature"] = temperature
    return sent


def _mapped(name: str, **settings: Any) -> Json:
    """What LiteLLM would send the provider for these settings."""
    provider, _, model = name.partition("/")
    if not model:
        model, provider = name, litellm.model_cost.get(name, {}).get("litellm_provider", "")
    if provider not in litellm.provider_list:
        return settings
    try:
        mapped: Json = litellm.get_optional_params(
            model=model, custom_llm_provider=provider, drop_params=True, **settings
        )
    except litellm.exceptions.BadRequestError as error:
        raise InputError(f"{name}: {message_of(error)}") from None
    return mapped


@cache
def thinking_budget(name: str, effort: str | None) -> int:
    """The tokens that an effort is turned into, for a provider that wants `max_tokens` above it."""
    thinking = _mapped(name, reasoning_effort=effort).get("thinking", {}) if effort else {}
    return int(thinking.get("budget_tokens", 0))
