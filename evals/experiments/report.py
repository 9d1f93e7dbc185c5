"""Write an experiment's `report.html`, `report.md`, plots and `summary.json`."""

import json
from collections.abc import Sequence
from pathlib import Path

from evals.experiments.headlines import headlines
from evals.experiments.plots import plot_differences, plot_score_against_cost
from evals.experiments.sections import answer, sections
from evals.experiments.spec import Experiment
from evals.experiments.summary import summarize
from evals.reporting.markup import template_environment
from evals.reporting.metrics import count
from evals.reporting.pictures import save_picture
from evals.runs.folder import Run
from research_system.files import Json, write_text

_PLOTS = {"score-against-cost": plot_score_against_cost, "differences": plot_differences}


def write_experiment(folder: Path, experiment: Experiment, runs: Sequence[Run]) -> Json:
    """`runs` are in the order of the experiment's arms. Returns what `summary.json` holds."""
    summary = summarize(experiment, runs)
    summary["headlines"] = list(headlines(summary))
    summary["answer"] = answer(summary)
    images = {}
    for name, plot in _PLOTS.items():
        if name == "score-against-cost" and not summary["costs_compare"]:
            continue
        images[name] = save_picture(plot(summary), folder / "plots" / f"{name}.png")
    scope = (
        f"Suite {summary['suite']}",
        count(summary["questions"], "question"),
        count(summary["repeats"], "repeat"),
        count(sum(len(run.scores) for run in runs), "run"),
        f"judge {summary['judge']}",
    )
    for kind in ("html", "md"):
        environment = template_environment(__package__, html=kind == "html")
        text = environment.get_template(f"experiment.{kind}.jinja").render(
            summary=summary, sections=sections(summary), scope=" · ".join(scope), images=images
        )
        write_text(folder / f"report.{kind}", text)
    write_text(folder / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")
    return summary
