"""Each metric's difference, day by day."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from research_system.errors import InputError

if TYPE_CHECKING:
    from evals.online.result import OnlineAnalysis

_INK, _BLUE, _RED = "#1d2530", "#1f6fb2", "#c2362b"


def plot_history(analysis: "OnlineAnalysis", metrics: Sequence[str]) -> Figure:
    if not (history := analysis.history):
        raise InputError("There are no days to plot; give analyze the date's column as day.")
    if unknown := [name for name in metrics if name not in analysis.metrics]:
        raise InputError(f"{unknown[0]} was not analysed; choose from {list(analysis.metrics)}.")
    dates = np.array([past.day for past in history], dtype="datetime64[D]")
    days = (dates - dates[0]).astype(int) + 1
    columns = min(len(metrics), 3)
    rows = math.ceil(len(metrics) / columns)
    figure = Figure(figsize=(max(7, 3.4 * columns), 0.6 + 2.6 * rows), layout="constrained")
    for at, name in enumerate(metrics, 1):
        axes = figure.add_subplot(rows, columns, at)
        effects = [past.metrics[name] for past in history]
        for label, alpha, spans in (
            ("peeking-safe", 0.15, [(e.peeking_safe.low, e.peeking_safe.high) for e in effects]),
            ("one look", 0.35, [(e.low, e.high) for e in effects]),
        ):
            low, high = np.array(spans).T
            axes.fill_between(days, low, high, color=_BLUE, alpha=alpha, lw=0, label=label)
        estimates = np.array([effect.estimate for effect in effects])
        alarmed = [any(alarm.metric == name for alarm in past.alarms) for past in history]
        axes.plot(days, estimates, ".-", ms=3, color=_INK, label="difference")
        axes.plot(days[alarmed], estimates[alarmed], "o", ms=4, color=_RED, label="alarm")
        axes.axhline(0, color="grey", lw=1)
        # The first days' intervals are so wide that they would flatten the rest.
        last = effects[-1]
        if (reach := 2 * (last.peeking_safe.high - last.peeking_safe.low)) > 0:
            axes.set_ylim(min(last.estimate, 0) - reach, max(last.estimate, 0) + reach)
        axes.set_title(name, parse_math=False, fontsize=11)
        axes.set_xlabel("Day")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{analysis.treatment} minus {analysis.control}", parse_math=False)
    return figure
