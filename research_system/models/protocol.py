"""What the pipeline needs of a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

from research_system.budget import Usage
from research_system.config import Role
from research_system.files import digest
from research_system.text import BYTES_PER_TOKEN, size, to_json

_FRAME_BYTES = 16


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be broken."""


@dataclass(frozen=True, eq=False)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    thinking: str = ""
    """Reasoning, as JSON, that the provider wants back with the message's tool calls."""
    thinking_tokens: int = 0
    """How long the model thought before it wrote this, whether or not it showed that."""

    @cached_property
    def size(self) -> int:
        """Bytes, with an allowance for the framing around the message and each call."""
        calls = sum(size(c.id + c.name + c.arguments) + _FRAME_BYTES for c in self.tool_calls)
        # Thinking that goes back is billed at its own length, not at that of its signature.
        thinking = self.thinking_tokens * BYTES_PER_TOKEN or size(self.thinking)
        return size(self.content) + calls + thinking + size(self.tool_call_id or "") + _FRAME_BYTES

    @cached_property
    def hash(self) -> str:
        calls = (part for c in self.tool_calls for part in (c.id, c.name, c.arguments))
        return digest(self.role, self.content, self.tool_call_id or "", self.thinking, *calls)


@dataclass(frozen=True, eq=False)
class Schema:
    """A named JSON schema: the parameters of a tool, or the shape of a reply."""

    name: str
    description: str
    json_schema: dict[str, Any]

    @cached_property
    def size(self) -> int:
        return size(self.name + self.description + to_json(self.json_schema))

    @cached_property
    def hash(self) -> str:
        return digest(self.name, self.description, to_json(self.json_schema))


@dataclass(frozen=True)
class Request:
    role: Role
    step: str
    """The name of the prompt."""
    messages: tuple[Message, ...]
    max_tokens: int
    """For the answer. `Caller` adds room to think before it sends the request."""
    seed: int
    tools: tuple[Schema, ...] = ()
    output: Schema | None = None

    @property
    def parts(self) -> tuple[Message | Schema, ...]:
        return (*self.messages, *self.tools, *filter(None, [self.output]))

    @cached_property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def estimated_tokens(self) -> int:
        return self.size // BYTES_PER_TOKEN


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage | None
    """None when the provider did not say."""
    truncated: bool = False
    refusal: str = ""
    """Why the model, or a filter, would not answer."""
    served_by: str = ""
    """The model that the provider says answered."""
    by_fallback: bool = False


class Model(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Make one attempt, with no retry. Raises `ModelError` or `FatalError`."""


class ModelError(Exception):
    """A call gave nothing that can be used."""


class Transient(ModelError):
    """Another attempt may work. `retry_after` is the pause that the provider asked for."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Transient):
    """The provider takes no more calls for now."""


class Unavailable(Transient):
    """The server failed or could not be reached."""


class TimedOut(Transient):
    """No reply came in time. The provider may still have done, and billed, the work."""


class Rejected(ModelError):
    """The provider turned this request down."""


class ContextOverflow(Rejected):
    """The request is longer than the model's context."""


class Refused(Rejected):
    """The model, or the provider's safety filter, would not answer this request."""


class InvalidOutput(ModelError):
    """The reply was malformed or cut off, and repairs did not help."""
