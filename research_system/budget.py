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

    def most(self, other: "Amount") -> "Amount":
        return Amount(max(self.picodollars, other.picodollars), max(self.tokens, other.tokens))

    def least(self, other: "Amount") -> "Amount":
        return Amount(min(self.picodollars, other.picodollars), min(self.tokens, other.tokens))


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int
    """Cached tokens included."""
    output_tokens: int
    """Thinking included."""
    cached_tokens: int = 0
    """Read from the provider's cache."""
    cache_write_tokens: int = 0
    thinking_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float | None = None
    """None where writing to the cache costs nothing extra."""
    above: tuple[tuple[int, "Price"], ...] = ()
    """In rising order, what a whole request costs once its input is longer than so many tokens."""

    def of(self, usage: Usage) -> Amount:
        price = self.at(usage.input_tokens)
        cached = min(usage.cached_tokens, usage.input_tokens)
        written = min(usage.cache_write_tokens, usage.input_tokens - cached)
        per_million = (
            (usage.input_tokens - cached - written) * price.input
            + cached * min(price.cached_input, price.input)
            + written * max(price.cache_write or 0, price.input)
            + usage.output_tokens * price.output
        )
        return Amount(round(per_million * 10**6), usage.input_tokens + usage.output_tokens)

    def at(self, input_tokens: int) -> "Price":
        return next((price for n, price in reversed(self.above) if input_tokens > n), self)

    def worst(self, input_tokens: int, output_tokens: int) -> Amount:
        """The cost where the cache has none of the input, and all of it is written there."""
        return self.of(Usage(input_tokens, output_tokens, cache_write_tokens=input_tokens))

    def output_within(self, left: Amount, input_tokens: int) -> int:
        """How many tokens of output `left` pays for, in a request of that length."""
        each = self.at(input_tokens).of(Usage(0, 1)).picodollars
        return min(left.tokens, left.picodollars // each if each else left.tokens)

    def to_dict(self) -> dict[str, float]:
        """As a manifest keeps it."""
        own = {"input": self.input, "output": self.output, "cached_input": self.cached_input}
        own |= {"cache_write": self.cache_write} if self.cache_write else {}
        for tokens, price in self.above:
            own |= {f"{key}_above_{tokens}": usd for key, usd in price.to_dict().items()}
        return own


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
        share = Ledger(cap.least(self.left).most(Amount()), self)
        share._headroom = self._headroom if self._parent else self.left - share.cap
        return share

    def regrant(self, left: Amount, headroom: Amount) -> None:
        """Give a share another amount to spend from now on. See `reservable` for `headroom`."""
        self.cap, self._headroom = self.spent + left, headroom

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
