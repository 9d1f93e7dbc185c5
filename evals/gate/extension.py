"""A first stage with fewer repeats, which is extended once if it leaves a close call.

A broad question is dear and its many facts make it steady. A narrow one is cheap and noisy. So the
first stage cuts the repeats of broad questions most.
"""

import math

import pandas as pd

from evals.gate.rule import PolicyChecks
from evals.runs.manifest import Manifest
from evals.runs.recording import ModelCalls
from research_system.config import EMBEDDED_MODEL

_NARROW_REPEATS = 3
# A guard that looks this bad is worth the remaining repeats.
_SUSPECT_GUARD = 0.1


def first_repeats(repeats: int, kind: str | None) -> int:
    """How many of a question's repeats the first stage makes."""
    third = math.ceil(repeats / 3)
    return max(third, min(repeats, _NARROW_REPEATS)) if kind == "narrow" else third


def first_stage(manifest: Manifest) -> Manifest:
    repeats = first_repeats(manifest.repeats, None)
    narrow = first_repeats(manifest.repeats_of("narrow"), "narrow")
    return manifest.model_copy(update={"repeats": repeats, "narrow_repeats": narrow})


def is_settled(checks: PolicyChecks) -> bool:
    suspect = any(p <= _SUSPECT_GUARD for p in checks.guard_p.values())
    return checks.verdict == "block" or (checks.verdict == "pass" and not suspect)


def against_fewer(baseline: pd.DataFrame, scores: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """The baseline's rows to set against a candidate's that has fewer repeats.

    A candidate that mostly repeats the baseline's calls shares their luck, and the baseline's other
    repeats would only add noise. For any other candidate, they take noise away.
    """
    calls = ModelCalls.of(scores)
    if calls.replayed <= calls.live and EMBEDDED_MODEL not in manifest.models.values():
        return baseline
    made = scores.groupby("question_id")["repeat"].max()
    return baseline[~(baseline["repeat"] > baseline["question_id"].map(made))]
