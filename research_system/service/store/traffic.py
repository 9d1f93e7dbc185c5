"""An experiment's tasks, as the rows that `research ab` analyses."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from research_system.config import ROLES
from research_system.errors import InputError
from research_system.service.store.database import Database
from research_system.service.store.tables import clicks, experiments, reports, tasks


@dataclass(frozen=True)
class TrafficRows:
    rows: list[dict[str, object]]
    weights: dict[str, float]
    notes: list[str]


def read_traffic(database: Database, experiment: str | None) -> TrafficRows:
    """With no name, the only experiment that has tasks. Raises `InputError`."""
    with database.engine.connect() as connection:
        used = sa.exists().where(tasks.c.experiment == experiments.c.name)
        named = sa.select(experiments.c.name, experiments.c.weights).where(used)
        known = dict(connection.execute(named).all())
        if not known:
            raise InputError(f"{database.name}: no task was part of an experiment.")
        if experiment is None and len(known) == 1:
            (experiment,) = known
        if experiment not in known:
            raise InputError(
                f"{database.name} holds {', '.join(sorted(known))}; name one as --experiment."
            )
        clicked = sa.select(sa.func.count()).where(clicks.c.task_id == tasks.c.task_id)
        own = ("task_id", "user_id", "variant", "release_id", "status", "effort", "route", "rating")
        query = (
            sa.select(
                *tasks.c[(*own, "usd", "cap_usd", "created_at", "ended_at")],
                *reports.c["citations", "usd_by_role", "workers"],
                clicked.scalar_subquery().label("clicks"),
            )
            .select_from(tasks.outerjoin(reports))
            .where(tasks.c.experiment == experiment)
            .order_by(tasks.c.created_at, tasks.c.task_id)
        )
        rows, releases = [], set()
        for task in connection.execute(query):
            rows.append(_row(task))
            releases.add((task.variant, task.release_id))
    notes = [
        f"The settings or prompts of {arm} changed on the way: it pools {count} versions."
        for arm, count in sorted(Counter(arm for arm, _ in releases).items())
        if count > 1
    ]
    return TrafficRows(rows, known[experiment], notes)


def _row(task: Any) -> dict[str, object]:
    """A task that has not ended has no outcome yet, but its user counts for the sample ratio."""
    row: dict[str, object] = {
        "task_id": task.task_id,
        "user_id": task.user_id,
        "variant": task.variant,
        "day": task.created_at.date().isoformat(),
        "effort": task.effort,
        "cap_usd": task.cap_usd,
    }
    ended = task.ended_at is not None
    outcome = {
        "status": task.status,
        "route": task.route,
        "rating": task.rating,
        "usd": task.usd,
        **{f"usd_{role}": (task.usd_by_role or {}).get(role, 0.0) for role in ROLES},
        "seconds": ended and (task.ended_at - task.created_at).total_seconds(),
        "cancelled_by_user": int(task.status == "cancelled"),
        "workers": task.workers,
        "citations": len(task.citations or ()),
        "citation_clicks": task.clicks,
    }
    if task.status == "cancelled":
        # How long a user put up with waiting is not how long a report takes.
        outcome["seconds"] = None
    return row | (outcome if ended else dict.fromkeys(outcome))
