"""The ledger: what a task may spend, and what it has spent."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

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


class Ledger:
    """A cap and the spending under it. A share of a ledger is a ledger that also charges it."""

    def __init__(self, cap: Amount, parent: "Ledger | None" = None) -> None:
        self.cap = cap
        self.by_role: defaultdict[str, Amount] = defaultdict(Amount)
        self._committed = Amount()
        self._parent = parent

    @property
    def spent(self) -> Amount:
        return sum(self.by_role.values(), Amount())

    @property
    def left(self) -> Amount:
        own = self.cap - self._committed
        return own.least(self._parent.left) if self._parent else own

    def share(self, cap: Amount) -> "Ledger":
        return Ledger(cap.least(self.left), self)

    @contextmanager
    def reserve(self, role: str, worst_case: Amount) -> Iterator[Reservation]:
        """Hold a call's worst case while it runs; charge it however the call ends."""
        if not self.left.covers(worst_case):
            raise BudgetExhausted
        reservation = Reservation(worst_case)
        for ledger in self._lineage():
            ledger._committed += worst_case
        try:
            yield reservation
        finally:
            for ledger in self._lineage():
                ledger._committed += reservation.charge - worst_case
                ledger.by_role[role] += reservation.charge

    def _lineage(self) -> Iterator["Ledger"]:
        yield self
        if self._parent:
            yield from self._parent._lineage()
