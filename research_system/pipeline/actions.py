"""What an agent can do, and how a model says so with tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from pydantic import BaseModel, Field

from research_system.config import ToolsConfig
from research_system.models.caller import CUT_OFF
from research_system.models.protocol import InvalidOutput, Message, Reply, Request
from research_system.models.schemas import parse, schema_of
from research_system.pipeline.steps import StepText
from research_system.text import to_json


class Search(BaseModel):
    """Search the sources. Gives the best passages of each matching page."""

    query: StepText


class Fetch(BaseModel):
    """Read a page from an offset; 0 is its start."""

    url: StepText
    offset: int = Field(0, ge=0)


class Find(BaseModel):
    """Search within one page. An empty query gives its outline."""

    url: StepText
    query: str = ""


class Run(BaseModel):
    """Run Python with math, re, json and datetime. `pages` maps each URL seen to its text."""

    code: StepText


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


Look = Search | Fetch | Find | Run
Action = Look | Note | Finish


def looks_on_offer(tools: ToolsConfig) -> dict[str, type[Action]]:
    """By name, the tools that are switched on."""
    looks: dict[str, type[Action]] = {"search": Search, "fetch": Fetch}
    return looks | ({"find": Find} if tools.find else {}) | ({"run": Run} if tools.code else {})


class Dialect(Protocol):
    def offer(self, request: Request, *, last: bool) -> Request:
        """Add the actions to a request."""

    def read(self, reply: Reply) -> list[Action]:
        """The actions in a reply. Raises `InvalidOutput`."""

    def answer(self, reply: Reply, results: Sequence[object]) -> list[Message]:
        """The messages that carry one result for each action."""


class ToolCalls:
    def __init__(self, tools: ToolsConfig, *, narrow_at_last: bool = False) -> None:
        """Other tools on the last step would void a provider's cache and its signed thinking.

        `narrow_at_last` is for a model that reads no instructions, and can be told no other way.
        """
        self._tools: dict[str, type[Action]] = {
            **looks_on_offer(tools),
            "note": Note,
            "finish": Finish,
        }
        self._narrow_at_last = narrow_at_last

    def offer(self, request: Request, *, last: bool) -> Request:
        offered = list(self._tools.items())[-2 if last and self._narrow_at_last else 0 :]
        return replace(request, tools=tuple(schema_of(tool, name) for name, tool in offered))

    def read(self, reply: Reply) -> list[Action]:
        if reply.truncated:
            raise InvalidOutput(CUT_OFF)
        if not reply.message.tool_calls:
            raise InvalidOutput("no tool was called; call finish when you are done")
        tools = self._tools
        actions: list[Action] = []
        for call in reply.message.tool_calls:
            if call.name not in tools:
                raise InvalidOutput(f"{call.name!r:.40} is not a tool")
            actions.append(parse(call.arguments or "{}", tools[call.name]))
        return actions

    def answer(self, reply: Reply, results: Sequence[object]) -> list[Message]:
        pairs = zip(reply.message.tool_calls, results, strict=True)
        return [Message("tool", to_json(result), tool_call_id=call.id) for call, result in pairs]
