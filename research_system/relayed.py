"""Calls to providers, which a server makes in another process and everyone else makes here."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

through: ContextVar[Callable[..., Awaitable[Any]] | None] = ContextVar("relay", default=None)
"""What takes the function and its arguments to that process."""


class CallLost(Exception):
    """That process ended before it answered. The provider may have done, and billed, the work."""


async def relayed(function: Callable[..., Awaitable[T]], *args: object) -> T:
    """The function, its arguments and what it gives or raises must all be picklable."""
    relay = through.get()
    result: T = await (relay(function, *args) if relay else function(*args))
    return result
