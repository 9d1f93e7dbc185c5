"""Any model that LiteLLM can reach."""

import email.utils
import json
import logging
import os
import re
import time
import warnings
from typing import Any, NamedTuple

import litellm
import openai
from litellm import exceptions

from research_system.budget import Price, Usage
from research_system.config import ModelConfig
from research_system.errors import FatalError, InputError
from research_system.models.litellm_calls import unlogged
from research_system.models.protocol import (
    ContextOverflow,
    Dropped,
    Message,
    RateLimited,
    Rejected,
    Reply,
    Request,
    TimedOut,
    ToolCall,
    Unavailable,
)
from research_system.relayed import CallLost, relayed
from research_system.text import encodable, one_line

# It would print help to stdout, where --json promises one JSON value.
litellm.suppress_debug_info = True
# Its housekeeping speaks up after a second asyncio.run(), and when a call is cancelled early.
logging.getLogger("LiteLLM").addFilter(lambda r: "event loop changed" not in str(r.msg))
warnings.filterwarnings("ignore", r"coroutine '.*(acompletion|async_completion)\w*' was never")

_PREFIX = re.compile(r"litellm\.\w+: (?:\w+Error: )?")
# Wordings that LiteLLM passes on as a plain bad request.
_TOO_LONG = re.compile(
    r"exceeds the context window|longer than the maximum model length"
    r"|context length is only|maximum context length",
    re.IGNORECASE,
)
# These come as a 429 or a 400, and no retry or other worker can get past them.
# Gemini has OpenAI's words for a limit that passes in a minute.
_NO_ACCOUNT = re.compile(
    r"OpenAIException - You exceeded your current quota|credit balance is too low"
)
# Shorter ones are stand-ins for local servers, and would be found in ordinary words.
_SHORTEST_SECRET = 8


class Listing(NamedTuple):
    price: Price | None
    context: int | None
    reasons: bool
    output: int | None
    """The most tokens that a reply may have."""


def listing(name: str) -> Listing:
    """What the table that ships with LiteLLM says of a model."""
    provider, _, bare = name.partition("/")
    entry = litellm.model_cost.get(name, {})
    # Not get_model_info(): it guesses from similar names, asks servers, and calls the unknown free.
    if not entry and provider == litellm.model_cost.get(bare, {}).get("litellm_provider"):
        entry = litellm.model_cost[bare]
    keys = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
    given, output, cached = (entry.get(key) for key in keys)
    price = None
    if given is not None and output is not None:
        price = Price(*(round(usd * 1e6, 6) for usd in (given, output, cached or given)))
    reasons = bool(entry.get("supports_reasoning"))
    return Listing(price, entry.get("max_input_tokens"), reasons, entry.get("max_output_tokens"))


