"""A cap on what tasks and a paid judge may spend together."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

from research_system.errors import FatalError

_ROUNDING = 1e-9


class CapReached(FatalError):
    """A judge's call was not sent, because its worst case no longer fits under the cap."""

    def __init__(self, usd: float) -> None:
        super().__init__(f"the judge's next call may cost {usd:.2g}")


class SpendCap:
    """In USD, for use on one event loop. `on_pay` is told of each payment."""

    def __init__(
        self,
        usd: float = math.inf,
        spent: float = 0.0,
        on_pay: Callable[[float], None] = lambda usd: None,
    ) -> None:
        self.usd, self.spent, self._on_pay = usd, spent, on_pay
        self._held: list[float] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def hold(self, worst_case: float) -> AsyncIterator[bool]:
        """Set `worst_case` aside until the block ends. False if that can never be done.

        Call `pay` inside the block. Other holders are waited for, since they give most back.
        """
        while self._held and not self._fits(worst_case):
            await self._released.wait()
        if not self._fits(worst_case):
            yield False
            return
        self._held.append(worst_case)
        try:
            yield True
        finally:
            self._held.remove(worst_case)
            self._released.set()
            self._released.clear()

    def pay(self, usd: float) -> None:
        if usd:
            self.spent += usd
            self._on_pay(usd)

    def _fits(self, usd: float) -> bool:
        return self.spent + sum(self._held) + usd <= self.usd + _ROUNDING


_cap: ContextVar[SpendCap | None] = ContextVar("judge_cap", default=None)


@contextmanager
def judging_under(cap: SpendCap) -> Iterator[None]:
    """Charge every call that a judge makes inside the block to `cap`."""
    token = _cap.set(cap)
    try:
        yield
    finally:
        _cap.reset(token)


def judge_cap() -> SpendCap:
    return _cap.get() or SpendCap()
