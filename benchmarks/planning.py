"""Whether `research plan` keeps its promises. `python -m benchmarks.planning` prints the figures
of docs/reference/experiments.md, and exits 1 when a run's tokens are missed by more than 15%.
"""

import asyncio
import sys
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from benchmarks.coverage import CASES, Case, table
from evals.planning import Traffic
from evals.planning.pilot import Pilot
from evals.planning.workload import fit
from evals.runner.planning import NO_STEP_LIMITS
from evals.runs.describe import describe_run
from evals.runs.preparation import prepare
from evals.stats import UndefinedMetricError, paired_difference, size_experiment
from research_system import research
from research_system.config import Mode
from research_system.settings import Settings, parse_setting

TARGET = 0.15
CHANGES: dict[str, list[str]] = {
    "none": [],
    "step limits of 8 and 3": ["single.max_steps=8", "workers.max_steps=3"],
    "half the context": ["model.context_tokens=8000"],
    "half the cap": ["budget.max_usd=0.075"],
}


def settings_of(texts: Sequence[str]) -> Settings:
    return [setting for text in texts for setting in parse_setting(text)]


def measure(arm: Mode, questions: slice, settings: Settings) -> Pilot:
    """A run of some of the generated questions with the embedded model, unscored."""
    setup = prepare("release", NO_STEP_LIMITS + settings)
    reports = [
        (asked.id, None, asyncio.run(research(asked.question, setup.config, mode=arm)))
        for asked in setup.suite.questions[questions]
    ]
    tokens = fmean(sum(s.tokens for s in report.cost_by_role.values()) for *_, report in reports)
    return Pilot(describe_run(setup, arm, 1), fit(reports), tokens)


def miss(pilot: Pilot, settings: Settings, unseen: Pilot) -> float:
    """The pilot is told the settings, and nothing of the unseen run."""
    figures = pilot.forecast(settings, Traffic())
    return float(figures["input_tokens"] + figures["output_tokens"]) / unseen.tokens - 1


def power(case: Case, repeats: int, pilots: int, seed: int = 0) -> tuple[float, float]:
    """The median size that pilots of 50 questions ask for, and how often it finds the effect."""
    rng = np.random.default_rng(seed)
    sizes, found = [], []
    for number in range(pilots):
        old, new = (table(case, scores) for scores in case.draw(rng, 50))
        try:
            sized = size_experiment(
                old, new, case.metric, effect=abs(case.truth), repeats=[repeats]
            )
        except UndefinedMetricError:
            continue
        sizes.append(sized.designs[0].questions)
        old, new = (table(case, scores[:, :repeats]) for scores in case.draw(rng, sizes[-1]))
        found.append(paired_difference(old, new, case.metric, number).p_value < 0.05)
    return float(np.median(sizes)), fmean(found)


def main() -> None:
    print("| Arm | Change | Predicted less measured tokens | With the change ignored |")
    print("|---|---|--:|--:|")
    worst = 0.0
    arms: tuple[Mode, ...] = ("single", "multi")
    for arm in arms:
        pilot = measure(arm, slice(75), [])
        for name, texts in CHANGES.items():
            unseen = measure(arm, slice(75, None), settings_of([*texts, "seed=1"]))
            error = miss(pilot, settings_of(texts), unseen)
            worst = max(worst, abs(error))
            print(f"| {arm} | {name} | {error:+.1%} | {miss(pilot, [], unseen):+.1%} |", flush=True)
    print("\n| Case | Repeats | Median questions | Power |\n|---|--:|--:|--:|")
    for name, repeats in (("smooth", 1), ("smooth", 3), ("binary", 3), ("sparse", 3)):
        questions, seen = power(CASES[name], repeats, 400)
        print(f"| {name} | {repeats} | {questions:.0f} | {seen:.0%} |", flush=True)
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