class LiteLLMModel:
    def __init__(self, config: ModelConfig, section: str) -> None:
        self._config = config
        try:
            litellm.get_llm_provider(config.name, api_base=config.api_base)
        except exceptions.BadRequestError as error:
            raise InputError(
                f"LiteLLM does not know the provider of {config.name!r}. Write it as"
                " provider/model, such as openai/gpt-4o-mini."
            ) from error
        self._key = _find_key(config, section)
        keys = [self._key or "", *(v for name, v in os.environ.items() if name.endswith("_KEY"))]
        self._secrets = [key.strip() for key in keys if len(key.strip()) >= _SHORTEST_SECRET]

    async def complete(self, request: Request) -> Reply:
        try:
            return await relayed(self._complete, request)
        except CallLost:
            raise Dropped(f"the process that called {self._config.name} ended") from None

    async def _complete(self, request: Request) -> Reply:
        try:
            response = await litellm.acompletion(
                **unlogged("acompletion", self._arguments(request))
            )
        except Exception as error:
            # Not chained: the cause may quote the key.
            raise self._translate(error) from None
        if not response.choices:
            raise Unavailable(f"{self._config.name} sent a reply with no message")
        choice = response.choices[0]
        calls = tuple(
            ToolCall(*(encodable(t or "") for t in (c.id, c.function.name, c.function.arguments)))
            for c in choice.message.tool_calls or ()
        )
        blocks = getattr(choice.message, "thinking_blocks", None)
        thinking = json.dumps(blocks) if blocks and calls else ""
        content = encodable(choice.message.content or "")
        message = Message("assistant", content, calls, thinking=thinking)
        return Reply(message, _usage(response), truncated=choice.finish_reason == "length")

    def _arguments(self, request: Request) -> dict[str, Any]:
        config = self._config
        arguments: dict[str, Any] = {
            "model": config.name,
            "messages": _conversation(request.messages),
            "max_tokens": request.max_tokens,
            "seed": request.seed,
            "temperature": config.temperature,
            "reasoning_effort": config.reasoning_effort,
            "api_base": config.api_base,
            "api_key": self._key,
            "timeout": config.timeout_seconds,
            "drop_params": True,
            # Retries happen where the ledger sees them.
            "num_retries": 0,
            "max_retries": 0,
        }
        if request.tools:
            arguments["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.json_schema,
                    },
                }
                for tool in request.tools
            ]
        if output := request.output:
            arguments["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": output.name, "schema": output.json_schema, "strict": True},
            }
        elif request.json_mode:
            arguments["response_format"] = {"type": "json_object"}
        return {key: value for key, value in arguments.items() if value is not None}

    def _translate(self, error: Exception) -> Exception:
        said = encodable(one_line(str(error)))
        for secret in self._secrets:
            said = said.replace(secret, "[key]")
        text = f"{self._config.name}: {_PREFIX.sub('', said)}"[:400]
        status = getattr(error, "status_code", None) or 500
        if isinstance(error, exceptions.ContextWindowExceededError) or _TOO_LONG.search(said):
            return ContextOverflow(text)
        if isinstance(error, openai.APITimeoutError):
            return TimedOut(text)
        if status in (401, 402, 403, 404) or _NO_ACCOUNT.search(said):
            return FatalError(f"{text.rstrip('.')}. Check the model's name, key and account.")
        if status == 429:
            return RateLimited(text, retry_after(error))
        return Unavailable(text) if status >= 500 else Rejected(text)


def _find_key(config: ModelConfig, section: str) -> str | None:
    """The key to send, or None where LiteLLM reads the provider's own variable."""
    if config.api_key_env:
        if not (key := os.environ.get(config.api_key_env, "").strip()):
            raise InputError(f"{section}.api_key_env names a variable that is not set.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{config.api_key_env} holds characters that no key has.")
        return key
    if config.api_base:
        # A provider's key must not go to another address unasked. The client insists on some key.
        return "no-key"
    missing = litellm.validate_environment(config.name)["missing_keys"]
    # An empty variable, as CI gives to a fork, is no key. An address has a default.
    provider = litellm.get_llm_provider(config.name)[1].upper()
    empty = [name for name in [f"{provider}_API_KEY"] if os.environ.get(name) == ""]
    if needed := [name for name in missing or empty if not name.endswith("OLLAMA_API_BASE")]:
        raise InputError(
            f"{config.name} needs {', '.join(needed)} in the environment. For a server of your"
            f" own, give its address: --set {section}.api_base=URL."
        )
    return None


def _conversation(messages: tuple[Message, ...]) -> list[dict[str, Any]]:
    wire: list[dict[str, Any]] = []
    for message in messages:
        # Mistral, and the chat templates of many local models, insist that roles alternate.
        if message.role == "user" and wire and wire[-1]["role"] in ("user", "tool"):
            wire.append({"role": "assistant", "content": "Understood."})
        wire.append(_wire(message))
    return wire


def _wire(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    if message.thinking:
        wire["thinking_blocks"] = json.loads(message.thinking)
    if message.tool_calls:
        wire["content"] = message.content or None
        wire["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.tool_calls
        ]
    return wire


def _usage(response: Any) -> Usage | None:
    usage = getattr(response, "usage", None)
    # LiteLLM fills in zeros where the provider sent nothing.
    if not usage or not usage.prompt_tokens or usage.prompt_tokens < 0:
        return None
    cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
    return Usage(usage.prompt_tokens, max(usage.completion_tokens or 0, 0), cached)


def retry_after(error: Exception) -> float | None:
    """Seconds to wait. The header holds either seconds or a date."""
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str(headers.get("retry-after", ""))
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(email.utils.mktime_tz(date) - time.time(), 0.0) if date else None
