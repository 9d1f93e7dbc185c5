"""Time limits that the code inside them can ask about."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

_nearest: ContextVar[float] = ContextVar("deadline", default=math.inf)


@asynccontextmanager
async def until(deadline: float) -> AsyncIterator[None]:
    """Raise `TimeoutError` when the loop's clock reaches `deadline`."""
    token = _nearest.set(min(deadline, _nearest.get()))
    try:
        async with asyncio.timeout_at(deadline):
            yield
    finally:
        _nearest.reset(token)


def nearest_deadline() -> float:
    return _nearest.get()
