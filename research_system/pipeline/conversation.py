"""An agent's context: its brief, its turns, and what is kept when they no longer fit."""

import json
from dataclasses import dataclass, field, replace

from research_system.models.estimates import Measured, likely_tokens
from research_system.models.protocol import Message, Reply, Request
from research_system.text import to_json

_LEFT_OUT = to_json({"error": "the result was left out, because there is no room for it"})


@dataclass
class Conversation:
    opening: Request
    turns: list[list[Message]] = field(default_factory=list)
    measured: Measured | None = None
    longest_turn: int = 0
    """In bytes: the best guess at what the next step will add."""

    def request(self, *extra: Message) -> Request:
        turns = (message for turn in self.turns for message in turn)
        return replace(self.opening, messages=(*self.opening.messages, *turns, *extra))

    def tokens(self, request: Request) -> int:
        return likely_tokens(request, self.measured)

    def add(self, request: Request, reply: Reply, turn: list[Message]) -> None:
        self.turns.append(turn)
        self.longest_turn = max(self.longest_turn, sum(message.size for message in turn))
        if reply.usage:
            self.measured = Measured(request, reply.usage, reply.by_fallback)

    def compacted(self, progress: dict[str, object]) -> "Conversation":
        """A record of the work so far in place of the turns. The last is not yet acted on."""
        system, brief = self.opening.messages
        noted = Message("user", to_json(json.loads(brief.content) | {"progress": progress}))
        opening = replace(self.opening, messages=(system, noted))
        kept = list(map(_without_thinking, self.turns[-1:]))
        return Conversation(opening, kept, longest_turn=self.longest_turn)

    def drop_results(self) -> bool:
        """Leave out the last turn's longest result, and say so. False when there is none."""
        results = self.turns[-1][1:] if self.turns else []
        longest = max(results, key=lambda message: message.size, default=None)
        if longest is None or len(longest.content) <= len(_LEFT_OUT):
            return False
        notice = replace(longest, content=_LEFT_OUT)
        self.turns[-1] = [notice if message is longest else message for message in self.turns[-1]]
        return True


def _without_thinking(turn: list[Message]) -> list[Message]:
    """A turn that can stand after another opening.

    Providers sign thinking together with all that came before it, and take no tool call back
    without its thinking. So the calls and their results become plain text.
    """
    said, *results = turn
    if not (said.tool_calls and (said.thinking or said.thinking_tokens)):
        return turn
    called = ", ".join(call.name for call in said.tool_calls)
    shown = (to_json({"results": [json.loads(result.content)]}) for result in results)
    return [
        Message("assistant", said.content or f"I called {called}."),
        *(Message("user", text) for text in shown),
    ]
