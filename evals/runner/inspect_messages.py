"""The pipeline's requests and replies in Inspect's types."""

from functools import cache, lru_cache
from weakref import WeakKeyDictionary

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    ResponseSchema,
    StopReason,
)
from inspect_ai.tool import ToolCall as InspectToolCall
from inspect_ai.tool import ToolInfo, ToolParams
from inspect_ai.util import JSONSchema
from pydantic import TypeAdapter, ValidationError

from research_system.budget import Usage
from research_system.files import Json
from research_system.models.protocol import Message, Reply, Request, Schema, ToolCall
from research_system.text import to_json

_ARGUMENTS = TypeAdapter(Json)
# A message keeps one id from call to call, or Inspect logs the whole conversation each time.
_CONVERTED: WeakKeyDictionary[Message, ChatMessage] = WeakKeyDictionary()


def chat_message(message: Message) -> ChatMessage:
    if message not in _CONVERTED:
        _CONVERTED[message] = _convert(message)
    return _CONVERTED[message]


def _convert(message: Message) -> ChatMessage:
    if message.role == "system":
        return ChatMessageSystem(content=message.content)
    if message.role == "user":
        return ChatMessageUser(content=message.content)
    if message.role == "tool":
        return ChatMessageTool(content=message.content, tool_call_id=message.tool_call_id)
    calls = [_tool_call(call) for call in message.tool_calls]
    return ChatMessageAssistant(content=message.content, tool_calls=calls or None)


def _tool_call(call: ToolCall) -> InspectToolCall:
    try:
        return InspectToolCall(call.id, call.name, _ARGUMENTS.validate_json(call.arguments or "{}"))
    except ValidationError:
        cause = f"The arguments are not a JSON object: {call.arguments!a:.2000}"
        return InspectToolCall(call.id, call.name, {}, parse_error=cause)


@cache
def tool_info(tool: Schema) -> ToolInfo:
    parameters = ToolParams.model_validate(tool.json_schema)
    return ToolInfo(name=tool.name, description=tool.description, parameters=parameters)


# JSON actions make a new schema at each step.
@lru_cache(maxsize=32)
def _response_schema(output: Schema) -> ResponseSchema:
    schema = JSONSchema.model_validate(output.json_schema)
    return ResponseSchema(name=output.name, json_schema=schema, strict=True)


def generate_config(request: Request, sampling: Json) -> GenerateConfig:
    """Inspect's retries and cache are off, since the ledger must see every attempt."""
    return GenerateConfig(
        max_tokens=request.max_tokens,
        seed=request.seed,
        response_schema=_response_schema(request.output) if request.output else None,
        max_retries=0,
        cache=False,
        # Waiting for a connection would run down a worker's clock; max_samples bounds the load.
        max_connections=1_000,
        **sampling,
    )


def model_output(name: str, reply: Reply) -> ModelOutput:
    message, usage = chat_message(reply.message), reply.usage
    assert isinstance(message, ChatMessageAssistant)
    stop: StopReason = "tool_calls" if message.tool_calls else "stop"
    stop = "content_filter" if reply.refusal else "max_tokens" if reply.truncated else stop
    choice = ChatCompletionChoice(message=message, stop_reason=stop)
    counted = usage and ModelUsage(
        input_tokens=usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        input_tokens_cache_write=usage.cache_write_tokens or None,
        reasoning_tokens=usage.thinking_tokens or None,
        input_tokens_cache_read=usage.cached_tokens or None,
        output_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
    )
    return ModelOutput(model=reply.served_by or name, choices=[choice], usage=counted or None)


def reply_of(output: ModelOutput) -> Reply:
    """The reply of one of Inspect's own providers."""
    calls = tuple(
        ToolCall(call.id, call.function, "{" if call.parse_error else to_json(call.arguments))
        for call in output.message.tool_calls or ()
    )
    usage = None
    if (counted := output.usage) and counted.total_tokens:
        read, written = counted.input_tokens_cache_read or 0, counted.input_tokens_cache_write or 0
        given = counted.input_tokens + read + written
        out = max(counted.output_tokens, counted.total_tokens - given)
        usage = Usage(given, out, read, written, counted.reasoning_tokens or 0)
    thought = usage.thinking_tokens if usage else 0
    message = Message("assistant", output.message.text, calls, thinking_tokens=thought)
    # The provider's own message goes back to it, with any reasoning blocks that it requires.
    _CONVERTED[message] = output.message
    refusal = (output.completion or "blocked") if output.stop_reason == "content_filter" else ""
    return Reply(message, usage, output.stop_reason == "max_tokens", refusal, output.model)
