"""The figures of an experiment: what `summary.json` holds."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import pandas as pd

from evals.experiments.spec import FORMAT_VERSION, METRICS, Experiment, ExperimentArm
from evals.runs.external import (
    agent_notes,
    at_equal_budget,
    costs_differ_in_kind,
    spend_known,
    why_no_ratio,
)
from evals.runs.folder import Run
from evals.runs.overview import origin
from evals.stats import UndefinedMetricError, arm_mean, holm, paired_difference
from evals.stats.bootstrap import ALPHA
from evals.stats.display import StatsResult
from research_system.files import Json
from research_system.settings import flatten

VERDICTS = {
    "better": "better by the margin",
    "better_by_less": "better, under the margin",
    "worse": "worse",
    "no_gain": "no gain that matters",
    "cannot_tell": "cannot tell",
}
_COMMON = 0.05
_FAULTS = {
    "runs failed or crashed": ("failed", None),
    "model calls ended in an error": ("model_errors", "model_calls"),
    "facts went unjudged": ("facts_unjudged", "facts"),
    "claims went unjudged": ("claims_unjudged", "claims_cited"),
}


def choose_verdict(found: Json | None, p_holm: float, margin: float, higher: bool = True) -> str:
    """Better needs the corrected test and the margin. No gain needs the interval under it."""
    if found is None or found["doubts"] or None in (found["low"], found["high"]):
        return "cannot_tell"
    gain, most = (found["estimate"], found["high"])
    if not higher:
        gain, most = -found["estimate"], -found["low"]
    if p_holm < ALPHA:
        return "worse" if gain < 0 else "better" if round(gain, 10) >= margin else "better_by_less"
    return "no_gain" if most < margin else "cannot_tell"


def summarize(experiment: Experiment, runs: Sequence[Run]) -> Json:
    """`runs` are in the order of the experiment's arms."""
    file, first = experiment.file, runs[0].manifest
    by_arm = {arm.folder: run for arm, run in zip(experiment.arms, runs, strict=True)}
    comparisons = [
        _comparison(experiment, pair, name, by_arm)
        for name in experiment.slices
        for pair in experiment.pairs
    ]
    # One that could not be made stays in the family, as it was declared.
    raw = [row["difference"]["p_value"] if row["difference"] else 1.0 for row in comparisons]
    higher = METRICS[file.metric].better == "higher"
    for row, adjusted in zip(comparisons, holm(raw), strict=True):
        verdict = choose_verdict(row["difference"], adjusted, experiment.margin, higher)
        row |= {"p_holm": adjusted, "verdict": verdict}
    summary = {
        "format_version": FORMAT_VERSION,
        "title": file.title or experiment.path.stem,
        "description": file.description,
        "suite": file.suite,
        "questions": first.suite.questions,
        "repeats": first.repeats,
        "judge": first.judge.name,
        "metric": file.metric,
        "margin": experiment.margin,
        "slices": experiment.slices,
        "settings": {".".join(key): value for _, key, value in flatten("", file.settings)},
        "equal_budget": at_equal_budget(*runs),
        "costs_compare": all(map(spend_known, runs))
        and not any(costs_differ_in_kind(*pair) for pair in combinations(runs, 2)),
        "sweep": file.sweep and file.sweep.model_dump(),
        "arms": [_arm(experiment, arm, by_arm[arm.folder]) for arm in experiment.arms],
        "comparisons": comparisons,
    }
    return summary | {"notes": list(dict.fromkeys(_notes(experiment, by_arm, comparisons)))}


def _slice(run: Run, name: str) -> pd.DataFrame:
    return run.scores if name == "overall" else run.scores[run.scores["kind"] == name]


def _defined(estimate: Callable[..., StatsResult], *arguments: object) -> Json | None:
    try:
        return estimate(*arguments).to_dict()
    except UndefinedMetricError:
        return None


def _known(run: Run, metric: str) -> bool:
    return metric not in ("usd", "tokens") or spend_known(run, metric)


def _arm(experiment: Experiment, arm: ExperimentArm, run: Run) -> Json:
    agent = run.manifest.agent

    def mean(scores: pd.DataFrame, metric: str) -> Json | None:
        return _defined(arm_mean, scores, metric) if _known(run, metric) else None

    def figures(scores: pd.DataFrame) -> Json:
        return {
            "score": mean(scores, experiment.file.metric),
            "usd": mean(scores, "usd"),
            "hit_cap": None if agent else float(scores["hit_cap"].fillna(0).mean()),
            "hit_other_limit": float(scores["hit_other_limit"].fillna(0).mean()),
        }

    return {
        "name": arm.name,
        "value": arm.value,
        "folder": f"arms/{arm.folder}",
        "mode": agent.name if agent else arm.mode,
        "settings": arm.written,
        "models": list(dict.fromkeys(run.manifest.models.values())),
        "max_usd": None if agent else run.manifest.max_usd,
        "model_calls": int(run.scores["model_calls"].sum()),
        "model_calls_replayed": int(run.scores["model_calls_replayed"].sum()),
        "slices": {name: figures(_slice(run, name)) for name in experiment.slices},
    }


def _comparison(
    experiment: Experiment,
    pair: tuple[ExperimentArm, ExperimentArm],
    name: str,
    runs: dict[str, Run],
) -> Json:
    old, new = (_slice(runs[arm.folder], name) for arm in pair)
    both, metric = {arm.name: runs[arm.folder] for arm in pair}, experiment.file.metric
    no_ratio, spent = why_no_ratio(both), float(old["usd"].mean())
    known = all(_known(run, metric) for run in both.values()) and not (metric == "usd" and no_ratio)
    return {
        "baseline": pair[0].name,
        "candidate": pair[1].name,
        "value": pair[1].value,
        "slice": name,
        "difference": _defined(paired_difference, old, new, metric) if known else None,
        "cost_ratio": float(new["usd"].mean()) / spent if spent > 0 and not no_ratio else None,
    }


def _notes(experiment: Experiment, runs: dict[str, Run], comparisons: list[Json]) -> Iterator[str]:
    for arm in experiment.arms:
        scores = runs[arm.folder].scores
        for what, (part, whole) in _FAULTS.items():
            found, total = scores[part].sum(), scores[whole].sum() if whole else len(scores)
            if found and found >= _COMMON * total:
                yield (
                    f"In {arm.label}, {found:,.0f} of {total:,.0f} {what}. That is enough to"
                    " explain a result: find the cause before you rely on it."
                )
    for arm in experiment.arms:
        yield from agent_notes(runs[arm.folder], arm.label)
    for run in runs.values():
        yield from origin(run.manifest)
    for one, other in experiment.pairs:
        if runs[one.folder].manifest.max_usd != runs[other.folder].manifest.max_usd:
            yield f"{other.name} and {one.name} have different caps, so budget may explain a gain."
    for row in comparisons:
        place = f"{row['candidate']} against {row['baseline']}, {row['slice']}"
        if not row["difference"]:
            yield f"For {place}, no question has {experiment.file.metric} in both arms."
        else:
            yield from (f"For {place}: {warning}" for warning in row["difference"]["warnings"])
