"""A value in a text, and whether another one says the same."""

import math
from dataclasses import dataclass
from typing import Literal

from evals.judges.values.units import Unit

Bound = Literal["", "about", "above", "below"]
Date = tuple[int, int, int]
"""Year, month and day; 0 where one is not given."""

_ABOUT = 0.03
_ROUNDED_AT_MOST = 0.15
_BOUND_REACH = 2.0
"""A figure bears out "more than 300" up to this many times 300."""


@dataclass(frozen=True)
class Value:
    text: str
    start: int
    end: int
    number: float = 0.0
    """As written, with its sign and its scale word: -5e6 for "-$5 million"."""
    unit: Unit | None = None
    step: float = 0.0
    """The place of its last digit."""
    bound: Bound = ""
    hedge: str = ""
    """The words before it that give its bound."""
    dates: tuple[Date, ...] = ()
    """More than one where the order of day and month is open."""
    version: tuple[str, ...] = ()
    is_version: bool = False
    """Whether its place shows it to be a version. Any bare 3.10 may be one."""
    may_be_negative: bool = False
    """Whether the words around it may carry a sign, as in "fell 5%"."""
    is_one_of: bool = False
    """An end of a range, or one of several choices."""
    loose: bool = False
    """A word such as "half" or "two", or part of a name. It gives a value, and demands none."""

    @property
    def kind(self) -> str:
        """Values of one kind could be mistaken for each other."""
        return "date" if self.dates else self.unit.dimension if self.unit else "number"

    def is_given_by(self, other: "Value") -> bool:
        """Whether `other` says this or is more exact: 4 May 2011 gives 2011, and $5 gives 5."""
        if self.dates and other.dates:
            return any(_within(ours, theirs) for ours in self.dates for theirs in other.dates)
        if any(month for value in (self, other) for _, month, _ in value.dates):
            return False
        if (self.is_version or other.is_version) and self.version and other.version:
            return other.version[: len(self.version)] == self.version or (
                self.version == (*other.version, "0")
            )
        number = self.converted(other)
        if (other.unit and not self.unit) or (self.dates and other.dates):
            return number == self.number
        return number is not None and self.is_given_as(number, converted=number != other.number)

    def is_kept_by(self, other: "Value") -> bool:
        """Whether this is a bound and `other` is inside it, however far."""
        number = self.converted(other) if other.kind == self.kind and not other.dates else None
        if number is None or self.bound not in ("above", "below"):
            return False
        return (number > self.number) == (self.bound == "above")

    def is_stated_by(self, other: "Value") -> bool:
        """Whether a report that has `other` has this, if only rounded."""
        is_rounding = not (self.dates or self.is_version) and other.bound in ("", "about")
        return self.is_given_by(other) or (is_rounding and other.is_given_by(self))

    def converted(self, other: "Value") -> float | None:
        """The other's number in this one's unit. None where the two cannot be compared."""
        number: float | None = other.number
        if self.unit and other.unit:
            number = self.unit.convert(other.number, other.unit)
        unsigned = self if self.number > 0 else other
        if number is not None and number * self.number < 0 and unsigned.may_be_negative:
            return -number
        return number

    def is_given_as(self, number: float, *, converted: bool = False) -> bool:
        """Whether this is `number`, or a fair rounding of it, or a bound that it keeps."""
        own, gap = self.number, abs(self.number - number)
        if math.isclose(own, number, rel_tol=1e-9):
            return True
        if (self.dates and not self.bound) or own * number <= 0:
            return False
        if self.bound in ("above", "below"):
            ratio = number / own if (self.bound == "above") == (own > 0) else own / number
            return 1 < ratio <= _BOUND_REACH
        step = self.step
        # The zeros of 1,200 may be rounding. Those of 40 are not, unless it says "about".
        if self.bound or converted or abs(own) >= 1_000 * step:
            while math.isclose(round(own / step / 10), own / step / 10):
                step *= 10
        is_rounded = gap < step / 2 * (1 - 1e-9) and gap <= _ROUNDED_AT_MOST * abs(own)
        if self.bound:
            return is_rounded or gap <= _ABOUT * abs(own)
        return is_rounded and (abs(own) >= 10 * step or (converted and gap <= _ABOUT * abs(own)))


def _within(ours: Date, theirs: Date) -> bool:
    return all(own in (0, other) for own, other in zip(ours, theirs, strict=True))
