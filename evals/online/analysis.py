"""The analysis of an online experiment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evals.online import inference
from evals.online.aggregates import read_aggregates
from evals.online.assignment import ArmWeights, shares
from evals.online.database import database_address, from_database
from evals.online.guardrails import DEFAULTS, GuardrailMargin
from evals.online.metrics import WORKERS
from evals.online.result import Alarm, Effect, Guardrail, OnlineAnalysis
from evals.online.source import ColumnLayout, TaskSource
from evals.online.summaries import DailySummary, ExperimentData, Summary
from evals.online.tasks import read_tasks
from evals.tables import column_name, label_key
from research_system.errors import InputError

ALPHA = 0.05
SPLIT_ALPHA = 0.01
"""The sample-ratio test's part of `ALPHA`. The other alarms share the rest equally."""


def analyze(
    source: TaskSource,
    *,
    unit: str | None = None,
    variant: str = "variant",
    control: str = "control",
    treatment: str | None = None,
    metrics: Sequence[str] = (),
    guardrails: Mapping[str, str] | None = None,
    arms: ArmWeights | None = None,
    day: str | None = None,
    planned_users: int = 10_000,
    max_usd: float | None = None,
    experiment: str | None = None,
) -> OnlineAnalysis:
    """Compare the treatment with the control, by user. Raises `InputError`.

    `source` is a file, a data frame or mappings: a row per task when `unit` names the user's
    column, and per-arm aggregates otherwise. `arms` is what `assign` was given, if the split was
    not equal. `day` names a column of dates, and adds the result as of each day.

    `source` may also be the service's database, which knows the users and the split. `experiment`
    then chooses among several.
    """
    notes: list[str] = []
    if address := database_address(source):
        traffic = from_database(address, experiment)
        source, unit, notes = traffic.rows, unit or "user_id", traffic.notes
        arms = traffic.weights if arms is None else arms
    elif experiment is not None:
        raise InputError("--experiment is for the service's database; a file holds one.")
    if not 1 <= planned_users < math.inf:
        raise InputError(f"--planned-users is {planned_users}; give 1 or more.")
    if max_usd is not None and not (max_usd > 0 and unit):
        raise InputError(f"--max-usd is {max_usd}; it needs a cap above 0, and a row per task.")
    given = {name: GuardrailMargin.parse(name, text) for name, text in (guardrails or {}).items()}
    asked = [metrics] if isinstance(metrics, str) else metrics
    layout = ColumnLayout(
        column_name(variant),
        str(control),
        None if treatment is None else str(treatment),
        column_name(day) if day else None,
    )
    if unit:
        data = read_tasks(
            source, layout, unit=column_name(unit), asked=asked, guarded=[*given], max_usd=max_usd
        )
    else:
        data = read_aggregates(source, layout, asked=asked, guarded=[*given])
    # The last spelling of a name wins, so a guardrail that was given replaces the default.
    names = {column_name(name): name for name in (*data.looks[-1].metrics, *given)}
    margins = {
        names[k]: GuardrailMargin.parse(k, text) for k, text in DEFAULTS.items() if k in names
    }
    planned = _planned_shares(arms, data.looks[-1])
    days = [_judge(data, look, margins | given, planned, planned_users) for look in data.looks]
    last = days[-1]
    return replace(
        last,
        alerts=tuple(data.alerts),
        notes=(*notes, *data.notes, *filter(None, map(_caveat, last.metrics.items()))),
        history=tuple(days) if day else (),
    )


def _planned_shares(arms: ArmWeights | None, look: DailySummary) -> dict[str, float]:
    try:
        planned = shares(list(look.users) if arms is None else arms)
    except ValueError as error:
        raise InputError(f"--arm: {error}") from error
    spelling = {label_key(name): name for name in look.users}
    planned = {spelling.get(label_key(name), name): s for name, s in planned.items() if s}
    if lacks := [name for name in look.users if name not in planned]:
        raise InputError(f"--arm: {lacks[0]!r} has users but no weight; give every arm's.")
    if not math.isclose(sum(planned.values()), 1):
        raise InputError("--arm: two names differ only in case or spaces; give each arm once.")
    return planned


def _judge(
    data: ExperimentData,
    look: DailySummary,
    margins: Mapping[str, GuardrailMargin],
    planned: Mapping[str, float],
    planned_users: int,
) -> OnlineAnalysis:
    users = {name: look.users.get(name, 0) for name in planned}
    split = list(users.values()), list(planned.values())
    effects = {name: _effect(*pair, planned_users) for name, pair in look.metrics.items()}
    alarms, guardrails = [], {}
    if (split_p_value := inference.sequential_split_p_value(*split)) < SPLIT_ALPHA:
        sizes = ", ".join(
            f"{name} has {count / sum(split[0]):.1%} (planned {planned[name]:.1%})"
            for name, count in users.items()
        )
        message = (
            f"The users are not split as planned: {sizes}. Trust no metric until you know why."
        )
        alarms.append(Alarm("sample_ratio", None, message))

    workers = [name for name in effects if column_name(name) == WORKERS][:1]
    alpha = (ALPHA - SPLIT_ALPHA) / max(len(margins) + len(workers), 1)
    for name, margin in margins.items():
        effect = effects[name]
        strict = inference.sequence(*look.metrics[name], alpha=alpha, planned_users=planned_users)
        status = margin.status(effect.control, effect.estimate, strict)
        guardrails[name] = Guardrail(margin.text, status, strict.low, strict.high, alpha)
        if status == "broken":
            message = f"{name} {effect.movement()}, past its margin of {margin.text}."
            alarms.append(Alarm("guardrail", name, message))
    for name in workers:
        if effects[name].peeking_safe.p_value < alpha:
            alarms.append(Alarm("workers_shift", name, f"{name} {effects[name].movement()}."))
    return OnlineAnalysis(
        control=data.control,
        treatment=data.treatment,
        day=look.day,
        users=users,
        srm_p_value=inference.split_p_value(*split),
        peeking_safe_srm_p_value=split_p_value,
        planned_users=planned_users,
        metrics=effects,
        guardrails=guardrails,
        alarms=tuple(alarms),
    )


def _effect(control: Summary, treatment: Summary, planned_users: int) -> Effect:
    fixed = inference.welch(control, treatment)
    return Effect(
        estimate=treatment.value - control.value,
        low=fixed.low,
        high=fixed.high,
        p_value=fixed.p_value,
        control=control.value,
        treatment=treatment.value,
        control_users=control.users,
        treatment_users=treatment.users,
        peeking_safe=inference.sequence(
            control, treatment, alpha=ALPHA, planned_users=planned_users
        ),
    )


def _caveat(named: tuple[str, Effect]) -> str | None:
    name, effect = named
    if min(effect.control_users, effect.treatment_users) < inference.MIN_USERS:
        return (
            f"{name} rests on fewer than {inference.MIN_USERS} users in an arm, so it has no"
            " peeking-safe interval and can raise no alarm."
        )
    if math.isnan(effect.p_value):
        return f"{name} has no variance, or none was given, so it has no Welch test."
    return None
