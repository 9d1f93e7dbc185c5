"""An experiment's summary in words and tables."""

from collections.abc import Iterator
from itertools import groupby

from evals.experiments.spec import METRICS
from evals.experiments.summary import VERDICTS
from evals.reporting.blocks import Block, PlotBlock, Section, TableBlock, TextBlock
from evals.reporting.metrics import ABSENT, FLAG, amount, count, interval, p_value, percent
from research_system.files import Json


def slice_title(name: str) -> str:
    return "All questions" if name == "overall" else f"{name.capitalize()} questions"


def answer(summary: Json) -> list[str]:
    """A line for each two arms in each slice."""
    lines = []
    for name in summary["slices"]:
        rows = [row for row in summary["comparisons"] if row["slice"] == name]
        for new, old in dict.fromkeys((row["candidate"], row["baseline"]) for row in rows):
            own = [row for row in rows if (row["candidate"], row["baseline"]) == (new, old)]
            found = _swept(summary, own) if summary["sweep"] else _single(summary, own[0])
            lines.append(f"{slice_title(name)}, {new} against {old}: {found}.")
    return lines


def _single(summary: Json, row: Json) -> str:
    if not (found := row["difference"]):
        return VERDICTS[row["verdict"]]
    write = METRICS[summary["metric"]].write
    cost = f", at {row['cost_ratio']:.2f} times the cost" if row["cost_ratio"] else ""
    return (
        f"{VERDICTS[row['verdict']]} ({write(found['estimate'], '+')}, 95% interval"
        f" {interval(found['low'], found['high'], write)}){cost}"
    )


def _swept(summary: Json, rows: list[Json]) -> str:
    ranked = sorted(rows, key=lambda row: list(VERDICTS).index(row["verdict"]))
    values = {
        verdict: ", ".join(str(row["value"]) for row in own)
        for verdict, own in groupby(ranked, key=lambda row: row["verdict"])
    }
    priced = summary["metric"] == "fact_recall" and summary["equal_budget"]
    gain = "earns its price" if priced else f"is {VERDICTS['better']}"
    setting = summary["sweep"]["setting"]
    if "better" in values:
        opening = f"it {gain} with {setting} at {values.pop('better')}"
    else:
        opening = f"at no {setting} is it shown that it {gain}"
    return "; ".join([opening, *(f"{VERDICTS[v]} at {at}" for v, at in values.items())])


def sections(summary: Json) -> list[Section]:
    return [
        Section("arms", f"{METRICS[summary['metric']].label} and cost", list(_arms(summary))),
        Section("comparisons", "Comparisons", list(_comparisons(summary))),
        Section("settings", "What ran", list(_settings(summary))),
    ]


def _arms(summary: Json) -> Iterator[Block]:
    metric, swept = METRICS[summary["metric"]], _swept_column(summary)
    if summary["costs_compare"]:
        yield PlotBlock("score-against-cost", f"{metric.label} against cost, with 95% intervals")
    else:
        yield TextBlock(
            "There is no plot against cost: some arm's spend is unknown, or only nominal."
        )
    for name in summary["slices"]:
        rows = []
        for arm in summary["arms"]:
            found = arm["slices"][name]
            score, usd = found["score"], found["usd"]
            rows.append(
                [
                    arm["name"],
                    *[str(arm["value"])] * len(swept),
                    metric.write(score["estimate"] if score else None, ""),
                    _interval(summary, score, ""),
                    amount(usd["estimate"] if usd else None),
                    percent(found["hit_cap"]),
                    percent(found["hit_other_limit"]),
                ]
            )
        limits = ["Cap bound", "Other limit"]
        yield TableBlock(
            [slice_title(name), *swept, metric.label, "95% interval", "USD a run", *limits], rows
        )
    yield TextBlock(
        "Cap bound is the share of runs in which the budget stopped an agent or a step, and other"
        " limit the same for steps and time. The arms' intervals overlap because questions differ;"
        " the paired comparisons below are much sharper.",
        small=True,
    )


def _comparisons(summary: Json) -> Iterator[Block]:
    metric, swept = METRICS[summary["metric"]], _swept_column(summary)
    yield TextBlock(
        f"An arm is better by the margin when it gains {summary['margin']:g} or more in"
        f" {metric.label.lower()}, with p below 0.05 after Holm's correction for all"
        f" {count(len(summary['comparisons']), 'comparison')} here. Intervals are not corrected."
        " Detectable is the difference that one such comparison, uncorrected, finds 80 times in"
        " 100."
    )
    yield PlotBlock(
        "differences", f"Paired differences in {metric.label.lower()}, with 95% intervals"
    )
    for name in summary["slices"]:
        rows = [
            [
                f"{row['candidate']} against {row['baseline']}",
                *[str(row["value"])] * len(swept),
                metric.write(found.get("estimate"), "+"),
                _interval(summary, found, "+"),
                p_value(found["p_value"]) if found else ABSENT,
                p_value(row["p_holm"]),
                metric.write(found.get("detectable_effect"), ""),
                f"{row['cost_ratio']:.2f}" if row["cost_ratio"] else ABSENT,
                VERDICTS[row["verdict"]],
            ]
            for row in summary["comparisons"]
            if row["slice"] == name
            for found in [row["difference"] or {}]
        ]
        header = ["Difference", "95% interval", "p", "Holm p", "Detectable", "Cost ratio"]
        yield TableBlock([slice_title(name), *swept, *header, "Verdict"], rows)


def _settings(summary: Json) -> Iterator[Block]:
    arms = summary["arms"]
    rows = [
        [
            name,
            own[0]["mode"],
            ", ".join(dict.fromkeys(model for arm in own for model in arm["models"])),
            ", ".join(f"{key} = {value}" for key, value in own[0]["settings"].items()) or "none",
            ", ".join(
                dict.fromkeys(
                    f"{arm['max_usd']:g}" if arm["max_usd"] else "not held" for arm in own
                )
            ),
        ]
        for name in dict.fromkeys(arm["name"] for arm in arms)
        for own in [[arm for arm in arms if arm["name"] == name]]
    ]
    yield TableBlock(["Arm", "Mode", "Models", "Its own settings", "Cap, USD"], rows, labels=5)
    if shared := ", ".join(f"{key} = {value}" for key, value in summary["settings"].items()):
        yield TextBlock(f"The file's settings for every arm: {shared}.", small=True)
    calls, replayed = (sum(arm[k] for arm in arms) for k in ("model_calls", "model_calls_replayed"))
    if calls:
        yield TextBlock(
            f"Of {calls:,} model calls, {replayed:,} were replayed from an earlier arm. Each arm's"
            " cost counts them in full.",
            small=True,
        )


def _swept_column(summary: Json) -> list[str]:
    return [summary["sweep"]["setting"]] if summary["sweep"] else []


def _interval(summary: Json, found: Json | None, sign: str) -> str:
    if not found:
        return ABSENT
    text = interval(found["low"], found["high"], METRICS[summary["metric"]].write, sign)
    return text + (FLAG if found["doubts"] else "")
