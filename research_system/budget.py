"""The ledger: what a task may spend, and what it has spent."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

# Whole numbers add up exactly and in any order, so a total cannot creep past its cap.
_PICO = 10**12


@dataclass(frozen=True, slots=True)
class Amount:
    picodollars: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, usd: float, tokens: int) -> "Amount":
        return cls(int(Decimal(str(usd)) * _PICO), tokens)

    @property
    def usd(self) -> float:
        return self.picodollars / _PICO

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.picodollars + other.picodollars, self.tokens + other.tokens)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.picodollars - other.picodollars, self.tokens - other.tokens)

    def __mul__(self, share: float) -> "Amount":
        return Amount(math.floor(self.picodollars * share), math.floor(self.tokens * share))

    def covers(self, other: "Amount") -> bool:
        return self.picodollars >= other.picodollars and self.tokens >= other.tokens

    def least(self, other: "Amount") -> "Amount":
        return Amount(min(self.picodollars, other.picodollars), min(self.tokens, other.tokens))


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int
    """Cached tokens included."""
    output_tokens: int
    cached_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens."""

    input: float
    output: float
    cached_input: float

    def of(self, usage: Usage) -> Amount:
        cached = min(usage.cached_tokens, usage.input_tokens)
        per_million = (
            (usage.input_tokens - cached) * self.input
            + cached * min(self.cached_input, self.input)
            + usage.output_tokens * self.output
        )
        return Amount(round(per_million * 10**6), usage.input_tokens + usage.output_tokens)


class BudgetExhausted(Exception):
    """A call was not sent, because its worst case does not fit in what is left."""


@dataclass(slots=True)
class Reservation:
    charge: Amount
    """What the call will be charged: its worst case, until it is settled."""

    def settle(self, charge: Amount) -> None:
        self.charge = charge


class LedgerStore(Protocol):
    """Keeps a task's spending where a crash cannot lose it."""

    async def opening(self, role: str, worst_case: Amount) -> None:
        """Awaited before a call is sent."""

    def closed(self, role: str, charge: Amount) -> None: ...


class Ledger:
    """A cap and the spending under it. A share of a ledger is a ledger that also charges it."""

    def __init__(self, cap: Amount, parent: "Ledger | None" = None) -> None:
        self.cap = cap
        self.spent = Amount()
        self.by_role: defaultdict[str, Amount] = defaultdict(Amount)
        self.journal: LedgerStore | None = None
        self.owed = Amount()
        """Of a task's ledger: what was spent before a crash, and is not charged again yet."""
        self._parent = parent
        self._task: Ledger = parent._task if parent else self
        self._headroom = Amount()
        self._held = Amount()
        self._settled = asyncio.Event()

    @property
    def left(self) -> Amount:
        return self.cap - self.spent

    @property
    def reservable(self) -> Amount:
        """The largest worst case that one call may have.

        A worst case is several times the likely cost. Were it held against a share alone, each
        worker would leave that margin unspent, and a team far more than a single agent. So it may
        reach into the part of the task's budget that was not shared out.
        """
        return (self.left + self._headroom).least(self._task.left - self._task.owed)

    def share(self, cap: Amount) -> "Ledger":
        cap = cap.least(self.left)
        share = Ledger(Amount(max(cap.picodollars, 0), max(cap.tokens, 0)), self)
        share._headroom = self._headroom if self._parent else self.left - share.cap
        return share

    @asynccontextmanager
    async def reserve(self, role: str, worst_case: Amount) -> AsyncIterator[Reservation]:
        """Hold a call's worst case while it runs; charge it however the call ends."""
        task = self._task
        while True:
            if not self.reservable.covers(worst_case):
                raise BudgetExhausted
            if (task.left - task.owed - task._held).covers(worst_case):
                break
            # Calls in flight will give back most of what they hold.
            await task._settled.wait()
        reservation = Reservation(Amount())
        task._held += worst_case
        try:
            if task.journal:
                await task.journal.opening(role, worst_case)
            reservation.settle(worst_case)
            yield reservation
        finally:
            task._held -= worst_case
            self.charge(role, reservation.charge)
            if task.journal:
                task.journal.closed(role, reservation.charge)

    def charge(self, role: str, amount: Amount) -> None:
        for ledger in self._lineage():
            ledger.spent += amount
            ledger.by_role[role] += amount
        self._task._settled.set()
        self._task._settled.clear()

    def _lineage(self) -> Iterator["Ledger"]:
        yield self
        if self._parent:
            yield from self._parent._lineage()
