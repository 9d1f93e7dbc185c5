"""Whether a model's name still leads to the model that answered the baseline."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator

from evals.runs import Run
from research_system.background import run_blocking
from research_system.config import Config
from research_system.models.catalog import Endpoint, open_endpoints
from research_system.models.protocol import Message, ModelError, Request

_HELLO = (Message("system", "Reply with one word."), Message("user", "Hello"))
# Providers refuse a limit that leaves no room to think.
_MAX_TOKENS = 1_100


def moved_aliases(baseline: Run, config: Config) -> Iterator[str]:
    """A sentence for each name that leads to another model today. Each alias costs a tiny call."""
    served = defaultdict(set)
    for cell in baseline.scores.get("served_models", ()):
        for pair in cell.split() if isinstance(cell, str) else ():
            name, _, model = pair.partition("=")
            served[name].add(model)
    # A name that the provider only repeats says nothing of the model behind it.
    aliases = {name for name, models in served.items() if not all(map(name.endswith, models))}
    endpoints = {own.config.name: own for own in open_endpoints(config).values()} if aliases else {}
    for name in sorted(aliases & endpoints.keys()):
        today = run_blocking(_served_by(endpoints[name]))
        if today and today not in served[name]:
            yield f"{name} was {' and '.join(sorted(served[name]))}, and is now {today}."


async def _served_by(endpoint: Endpoint) -> str:
    """Empty where the provider does not answer. A recording can still be replayed then."""
    limit = _MAX_TOKENS + endpoint.thinking_budget
    try:
        async with asyncio.timeout(endpoint.config.timeout_seconds):
            reply = await endpoint.model.complete(Request("triage", "hello", _HELLO, limit, 0))
    except (ModelError, TimeoutError):
        return ""
    return "_".join(reply.served_by.split())
