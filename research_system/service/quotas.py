"""The limits on the tasks and the spending of a user, and of a front end's users together."""

import math
from datetime import datetime, timedelta

import sqlalchemy as sa

from research_system.service.access import User
from research_system.service.refusal import Refusal
from research_system.service.store.tables import OPEN, tasks

RETRY_SECONDS = 10


def require_room(connection: sa.Connection, user: User, cap_usd: float, now: datetime) -> None:
    """Raises `Refusal` unless a task with this cap may be added."""
    limits, owner = user.limits, tasks.c.user_id
    quotas = [("You", "your", owner == user.user_id, limits.open_tasks, limits.daily_usd)]
    if key := user.front_end:
        # Not LIKE, which ignores case in SQLite.
        theirs = (owner == key) | (sa.func.substr(owner, 1, len(key) + 1) == f"{key}/")
        who = "This key's users together"
        quotas.append((who, "this key's", theirs, limits.all_open_tasks, limits.all_daily_usd))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for who, whose, own, most_open, daily_usd in quotas:
        count = sa.select(sa.func.count()).where(own, tasks.c.status.in_(OPEN))
        if connection.execute(count).scalar_one() >= most_open:
            cause = f"{who} may have {most_open} tasks queued or running at once."
            raise Refusal(429, cause, retry_after=RETRY_SECONDS)
        # An open task counts at its cap, or tasks started together could each pass this check.
        totals = sa.select(
            sa.func.sum(tasks.c.usd), sa.func.sum(sa.func.coalesce(tasks.c.usd, tasks.c.cap_usd))
        )
        today = connection.execute(totals.where(own, tasks.c.created_at >= midnight)).one()
        spent, pledged = (usd or 0.0 for usd in today)
        room = daily_usd + 1e-9 - cap_usd
        if pledged > room:
            tomorrow = math.ceil((midnight + timedelta(days=1) - now).total_seconds())
            raise Refusal(
                429,
                f"A cap of {cap_usd:g} USD would pass {whose} {daily_usd:g} USD a day:"
                f" {spent:.4f} is spent, and open tasks may spend {pledged - spent:.4f}.",
                retry_after=tomorrow if spent > room else RETRY_SECONDS,
            )
