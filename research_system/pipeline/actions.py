"""What an agent can do, and how a model says so with tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from pydantic import BaseModel, Field

from research_system.models.caller import CUT_OFF
from research_system.models.protocol import InvalidOutput, Message, Reply, Request
from research_system.models.schemas import parse, schema_of
from research_system.pipeline.steps import StepText
from research_system.text import to_json


class Search(BaseModel):
    """Search the sources. Gives the best passage of each matching page."""

    query: StepText


class Fetch(BaseModel):
    """Read a page from an offset; 0 is its start."""

    url: StepText
    offset: int = Field(0, ge=0)


class NewFinding(BaseModel):
    topic: str = ""
    claim: StepText
    url: StepText
    quote: str
    confidence: float = Field(0.5, allow_inf_nan=False)


class Note(BaseModel):
    """Record findings, each with an exact quote from its page."""

    findings: list[NewFinding]


class Finish(BaseModel):
    """End the research, with the answer and the parts that are still open."""

    answer: list[str] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)


Action = Search | Fetch | Note | Finish


class Dialect(Protocol):
    def offer(self, request: Request, *, last: bool) -> Request:
        """Add the actions to a request."""

    def read(self, reply: Reply) -> list[Action]:
        """The actions in a reply. Raises `InvalidOutput`."""

    def answer(self, reply: Reply, results: Sequence[object]) -> list[Message]:
        """The messages that carry one result for each action."""


class ToolCalls:
    _TOOLS: tuple[tuple[str, type[Action]], ...] = (
        ("search", Search),
        ("fetch", Fetch),
        ("note", Note),
        ("finish", Finish),
    )

    def __init__(self, *, narrow_at_last: bool = False) -> None:
        """Other tools on the last step would void a provider's cache and its signed thinking.

        `narrow_at_last` is for a model that reads no instructions, and can be told no other way.
        """
        self._narrow_at_last = narrow_at_last

    def offer(self, request: Request, *, last: bool) -> Request:
        offered = self._TOOLS[2:] if last and self._narrow_at_last else self._TOOLS
        return replace(request, tools=tuple(schema_of(tool, name) for name, tool in offered))

    def read(self, reply: Reply) -> list[Action]:
        if reply.truncated:
            raise InvalidOutput(CUT_OFF)
        if not reply.message.tool_calls:
            raise InvalidOutput("no tool was called; call finish when you are done")
        tools = dict(self._TOOLS)
        actions: list[Action] = []
        for call in reply.message.tool_calls:
            if call.name not in tools:
                raise InvalidOutput(f"{call.name!r:.40} is not a tool")
            actions.append(parse(call.arguments or "{}", tools[call.name]))
        return actions

    def answer(self, reply: Reply, results: Sequence[object]) -> list[Message]:
        pairs = zip(reply.message.tool_calls, results, strict=True)
        return [Message("tool", to_json(result), tool_call_id=call.id) for call, result in pairs]
