"""A task's tokens, cost and time under given limits, prices and speeds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from evals.planning.loops import Loop, LoopLimits, Tokens, walk
from evals.planning.workload import Shape, Speed
from research_system.budget import Price


@dataclass(frozen=True)
class Conditions:
    prices: Mapping[str, Price]
    """By role."""
    speeds: Mapping[str, Speed] = field(default_factory=dict)
    cache_hits: float = 0.0
    single_steps: float = math.inf
    worker_steps: float = math.inf
    context: float = math.inf
    """The length at which an agent compacts."""
    research_usd: float = math.inf
    """The cap, less what is kept for writing and verifying."""
    reply_tokens: float = 0.0
    """What an agent allows for writing, when it asks whether it can afford two more steps."""
    affordable: bool = False
    """The cap buys no less than the pilot's did."""

    def usd(self, role: str, call: Tokens) -> float:
        price = self.prices[role]
        # Where a cache is in use, what is not read from it is written to it.
        fresh = (self.cache_hits and price.cache_write) or price.input
        read = call.cached * min(price.cached_input, price.input)
        return ((call.input - call.cached) * fresh + read + call.output * price.output) / 1e6


@dataclass
class ReportUsage:
    """What one report takes. Times are NaN where a role's speed is not known."""

    input_tokens: float = 0.0
    cached_tokens: float = 0.0
    output_tokens: float = 0.0
    calls: float = 0.0
    usd: float = 0.0
    seconds: float = 0.0
    loop_seconds: float = 0.0
    """Summed over agents, so side-by-side workers all count."""
    cut_short: bool = False
    """Whether a limit took steps that the pilot had."""


def predict(task: Shape, conditions: Conditions) -> ReportUsage:
    use = ReportUsage()

    def charge(role: str, call: Tokens) -> float:
        use.input_tokens += call.input
        use.cached_tokens += call.cached
        use.output_tokens += call.output
        use.calls += 1
        use.usd += conditions.usd(role, call)
        return conditions.speeds[role].of(call) if role in conditions.speeds else math.nan

    def run(loop: Loop, limits: LoopLimits) -> float:
        seconds = 0.0
        for call, stop in walk(loop, limits, conditions.cache_hits, price):
            seconds += charge("worker", call)
            use.cut_short = use.cut_short or bool(stop)
        use.loop_seconds += seconds
        return seconds

    def price(call: Tokens) -> float:
        return conditions.usd("worker", call)

    use.seconds += sum(charge(*call) for call in task.calls)
    stages = [([task.single], conditions.single_steps)] if task.single else []
    for loops, steps in stages + [(list(wave), conditions.worker_steps) for wave in task.waves]:
        left = max(conditions.research_usd - use.usd, 0.0)
        limits = LoopLimits(
            steps,
            conditions.context,
            left / len(loops),
            conditions.reply_tokens,
            conditions.affordable,
        )
        use.seconds += max(run(loop, limits) for loop in loops)
    use.seconds += sum(charge(*call) for call in task.write_up)
    return use
