"""Any model that LiteLLM can reach."""

import os
import re
from typing import Any, get_args

from research_system.budget import Usage
from research_system.config import ModelConfig
from research_system.errors import InputError
from research_system.masking import mask, remember
from research_system.models.failures import failure_of
from research_system.models.litellm_calls import litellm, model_that_answered, unlogged
from research_system.models.litellm_requests import OutputForm, RequestWriter
from research_system.models.protocol import (
    Message,
    ModelError,
    Rejected,
    Reply,
    Request,
    ToolCall,
    Unavailable,
)
from research_system.models.schemas import thinking_in
from research_system.text import BYTES_PER_TOKEN, count_tokens, encodable, one_line

_FORMS: tuple[OutputForm, ...] = get_args(OutputForm)
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object)|structured output", re.I)
_ABOUT_SETTINGS = re.compile(r"max_(\w+_)?tokens|temperature|reasoning", re.I)
_accepted: dict[tuple[str, str | None], OutputForm] = {}
"""By model and address, the form in which its server has given JSON."""


class LiteLLMModel:
    def __init__(self, config: ModelConfig, section: str) -> None:
        self._config = config
        try:
            litellm.get_llm_provider(config.name, api_base=config.api_base)
        except litellm.exceptions.BadRequestError as error:
            raise InputError(
                f"LiteLLM does not know the provider of {config.name!r}. Write it as"
                " provider/model, such as openai/gpt-6-luna."
            ) from error
        self._key = _find_key(config, section)
        remember(self._key or "")
        self._writer = RequestWriter(config)

    async def complete(self, request: Request) -> Reply:
        """Where the server refuses a schema, ask for JSON in a plainer way, and keep to that."""
        if not request.output:
            return await self._send(request, "text")
        server = self._config.name, self._config.api_base
        forms = list(_FORMS[_FORMS.index(_accepted.get(server, _FORMS[0])) :])
        while True:
            try:
                reply = await self._send(request, form := forms.pop(0))
            except ModelError as error:
                if not (forms and _may_be_about_format(error, proven=server in _accepted)):
                    raise
            else:
                _accepted[server] = form
                return reply

    async def _send(self, request: Request, form: OutputForm) -> Reply:
        name, arguments = self._config.name, self._writer.arguments(request, form)
        address = {"api_base": self._config.api_base, "api_key": self._key}
        arguments |= {key: value for key, value in address.items() if value}
        try:
            response = await litellm.acompletion(**(sent := unlogged("acompletion", arguments)))
        except Exception as error:
            # Not chained: the cause may quote the key.
            raise failure_of(error, name, self._key) from None
        if not response.choices:
            raise Unavailable(f"{name} sent a reply with no message")
        choice = response.choices[0]
        said, truncated = choice.message, choice.finish_reason == "length"
        calls = tuple(
            ToolCall(*(encodable(t or "") for t in (c.id, c.function.name, c.function.arguments)))
            for c in said.tool_calls or ()
        )
        content = mask(encodable(said.content or ""))
        shown = getattr(said, "reasoning_content", None) or thinking_in(content, truncated)
        thought = count_tokens(encodable(shown))
        if getattr(said, "thinking_blocks", None) and response.usage:
            # A signed block holds a summary of the thinking, or nothing of it.
            visible = Message("assistant", content, calls).size // BYTES_PER_TOKEN
            thought = max(thought, response.usage.completion_tokens - visible)
        usage = _usage(response, thought)
        message = Message(
            "assistant",
            content,
            calls,
            thinking=self._writer.thinking_of(said) if calls else "",
            thinking_tokens=usage.thinking_tokens if usage else 0,
        )
        served_by = encodable(model_that_answered(sent) or response.model or "")
        return Reply(message, usage, truncated, _refusal(choice), served_by)


def _may_be_about_format(error: ModelError, *, proven: bool) -> bool:
    """Servers refuse a format in many wordings, so until one has worked any refusal may be that."""
    if type(error) in (Rejected, Unavailable) and _ABOUT_FORMAT.search(str(error)):
        return True
    return type(error) is Rejected and not (proven or _ABOUT_SETTINGS.search(str(error)))


def _refusal(choice: Any) -> str:
    fields = getattr(choice.message, "provider_specific_fields", None) or {}
    if said := getattr(choice.message, "refusal", None) or fields.get("refusal"):
        return encodable(one_line(str(said)))
    return "a safety filter blocked it" if choice.finish_reason == "content_filter" else ""


def _usage(response: Any, thought: int) -> Usage | None:
    usage = getattr(response, "usage", None)
    # LiteLLM fills in zeros where the provider sent nothing.
    if not usage or not usage.prompt_tokens or usage.prompt_tokens < 0:
        return None
    output = max(usage.completion_tokens or 0, 0)
    read, written = (
        getattr(usage.prompt_tokens_details, name, None) or 0
        for name in ("cached_tokens", "cache_write_tokens")
    )
    counted = getattr(usage.completion_tokens_details, "reasoning_tokens", None) or 0
    return Usage(usage.prompt_tokens, output, read, written, min(max(counted, thought), output))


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
