"""Model calls on a tape: what makes two requests the same, and what is kept of a reply."""

from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from research_system import languages, text
from research_system.budget import Usage
from research_system.errors import FatalError, describe
from research_system.files import digest, read_text
from research_system.models import extractive, protocol
from research_system.models.catalog import Endpoint
from research_system.models.protocol import Message, Reply, Request, ToolCall
from research_system.recording.tape import Call, Player
from research_system.trace import Span

_FAILURES: dict[str, type[protocol.ModelError]] = {
    "rate_limited": protocol.RateLimited,
    "unavailable": protocol.Unavailable,
    "timed_out": protocol.TimedOut,
    "context_overflow": protocol.ContextOverflow,
    "refused": protocol.Refused,
    "rejected": protocol.Rejected,
}


class _Result(BaseModel):
    content: str = ""
    tool_calls: list[tuple[str, str, str]] = []
    thinking: str = ""
    usage: Annotated[tuple[int, ...], Field(min_length=3, max_length=5)] | None = None
    truncated: bool = False
    refusal: str = ""
    served_by: str = ""
    failure: str | None = None
    """Only its kind. A provider's message may quote a key, a header or an account."""
    retry_after: float | None = None


def request_key(endpoint: Endpoint, request: Request) -> str:
    """Stored recordings depend on this staying as it is. The address is no part of it."""
    config = endpoint.config
    version = _embedded_version() if endpoint.embedded else config.version
    temperature = None if config.temperature is None else float(config.temperature)
    sampling = text.to_json([temperature, config.reasoning_effort, request.seed])
    # A fallback may have the first model's name, and its reply must never replay as that model's.
    name = f"{config.name} as a fallback" if endpoint.fallback_for else config.name
    return digest(name, version or "", sampling, *(part.hash for part in request.parts))


async def complete(player: Player, endpoint: Endpoint, request: Request, span: Span) -> Reply:
    """One attempt, from a tape or else live."""
    key = request_key(endpoint, request)
    if recorded := player.find(key, lambda call: _fits(call, request, endpoint)):
        span.details["replayed"] = True
        return _reply(_read(await player.play(recorded)), endpoint)
    call = Call(key=key, step=request.step, max_tokens=request.max_tokens)
    async with player.live(call):
        try:
            reply = await endpoint.model.complete(request)
        except tuple(_FAILURES.values()) as error:
            kind = next(name for name, type_ in _FAILURES.items() if isinstance(error, type_))
            call.result = _kept(failure=kind, retry_after=getattr(error, "retry_after", None))
            raise
        call.result = _kept(
            content=reply.message.content,
            tool_calls=list(map(astuple, reply.message.tool_calls)),
            thinking=reply.message.thinking,
            usage=reply.usage and astuple(reply.usage),
            truncated=reply.truncated,
            refusal=reply.refusal,
            served_by=reply.served_by,
        )
    return reply


def _fits(call: Call, request: Request, endpoint: Endpoint) -> bool:
    """What is left of the budget sets `max_tokens`, and a reply that it never cut still holds."""
    if call.max_tokens == request.max_tokens or call.result is None:
        return True
    result = _read(call.result)
    # The embedded model writes to the length that it is given.
    if endpoint.embedded or result.truncated:
        return False
    if result.failure:
        return issubclass(_FAILURES[result.failure], protocol.Transient)
    return (result.usage[1] if result.usage else call.max_tokens) <= request.max_tokens


def _kept(**fields: Any) -> dict[str, Any]:
    return _Result(**fields).model_dump(mode="json", exclude_defaults=True)


def _read(kept: dict[str, Any]) -> _Result:
    try:
        result = _Result.model_validate(kept)
    except ValidationError as error:
        raise FatalError(f"The recording is damaged: {describe(error)}.") from error
    if result.failure not in (None, *_FAILURES):
        raise FatalError(f"The recording is damaged: {result.failure!r:.40} is no kind of failure.")
    return result


def _reply(result: _Result, endpoint: Endpoint) -> Reply:
    if result.failure:
        failure = _FAILURES[result.failure](f"{endpoint.config.name} failed when it was recorded")
        if isinstance(failure, protocol.Transient):
            failure.retry_after = result.retry_after
        raise failure
    calls = tuple(ToolCall(*call) for call in result.tool_calls)
    usage = Usage(*result.usage) if result.usage else None
    thought = usage.thinking_tokens if usage else 0
    message = Message("assistant", result.content, calls, None, result.thinking, thought)
    return Reply(message, usage, result.truncated, result.refusal, result.served_by)


@cache
def _embedded_version() -> str:
    """Its rules are its weights."""
    folders = (Path(package.__file__ or "").parent for package in (extractive, languages))
    rules = [file for folder in folders for file in sorted(folder.glob("*.py"))]
    return digest(*map(read_text, [*rules, Path(text.__file__)]))
