"""What every judge is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from evals.reading import Report
from evals.suites.question import Fact

Task = Literal["support", "coverage"]


@dataclass(frozen=True)
class SupportItem:
    """Does `evidence` support all of `claim`?"""

    claim: str
    evidence: str
    context: tuple[str, ...] = ()
    """What the claim stands under or follows, outermost first. It needs no support itself."""


@dataclass(frozen=True)
class CoverageItem:
    """Does `report` assert `fact`?"""

    fact: Fact
    report: Report
    checklist: tuple[Fact, ...] = ()
    """The question's facts, which show what other subjects and attributes are about."""
    whole: bool = False
    """Whether a long fact must be asserted in full. Otherwise its main part is enough."""


@dataclass(frozen=True)
class Judgment:
    """Both `supported` and `score` are None where the judge failed: the item is unjudged."""

    supported: bool | None
    score: float | None
    """From 0 to 1, higher for more support. It ranks items and is not a probability."""
    reason: str = ""
    usd: float = 0.0
    """What it cost, failed attempts included. A judgment from the cache costs nothing."""


class Judge(Protocol):
    """Each method gives one judgment per item, in the items' order."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """Changes whenever the judge's behaviour can change."""

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]: ...

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]: ...
