from types import SimpleNamespace

import pandas as pd

from evals.reporting.routing import tune_threshold
from evals.runs.folder import ReportRow, Run
from research_system.pipeline.steps import Step


def run(widths):
    """Pairs of a broad and a narrow question, with the widths that `widths(pair)` gives."""
    rows, reports = [], []
    for pair in range(60):
        for kind, width in zip(("broad", "narrow"), widths(pair), strict=True):
            name, steps = f"{kind}{pair}", [Step(id=n + 1, text="?") for n in range(width)]
            rows.append({"question_id": name, "repeat": 1, "kind": kind, "group": f"g{pair}"})
            reports.append(ReportRow(id=name, markdown="", triage_steps=steps))
    manifest = SimpleNamespace(config={"triage": {"min_subquestions": 3}})
    return Run(manifest, pd.DataFrame(rows), reports)


def test_the_best_threshold_is_measured_on_whole_groups_that_did_not_choose_it():
    tuned = tune_threshold(run(lambda _: (5, 4)))
    assert (tuned.chosen, tuned.gain.estimate) == (5, 0.5)
    assert (tuned.gain.n_questions, tuned.gain.n_groups) == (60, 30)


def test_a_tie_keeps_the_threshold_in_use():
    assert tune_threshold(run(lambda _: (6, 1))).chosen == 3
