"""Routing accuracy against the threshold."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

_INK, _GREY = "#1d2530", "#66707d"
_STYLES = {"broad": ("#d9730d", "D"), "narrow": ("#1f6fb2", "o"), "overall": (_INK, "s")}


def plot_accuracy_against_threshold(summary: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(7.2, 4), layout="constrained")
    axes = figure.subplots()
    thresholds = [row["threshold"] for row in summary["thresholds"]]
    names = [name for name in _STYLES if name in summary["accuracy"]]
    # With one kind of question, overall is the same line.
    for name in names if len(names) > 2 else names[:1]:
        colour, marker = _STYLES[name]
        shares = [row[name] for row in summary["thresholds"]]
        axes.plot(thresholds, shares, marker=marker, ms=5, color=colour, label=f"{name}: triage")
        keywords = summary["accuracy"][name]["keywords"]["estimate"]
        axes.axhline(keywords, color=colour, ls=":", label=f"{name}: keyword rule")
    axes.axvline(summary["threshold"], color=_GREY, lw=1, zorder=1)
    axes.annotate(
        "in use", (summary["threshold"], 0), (4, 0), textcoords="offset points", color=_GREY
    )
    axes.set(
        ylim=(-0.03, 1.03),
        xlabel="Independent sub-questions needed for multi (triage.min_subquestions)",
        ylabel="Routed correctly",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e3e7ec")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
