"""An agent's loop pays for its whole context at every step."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

Stop = Literal["steps", "budget"]


def loop_tokens(prefix: float, growth: float, steps: int) -> float:
    """Input tokens of a loop that starts at `prefix`, adds `growth` a step and never compacts.

    >>> loop_tokens(2_500, 2_200, 15)
    268500
    """
    return steps * prefix + growth * (steps * (steps - 1) // 2)


@dataclass(frozen=True)
class Tokens:
    """Of one call."""

    input: float
    output: float
    cached: float = 0.0
    """The part of `input` that is billed as cached."""


@dataclass(frozen=True)
class Loop:
    steps: int
    prefix: float
    growth: float
    output: float
    """A step."""
    restart: float | None = None
    """Its context after compacting. Without it, the prefix and one step."""
    stop: str | None = None
    """What ended it, if it did not finish. It may then have wanted more steps."""


@dataclass(frozen=True)
class LoopLimits:
    steps: float = math.inf
    context: float = math.inf
    """The length at which a context is compacted."""
    usd: float = math.inf
    reply_tokens: float = 0.0
    affordable: bool = False
    """The loop is known to have fitted such a budget, so that only makes it compact."""


def walk(
    loop: Loop, limits: LoopLimits, cache_hits: float, usd_of: Callable[[Tokens], float]
) -> Iterator[tuple[Tokens, Stop | None]]:
    """The loop's calls under `limits`, by the agent's own rules, and the limit that ends them.

    Only what the call before has sent can be cached, and compacting throws that away.
    """
    restart = loop.prefix + loop.growth if loop.restart is None else loop.restart
    size, sent, left = loop.prefix, 0.0, limits.usd

    def affords_two(size: float) -> bool:
        # An agent cannot count on the cache when it decides.
        return usd_of(Tokens(2 * size + loop.growth, limits.reply_tokens)) <= left

    for step in range(1, loop.steps + 1):
        stop: Stop | None = "steps" if step >= limits.steps else None
        if size >= limits.context and restart < size:
            size, sent = restart, 0.0
        if step > 1 and not stop and not affords_two(size):
            if restart < size and affords_two(restart):
                size, sent = restart, 0.0
            elif not limits.affordable:
                stop = "budget"
        call = Tokens(size, loop.output, cache_hits * min(sent, size))
        left -= usd_of(call)
        yield call, stop if step < loop.steps else None
        if stop:
            return
        size, sent = size + loop.growth, size
