"""The report's plots. Each takes the two score tables, or the summary, and returns a Figure."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evals.diagnosis import Diagnosis
from evals.diagnosis.stages import LABELS
from evals.reporting.arms import ArmNames, ArmTables, title
from evals.reporting.labels import corrected_row
from evals.reporting.metrics import OUTCOMES
from evals.runs.folder import DEFAULT_ARMS
from evals.stats import arm_mean

# Told apart by shape and line as well, for print and for colour-blind readers.
COLOURS = ("#1f6fb2", "#d9730d")
MARKERS = ("o", "D")
LINES = ("-", "--")
INK, GREY, RULE = "#1d2530", "#66707d", "#e3e7ec"
WIDTH = 7.2

_SHARES = (
    "fact_recall",
    "passed",
    "criteria_score",
    "citation_precision",
    "honesty",
    "uncited_share",
    "failed",
)


def plot_differences(summary: dict[str, Any]) -> Figure:
    """Candidate minus baseline, with its 95% interval, for each metric that is a share."""
    rows = [
        (metric, name, found)
        for metric in _SHARES
        for name in summary["slices"]
        if (found := summary["differences"][name].get(metric)) and found["low"] is not None
    ]
    rows += [(m, "corrected", found[1]) for m in _SHARES if (found := corrected_row(summary, m))]
    rows.sort(key=lambda row: _SHARES.index(row[0]))
    figure = Figure(figsize=(WIDTH, 1.2 + 0.3 * max(len(rows), 2)), layout="constrained")
    axes = styled(figure.subplots())
    if not rows:
        return _empty(figure, "No share is defined in both arms.")
    labels = []
    for y, (metric, name, found) in enumerate(rows):
        shown, flagged = OUTCOMES[metric], bool(found["doubts"])
        colour = GREY if flagged else INK
        axes.plot([found["low"], found["high"]], [y, y], ":" if flagged else "-", color=colour)
        axes.plot(found["estimate"], y, "o", color=colour, mfc="white" if flagged else colour)
        label = shown.label if name == "overall" else f"{shown.label} ({name})"
        labels.append(label + (" (lower is better)" if shown.better == "lower" else ""))
    axes.axvline(0, color=GREY, linewidth=1, zorder=1)
    key = []
    if recall := sum(metric == summary["match"]["metric"] for metric, _, _ in rows):
        margin = summary["margin"]
        key += axes.plot(
            [margin] * 2, [-0.5, recall - 0.5], "--", color="#1a7f4b", label=f"margin, {margin}"
        )
    if any(found["doubts"] for _, _, found in rows):
        label = "interval cannot be trusted"
        key.append(Line2D([], [], color=GREY, ls=":", marker="o", mfc="white", label=label))
    axes.set_yticks(range(len(rows)), labels)
    axes.tick_params(axis="y", labelcolor=INK, labelsize=10)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    old, new = summary["arms"]
    axes.set_xlabel(f"{title(new)} minus {old}, with 95% interval")
    if key:
        figure.legend(handles=key, loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_recall_against_cost(
    baseline: pd.DataFrame, candidate: pd.DataFrame, names: ArmNames = DEFAULT_ARMS
) -> Figure:
    """A small mark for each question, and a large one for each arm's mean with its interval."""
    # Narrow questions cost a tenth of broad ones, and would be a smear on their scale.
    figure, panels = _panels(ArmTables.of(baseline, candidate, names), same_scale=False)
    drawn = False
    for axes, arms in panels:
        for arm, (_, scores) in enumerate(arms.items()):
            known = scores.dropna(subset=["fact_recall", "usd"])
            if known.empty:
                continue
            drawn = True
            points = known.groupby("question_id")[["usd", "fact_recall"]].mean()
            colour, marker = COLOURS[arm], MARKERS[arm]
            axes.scatter(
                points["usd"], points["fact_recall"], 18, colour, marker=marker, alpha=0.45, lw=0
            )
            recall, usd = arm_mean(known), points["usd"].mean()
            axes.plot([usd, usd], [recall.low, recall.high], color=INK, lw=1.5, zorder=3)
            axes.plot(usd, recall.estimate, marker, color=colour, ms=7, mec=INK, zorder=4)
        axes.set(xlim=(0, None), ylim=(-0.04, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.set_xlabel("USD a run")
    if not drawn:
        return _empty(figure, "No run has both a fact recall and a cost.")
    panels[0][0].set_ylabel("Fact recall")
    key = [
        Line2D([], [], color=COLOURS[a], marker=MARKERS[a], ls="", label=n)
        for a, n in enumerate(names)
    ]
    figure.legend(handles=key, loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_spend_against_cap(
    baseline: pd.DataFrame, candidate: pd.DataFrame, names: ArmNames = DEFAULT_ARMS
) -> Figure:
    """For each share of the cap, the share of runs that spent at least that much."""
    figure, panels = _panels(ArmTables.of(baseline, candidate, names), same_scale=True)
    furthest = []
    for axes, arms in panels:
        for arm, (_, scores) in enumerate(arms.items()):
            used = np.sort((scores["usd"] / scores["cap_usd"].where(lambda c: c > 0)).dropna())
            if len(used):
                furthest.append(used[-1])
                runs = np.linspace(1, 0, len(used) + 1)
                axes.step([0, *used], runs, LINES[arm], where="post", color=COLOURS[arm], lw=2)
        axes.axvline(1, color=INK, linewidth=1)
        axes.annotate("cap", (1, 1), (-4, -2), textcoords="offset points", ha="right", va="top")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_xlabel("Share of the cap")
    if not furthest:
        return _empty(figure, "No run has both a cost and a cap.")
    panels[0][0].set(xlim=(-0.02, 1.04 * max(1, *furthest)), ylim=(-0.02, 1.03))
    panels[0][0].set_ylabel("Runs that spent at least this")
    key = [
        Line2D([], [], color=COLOURS[a], ls=LINES[a], lw=2, label=n) for a, n in enumerate(names)
    ]
    figure.legend(handles=key, loc="outside upper right", ncols=2, frameon=False)
    return figure


def _panels(both: ArmTables, *, same_scale: bool) -> tuple[Figure, list[tuple[Axes, ArmTables]]]:
    """A panel for each kind of question, and one for all where some question has no kind."""
    slices = both.slices()
    overall = slices.pop("overall")
    if not slices or sum(len(arms.baseline) for arms in slices.values()) < len(overall.baseline):
        slices = {"all": overall, **slices}
    figure = Figure(figsize=(WIDTH, 3.6), layout="constrained")
    row = figure.subplots(
        1, len(slices), sharex=same_scale, sharey=True, squeeze=False, gridspec_kw={"wspace": 0.08}
    )[0]
    for axes, name in zip(row, slices, strict=True):
        styled(axes).set_title(f"{name.capitalize()} questions", loc="left", fontsize=11)
    return figure, list(zip(row, slices.values(), strict=True))


def styled(axes: Axes) -> Axes:
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(length=0, labelcolor=GREY, labelsize=9.5, pad=5)
    axes.grid(color=RULE)
    axes.set_axisbelow(True)
    return axes


def _empty(figure: Figure, reason: str) -> Figure:
    figure.clear()
    figure.set_size_inches(WIDTH, 0.6)
    figure.text(0.5, 0.5, reason, ha="center", va="center", color=GREY)
    return figure


def plot_funnel(runs: Mapping[str, Diagnosis]) -> Figure:
    """The share of judged facts that is left after each stage, and how many each one lost."""
    figure = Figure(figsize=(WIDTH, 1.2 + 1.3 * len(runs)), layout="constrained")
    if not all(run.judged for run in runs.values()):
        return _empty(figure, "No fact was judged.")
    axes, height = styled(figure.subplots()), 0.8 / len(runs)
    for at, ((name, run), colour) in enumerate(zip(runs.items(), cycle(COLOURS))):
        y, shares = np.arange(len(LABELS)) + at * height, run.funnel / run.judged
        axes.barh(y, shares["left"], height * 0.9, color=colour, label=name)
        lost = axes.barh(y, shares["lost"], height * 0.9, shares["left"], color=colour, alpha=0.3)
        labels = [f"−{n:,}" if n else "" for n in run.funnel["lost"]]
        axes.bar_label(lost, labels, padding=3, fontsize=9, color=INK)
    axes.set_yticks(np.arange(len(LABELS)) + 0.4 - height / 2, list(LABELS.values()))
    axes.tick_params(axis="y", labelcolor=INK, labelsize=10)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set(xlim=(0, 1.1), xlabel="Facts left after the stage; the pale part is what it lost")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper right", ncols=len(runs), frameon=False)
    return figure
