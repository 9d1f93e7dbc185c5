"""An agent's context: its brief, its turns, and what is kept when they no longer fit."""

import json
from dataclasses import replace

from research_system.models.caller import Measured
from research_system.models.protocol import Message, Reply, Request
from research_system.text import BYTES_PER_TOKEN, to_json


class Conversation:
    def __init__(self, opening: Request) -> None:
        self._opening = opening
        self._turns: list[list[Message]] = []
        self.measured: Measured | None = None

    def request(self, *extra: Message) -> Request:
        turns = (message for turn in self._turns for message in turn)
        return replace(self._opening, messages=(*self._opening.messages, *turns, *extra))

    def tokens(self, request: Request) -> int:
        """A request's likely length: the provider's last count, and an estimate of the rest."""
        known = self.measured or Measured(0, 0)
        return known.input_tokens + (request.size - known.size) // BYTES_PER_TOKEN

    def add(self, request: Request, reply: Reply, turn: list[Message]) -> None:
        self._turns.append(turn)
        if reply.usage:
            self.measured = Measured(request.size, reply.usage.input_tokens)

    @property
    def turns(self) -> int:
        return len(self._turns)

    def compact(self, progress: dict[str, object], *, keep_last_turn: bool) -> None:
        """Put a record of the work so far in place of the turns. The last is not yet acted on."""
        system, brief = self._opening.messages
        noted = Message("user", to_json(json.loads(brief.content) | {"progress": progress}))
        self._opening = replace(self._opening, messages=(system, noted))
        self._turns = self._turns[-1:] if keep_last_turn else []
        self.measured = None
