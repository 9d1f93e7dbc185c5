"""What an experiment's reader asks first: where an arm starts to win, and what a dollar buys."""

from collections.abc import Iterator

from evals.experiments.spec import METRICS
from evals.reporting.metrics import amount, score
from evals.stats.metrics import SHARES
from research_system.files import Json

_AHEAD = ("better", "better_by_less")


def headlines(summary: Json) -> Iterator[str]:
    values = summary["sweep"]["values"] if summary["sweep"] else []
    is_scale = values and all(type(value) in (int, float) for value in values)
    rows = sorted(summary["comparisons"], key=_value) if is_scale else []
    for name in summary["slices"]:
        for pair in dict.fromkeys((row["candidate"], row["baseline"]) for row in rows):
            own = [r for r in rows if (r["candidate"], r["baseline"], r["slice"]) == (*pair, name)]
            yield _threshold(summary["sweep"]["setting"], own, _where(name))
    name = summary["slices"][0]
    is_quality = summary["metric"] in SHARES and METRICS[summary["metric"]].better == "higher"
    if summary["costs_compare"] and is_quality:
        yield from _per_dollar(summary, name, _where(name))


def _where(name: str) -> str:
    return "" if name == "overall" else f" on {name} questions"


def _value(row: Json) -> float:
    return float(row["value"])


def _threshold(setting: str, rows: list[Json], where: str) -> str:
    new, old = rows[0]["candidate"], rows[0]["baseline"]
    wins = [row["value"] for row in rows if row["verdict"] == "better"]
    ahead = [row["value"] for row in rows if row["verdict"] in _AHEAD]
    if not ahead:
        return f"At no {setting} that was tried is {new} shown to beat {old}{where}."
    tried = [row["value"] for row in rows]
    lowest = ", the lowest that was tried" * (ahead[0] == tried[0])
    said = f"With {setting} at {ahead[0]}{lowest}, {new} starts to beat {old}{where}."
    if lacking := [value for value in tried[tried.index(ahead[0]) :] if value not in ahead]:
        said += f" That is not shown at {_listed(lacking)}."
    return f"{said} It wins by the margin at {_listed(wins) or 'none'}."


def _listed(values: list[float]) -> str:
    return ", ".join(map(str, values))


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
