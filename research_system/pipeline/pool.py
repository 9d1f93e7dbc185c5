"""Moves money that one agent does not need to another that has run short."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from research_system.budget import Amount, Ledger
from research_system.models.estimates import Cost
from research_system.pipeline.reserve import lead_reserve
from research_system.pipeline.task import Task


@dataclass(frozen=True)
class Need:
    go_on: Cost
    """Of one more look, and a turn in which to note what it shows."""
    finish: Cost | None
    """Of noting what the agent has read so far. None for one that has not begun."""


class BudgetPool:
    """The shares of agents that run side by side.

    Money is divided again only when each of them has finished or is waiting for more. So who gets
    it does not depend on whose calls were quickest, and a replay divides it as the run did.
    """

    def __init__(self, task: Task, shares: Mapping[str, Ledger], *, is_last: bool) -> None:
        """Agents that are the last to run may also use what the lead will not need.

        Others may use half of what is meant for later waves, which depend on their answers.
        """
        self._task, self._shares = task, dict(shares)
        lead = task.ledger.cap * task.config.budget.lead_share
        later = task.ledger.left - lead - sum((share.left for share in shares.values()), Amount())
        self._kept = None if is_last else lead + later * 0.5
        self._waiting: dict[str, tuple[Need, asyncio.Future[bool]]] = {}

    async def top_up(self, agent_id: str, need: Need, deadline: float) -> bool:
        """Wait for more money. False if there is none to go on, or none in time."""
        loop = asyncio.get_running_loop()
        granted: asyncio.Future[bool] = loop.create_future()
        self._waiting[agent_id] = need, granted
        try:
            self._divide_if_all_wait()
            if not granted.done():
                # It must keep the time to note what it has read.
                await asyncio.wait([granted], timeout=(deadline - loop.time()) / 2)
            return granted.done() and granted.result()
        finally:
            self._waiting.pop(agent_id, None)

    def leave(self, agent_id: str) -> None:
        del self._shares[agent_id]
        self._divide_if_all_wait()

    def _divide_if_all_wait(self) -> None:
        if not self._shares or self._waiting.keys() != self._shares.keys():
            return
        task, shares = self._task, self._shares
        needs = {name: self._waiting[name][0] for name in shares}
        left = task.ledger.left - task.ledger.owed
        kept = self._kept or lead_reserve(task, agents=len(needs))

        def spare(costs: Iterable[Cost]) -> Amount:
            """What these calls leave. Their worst cases may reach into what is kept."""
            spent, untouched = Amount(), kept
            for cost in costs:
                spent, untouched = spent + cost.likely, untouched.most(cost.peak - cost.likely)
            return left - spent - untouched

        costs = {name: need.finish or Cost(Amount(), Amount()) for name, need in needs.items()}
        funded = []
        for name in sorted(needs, key=lambda name: shares[name].spent.picodollars):
            if spare((costs | {name: needs[name].go_on}).values()).covers(Amount()):
                costs[name] = needs[name].go_on
                funded.append(name)
        finishing = [name for name, need in needs.items() if need.finish and name not in funded]
        if (rest := spare(costs.values())).covers(Amount()):
            takers = funded or finishing or list(needs)[:1]
            grants = {name: cost.likely for name, cost in costs.items()}
            grants |= {name: grants[name] + rest * (1 / len(takers)) for name in takers}
            headroom = left - sum(grants.values(), Amount())
            for name, grant in grants.items():
                shares[name].regrant(grant, headroom)
        # One that has not begun loses nothing by waiting for what the others will leave.
        for name in funded + finishing or list(needs):
            self._waiting.pop(name)[1].set_result(name in funded)
