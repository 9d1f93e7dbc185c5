"""The reliability plot."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evals.labels.calibration.agreement import JudgedPair, share
from evals.labels.calibration.calibrate import SetResult

_BINS = 10
_BLUE, _GREY = "#1f6fb2", "#66707d"


def plot_reliability(judge: str, results: Sequence[SetResult]) -> Figure:
    """For each set of labels: of the items with a given score, the share labelled yes."""
    figure = Figure(figsize=(max(4.2 * len(results), 5.5), 4.4), layout="constrained")
    figure.suptitle(f"Reliability of {judge}, with 95% intervals", parse_math=False)
    panels = figure.subplots(1, len(results), squeeze=False, sharey=True)[0]
    for axes, result in zip(panels, results, strict=True):
        _draw(axes, result)
    panels[0].set_ylabel("Share labelled yes")
    return figure


def _draw(axes: Axes, result: SetResult) -> None:
    bins: dict[int, list[JudgedPair]] = {}
    for outcome in result.outcomes:
        bins.setdefault(min(int(outcome.score * _BINS), _BINS - 1), []).append(outcome)
    for outcomes in bins.values():
        score = sum(outcome.score for outcome in outcomes) / len(outcomes)
        found = share(outcomes, [outcome.positive for outcome in outcomes])
        axes.plot([score, score], [found.low, found.high], color=_BLUE, linewidth=1)
        axes.plot(score, found.estimate, "o", color=_BLUE)
        axes.text(score, found.high + 0.015, str(len(outcomes)), ha="center", size=8, color=_GREY)
    figures = result.figures
    if figures.threshold:
        label = f"threshold, {figures.threshold:g}"
        axes.axvline(figures.threshold, color=_GREY, linestyle="--", linewidth=1, label=label)
        axes.legend(loc="lower right", frameon=False)
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.03, 1.08), xlabel="Score (items in each bin above it)")
    axes.set_title(f"{figures.data_set:.30}: {figures.task}", size=11, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
