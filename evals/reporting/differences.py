"""Tables of candidate minus baseline, with their footnotes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from evals.reporting.arms import ArmNames, title
from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.labels import corrected_row
from evals.reporting.metrics import ABSENT, FLAG, ShownMetric, interval, p_value
from evals.reporting.notices import COMMON
from evals.stats.metrics import SHARES
from research_system.files import Json

_HEADER = ["Difference", "95% interval", "p", "Questions", "Favours"]
_OF_FACTS = ("fact_recall", "passed")
_OF_JUDGED_CLAIMS = ("citation_precision", "claims_unsupported")
# Where no checklist has such items, "zero in both arms" would read as a finding.
_COUNTED_IN = {
    "invented": "unanswerable",
    "forbidden_asserted": "forbidden",
    "criteria_score": "criteria",
}


def difference_table(summary: Json, metrics: dict[str, ShownMetric]) -> Iterator[Block]:
    rows, never, names = [], [], tuple(summary["arms"])
    header = ["Metric", *map(title, names), *_HEADER]
    doubted, partial, warned = defaultdict(list), [], defaultdict(list)
    arms = summary["arms"].values()
    # An arm must not be favoured for claims that could not be checked.
    totals = [arm["totals"] for arm in arms]
    unchecked = any((n["claims_unjudged"] or 0) > COMMON * (n["claims_cited"] or 0) for n in totals)
    for key, metric in metrics.items():
        if key in _OF_FACTS and not summary["has_facts"]:
            continue
        if unchecked and key in _OF_JUDGED_CLAIMS:
            metric = replace(metric, better=None)
        means = [summary["arms"][arm]["means"][key] for arm in names]
        if key in _COUNTED_IN and not any(arm["totals"][_COUNTED_IN[key]] for arm in arms):
            continue
        if means == [0, 0] and key not in SHARES:
            # With no count to go by, an interval would have no scale.
            never.append(_within(metric.label).removesuffix(" a run"))
            continue
        if not summary["differences"]["overall"][key]:
            rows.append([metric.label, *(metric.write(m, "") for m in means), *[ABSENT] * 4, ""])
        for label, found in _differences(summary, key, metric):
            rows.append([label, *_cells(found, metric, names)])
            for doubt in found["doubts"]:
                doubted[doubt].append(_within(label))
            if left := found["left_out"]["no_value"]:
                partial.append(f"{left:,} from {_within(label)}")
            for warning in found["warnings"][len(found["doubts"]) :]:
                if "with no value" not in warning:
                    warned[warning].append(label)
    width = len(header) if any(metric.better for metric in metrics.values()) else -1
    yield TableBlock(header[:width], [row[:width] for row in rows])
    if never:
        yield TextBlock(f"Zero in both arms: {', '.join(never)}.", small=True)
    if doubted:
        causes = (f"For {_listed(labels)}, {doubt}." for doubt, labels in doubted.items())
        yield TextBlock(f"† The interval cannot be trusted. {' '.join(causes)}", small=True)
    if partial:
        yield TextBlock(f"Questions with no value are left out: {_listed(partial)}.", small=True)
    for warning, labels in warned.items():
        yield TextBlock(f"{_listed(labels)}. {warning}", small=True)


def _differences(summary: Json, key: str, metric: ShownMetric) -> Iterator[tuple[str, Json]]:
    for name in summary["slices"] if metric.by_kind else ["overall"]:
        if found := summary["differences"][name][key]:
            yield metric.label + ("" if name == "overall" else f" ({name})"), found
    if corrected := corrected_row(summary, key):
        yield f"{metric.label} (corrected by {corrected[0]})", corrected[1]


def _cells(found: Json, metric: ShownMetric, names: ArmNames) -> list[str]:
    favours = ""
    if metric.better and not found["doubts"] and not found["low"] <= 0 <= found["high"]:
        favours = names[(found["estimate"] > 0) == (metric.better == "higher")]
    return [
        metric.write(found["baseline_mean"], ""),
        metric.write(found["candidate_mean"], ""),
        metric.write(found["estimate"], "+"),
        interval(found["low"], found["high"], metric.write) + (FLAG if found["doubts"] else ""),
        p_value(found["p_value"]) if "p_value" in found else ABSENT,
        f"{found['n_questions']:,}",
        favours,
    ]


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _within(label: str) -> str:
    """A label for the inside of a sentence, where USD stays USD."""
    return label.lower() if label[1:2].islower() else label
