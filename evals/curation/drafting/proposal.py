"""A question as its writer proposes it, and what a writer must do."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel

Shape = Literal["narrow", "broad", "chained", "unanswerable"]
MIX: dict[Shape, float] = {"narrow": 0.4, "broad": 0.3, "chained": 0.15, "unanswerable": 0.15}
LEAST_FACTS: dict[Shape, int] = {"narrow": 1, "broad": 3, "chained": 2, "unanswerable": 1}
UNUSABLE, MISSHAPEN = "with no usable reply from the model", "not of the shape that was asked for"
"""The reasons to drop a question which show that the model cannot write its shape."""


class DraftFact(BaseModel):
    text: str
    quote: str
    answer: str
    """The few words of it that the question asks for."""
    source: str


class Proposal(BaseModel):
    shape: Shape
    question: str
    facts: list[DraftFact]
    unanswerable: str = ""
    """The part of the question that no document answers."""


class Dropped(Exception):
    """The message is why, in words that follow a count of questions."""


class Unsettled(Dropped):
    """A provider or the judge failed, so it is tried again when the draft is resumed."""


class Attempt(NamedTuple):
    key: str
    """A hash of what the question is to be written from."""
    write: Callable[[], Awaitable[Proposal]]
    """Raises `Dropped`."""


class Writer(Protocol):
    name: str
    at_once: int

    def attempts(self, shape: Shape) -> Iterator[Attempt]:
        """Spread over the documents, and in the same order each time."""

    async def from_memory(self, question: str) -> str:
        """Its answer without the documents."""

    async def is_answered(self, part: str) -> bool:
        """Whether any document answers this part of a question."""
