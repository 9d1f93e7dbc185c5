"""An experiment's plots, from its summary."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from evals.experiments.sections import slice_title
from evals.experiments.spec import METRICS
from evals.reporting.plots import GREY, INK, RULE
from evals.stats.bootstrap import ALPHA
from research_system.files import Json

_COLOURS = ("#1f6fb2", "#d9730d", "#1a7f4b", "#8e44ad", "#b42318", "#0e8a8a", INK)
_MARKERS = "oDs^vP"


def plot_score_against_cost(summary: Json) -> Figure:
    """Each arm's mean against what it really spent. A line joins an arm's values of the sweep."""
    figure, panels = _panels(summary, 4.2)
    names = dict.fromkeys(arm["name"] for arm in summary["arms"])
    key = []
    for name, colour, marker in zip(names, cycle(_COLOURS), cycle(_MARKERS)):
        key.append(Line2D([], [], color=colour, marker=marker, ls="", label=name))
        for kind, axes in panels.items():
            points = [
                (found["usd"], found["score"])
                for arm in summary["arms"]
                if arm["name"] == name and (found := arm["slices"][kind])["usd"] and found["score"]
            ]
            xs, ys = ([point[at]["estimate"] for point in points] for at in (0, 1))
            axes.plot(xs, ys, marker=marker, color=colour, ms=5, lw=1.5, zorder=3)
            for (usd, score), x, y in zip(points, xs, ys, strict=True):
                axes.plot([usd["low"], usd["high"]], [y, y], color=colour, lw=1, alpha=0.45)
                axes.plot([x, x], [score["low"], score["high"]], color=colour, lw=1, alpha=0.45)
    for axes in panels.values():
        axes.set(xlim=(0, None), xlabel="USD spent a run")
    next(iter(panels.values())).set_ylabel(METRICS[summary["metric"]].label)
    figure.legend(handles=key, loc="outside upper center", ncols=min(len(key), 5), frameon=False)
    return figure


def plot_differences(summary: Json) -> Figure:
    count = len(summary["comparisons"]) // len(summary["slices"])
    figure, panels = _panels(summary, 1.6 + 0.32 * count, same_scale=True)
    metric = METRICS[summary["metric"]]
    margin = summary["margin"] * (1 if metric.better == "higher" else -1)
    for kind, axes in panels.items():
        rows = [row for row in summary["comparisons"] if row["slice"] == kind]
        labels = []
        for y, row in enumerate(rows):
            at = "" if row["value"] is None else f" at {row['value']!s:.24}"
            labels.append(f"{row['candidate']} − {row['baseline']}{at}")
            if found := row["difference"]:
                sure = row["p_holm"] < ALPHA and not found["doubts"]
                style = ":" if found["doubts"] else "-"
                axes.plot([found["low"], found["high"]], [y, y], style, color=INK, lw=1.3)
                axes.plot(found["estimate"], y, "o", color=INK, mfc=INK if sure else "white", ms=5)
        axes.axvline(0, color=GREY, lw=1, zorder=1)
        line = axes.axvline(margin, color="#1a7f4b", ls="--", lw=1, label=f"margin, {margin:g}")
        axes.set_yticks(range(count), labels, parse_math=False, color=INK)
        axes.set(ylim=(count - 0.4, -0.6), xlabel="Difference")
        axes.grid(axis="y", visible=False)
    dot = Line2D([], [], color=INK, marker="o", ls="", label="significant after correction")
    figure.legend(handles=[dot, line], loc="outside upper center", ncols=2, frameon=False)
    return figure


def _panels(
    summary: Json, height: float, *, same_scale: bool = False
) -> tuple[Figure, dict[str, Axes]]:
    names = summary["slices"]
    figure = Figure(figsize=(6 + len(names), height), layout="constrained")
    row = figure.subplots(1, len(names), sharex=same_scale, sharey=True, squeeze=False)[0]
    for axes, name in zip(row, names, strict=True):
        axes.set_title(slice_title(name), loc="left", fontsize=11)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(length=0, labelcolor=GREY, pad=5)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(color=RULE)
        axes.set_axisbelow(True)
    return figure, dict(zip(names, row, strict=True))
