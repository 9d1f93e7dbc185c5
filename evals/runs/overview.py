"""One run in a few lines."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from evals.runs.columns import own_columns
from evals.runs.external import agent_notes, spend_known
from evals.runs.folder import Run
from evals.runs.manifest import Manifest
from evals.runs.unjudged import citation_notes, measure_notes, unjudged_causes
from evals.stats import Mean, UndefinedMetricError, arm_mean
from evals.stats.tables import count
from research_system.config import EMBEDDED_MODEL

EMBEDDED_NOTE = (
    f"{EMBEDDED_MODEL} reads no instructions, so this is no evidence about prompts or LLMs."
    " Its prices are nominal."
)
_METRICS = (
    "fact_recall",
    "passed",
    "criteria_score",
    "citation_precision",
    "honesty",
    "route_correct",
    "usd",
)
_FAULTS = (
    "failed",
    "model_calls_fallback",
    "model_errors",
    "web_errors",
    "hit_cap",
    "facts_unjudged",
    "claims_unsupported",
    "claims_unjudged",
    "quotes_absent",
    "criteria_unjudged",
    "scorers_unjudged",
)
_UNREAD_NAMED = 10


def means_of(run: Run) -> dict[str, Mean]:
    """The mean of each main metric that a run has."""
    means = {}
    for metric in (*_METRICS, *own_columns(run.scores)):
        if metric != "usd" or spend_known(run):
            with suppress(UndefinedMetricError):
                means[metric] = arm_mean(run.scores, metric)
    return means


def notes_on(run: Run) -> list[str]:
    """What to know before relying on a run's figures."""
    name = run.manifest.agent.name if run.manifest.agent else "this run"
    return [
        *citation_notes(run, name),
        *measure_notes(run, name),
        *agent_notes(run),
        *origin(run.manifest),
    ]


def overview(run: Run) -> dict[str, Any]:
    """Each metric's mean with its interval. `answer` holds the same as lines to print."""
    means, notes = means_of(run), notes_on(run)
    totals = {name: run.scores[name].sum(min_count=1) for name in _FAULTS if name in run.scores}
    faults = {name: None if pd.isna(total) else int(total) for name, total in totals.items()}
    lines = [
        f"{metric:<19} {_shown(metric, mean.estimate)}  "
        + (
            f"(no reliable interval: {mean.doubts[0]})"
            if mean.doubts
            else f"(95% interval {_shown(metric, mean.low)} to {_shown(metric, mean.high)})"
        )
        for metric, mean in means.items()
    ]
    lines += [f"{column:<19} {total:,}" for column, total in faults.items() if total]
    return {
        "answer": [*lines, "", *(f"Note: {note}" for note in notes)],
        "metrics": {metric: mean.to_dict() for metric, mean in means.items()},
        "totals": faults,
        "unjudged_claims": unjudged_causes(run),
        "notes": notes,
    }


def _shown(metric: str, value: float) -> str:
    """A task can cost less than 0.0005 USD, which must not read as nothing."""
    return f"{value:.6f}" if metric == "usd" and 0 < abs(value) < 0.01 else f"{value:.3f}"


def unread_note(unread: Sequence[str]) -> Iterator[str]:
    if unread:
        more = len(unread) - _UNREAD_NAMED
        rest = f" manifest.json names {more:,} more." if more > 0 else ""
        yield (
            f"{count(len(unread), 'document')} could not be read, in whole or in part, so facts may"
            f" be missed for that. {' '.join(unread[:_UNREAD_NAMED])}{rest}"
        )


def origin(manifest: Manifest) -> Iterator[str]:
    """What is generated, embedded or unmeasured in a run."""
    if manifest.suite.note:
        yield f'Suite "{manifest.suite.name}": {manifest.suite.note}'
    yield from unread_note(manifest.suite.unread)
    if (agent := manifest.agent) and agent.missing:
        yield (
            f"{agent.name} has no report for {agent.missing:,} of"
            f" {manifest.suite.questions * manifest.repeats:,} tasks. They score 0, and no gate"
            " passes on this run."
        )
    if EMBEDDED_MODEL in manifest.models.values():
        yield EMBEDDED_NOTE
    for name in sorted({name for name in manifest.models.values() if "simulated" in name}):
        yield f"{name} is simulated, so this is no evidence about LLMs."
    unsent = {(manifest.models[r], key) for r, keys in manifest.unsent.items() for key in keys}
    for name, key in sorted(unsent):
        yield f"{name} does not take this {key}, so it was not sent."
    if manifest.judge.card and manifest.stage == "full":
        yield from manifest.judge.card.flags
