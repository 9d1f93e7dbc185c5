"""What an experiment's reader asks first: where an arm starts to win, and what a dollar buys."""

from collections.abc import Iterator

from evals.experiments.spec import METRICS
from evals.reporting.metrics import amount, score
from evals.stats.metrics import SHARES
from research_system.files import Json

_AHEAD = ("better", "better_by_less")


def headlines(summary: Json) -> Iterator[str]:
    """Of the first slice."""
    name = summary["slices"][0]
    where = "" if name == "overall" else f" on {name} questions"
    values = summary["sweep"]["values"] if summary["sweep"] else []
    if values and all(type(value) in (int, float) for value in values):
        rows = [row for row in summary["comparisons"] if row["slice"] == name]
        for pair in dict.fromkeys((row["candidate"], row["baseline"]) for row in rows):
            own = [row for row in rows if (row["candidate"], row["baseline"]) == pair]
            yield _threshold(summary["sweep"]["setting"], sorted(own, key=_value), where)
    is_quality = summary["metric"] in SHARES and METRICS[summary["metric"]].better == "higher"
    if summary["costs_compare"] and is_quality:
        yield from _per_dollar(summary, name, where)


def _value(row: Json) -> float:
    return float(row["value"])


def _threshold(setting: str, rows: list[Json], where: str) -> str:
    new, old = rows[0]["candidate"], rows[0]["baseline"]
    wins = [at for at, row in enumerate(rows) if row["verdict"] == "better"]
    ahead = [at for at, row in enumerate(rows) if row["verdict"] in _AHEAD]
    if not (found := wins or ahead):
        return f"At no {setting} that was tried is {new} shown to beat {old}{where}."
    first, last = (rows[at]["value"] for at in (found[0], found[-1]))
    how = "by the margin" if wins else "by less than the margin"
    start = f"{first}, the lowest that was tried" if not found[0] else f"{first}"
    said = f"With {setting} at {start}, {new} starts to beat {old}{where} {how}"
    if len(found) <= found[-1] - found[0]:
        return f"{said}. It does so at {', '.join(str(rows[at]['value']) for at in found)} only."
    if found[-1] == len(rows) - 1:
        return f"{said}, and it does so at every higher value."
    return f"{said}. Above {last} that is no longer shown."


def _per_dollar(summary: Json, name: str, where: str) -> Iterator[str]:
    """The cheapest arm nearly always has the best ratio, so the best score is named beside it."""
    found = [
        (own["score"]["estimate"], own["usd"]["estimate"], arm)
        for arm in summary["arms"]
        if (own := arm["slices"][name])["score"] and own["usd"] and own["usd"]["estimate"] > 0
    ]
    if len(found) < 2 or not any(own[0] for own in found):
        return

    def said(value: float, usd: float, arm: Json) -> str:
        at = "" if arm["value"] is None else f" at {arm['value']}"
        return f"{arm['name']}{at}: {score(value)} for {amount(usd)} USD a run"

    thrifty = max(found, key=lambda own: own[0] / own[1])
    best = max(found, key=lambda own: (round(own[0], 3), -own[1]))
    label = METRICS[summary["metric"]].label.lower()
    rest = (
        "It also scores highest." if best is thrifty else f"The highest score is of {said(*best)}."
    )
    yield f"The most {label} per dollar{where} comes from {said(*thrifty)}. {rest}"
