"""From signals to a score, by weights that `benchmarks/fit_nli.py` fits.

There are two ways to be accepted, each a logistic model, and their odds add up. One is to be
*entailed*. The other is to be *alike*: on the topic, in much the same words, and not contradicted.
An inference model calls most true summaries of real pages neutral, so it needs the second.
"""

import json
import math
from functools import cache
from pathlib import Path

from evals.judges.judge import JudgeTask
from evals.judges.nli.signals import SHORT_WORDS, Signals
from research_system.files import read_text

FILE = Path(__file__).with_name("weights.json")

Features = dict[str, dict[str, float]]
"""By way and name. Weights have the same shape."""

_MAX_RELEVANCE = 8.0
_NO_DOUBT = -6.0
_QUOTE_WORDS, _PAGE_WORDS = 30, 120


def features(
    task: JudgeTask, signals: Signals, *, has_figure: bool = False, has_reply: bool = False
) -> Features:
    """The flags say that a sentence about a fact's subject has its figure, or its short answer."""
    shared = {
        "constant": 1.0,
        "entailment": signals.entailment,
        "missing_value": float(bool(signals.missing_value)),
        "missing_names": signals.missing_names,
        "longer_name": float(signals.longer_name),
    }
    short = _ramp(signals.words, SHORT_WORDS, SHORT_WORDS // 2)
    alike = {
        "contradiction": max(signals.contradiction - _NO_DOUBT, 0.0) / 2,
        "relevance": max(-_MAX_RELEVANCE, min(signals.relevance, _MAX_RELEVANCE)),
        "short_and_doubted": short * _ramp(signals.contradiction, _NO_DOUBT, _NO_DOUBT + 3),
    }
    if task == "support":
        alike |= {"short": short, "overlap": signals.overlap.anywhere}
        # On a short quote the model's word stands.
        alike["short_evidence"] = _ramp(signals.text_words, _PAGE_WORDS, _QUOTE_WORDS)
    else:
        shared["other_value"] = float(signals.other_value)
        # A short fact shares nearly all its words with a false copy of it.
        alike["constant"] = 1 - short
        alike["overlap"] = (1 - short) * signals.overlap.in_passage
        alike["pairs"] = (1 - short) * signals.overlap.pairs
        alike["short_with_its_figure"] = short * has_figure
        alike["short_without"] = short * (not has_figure)
        alike["has_reply"] = float(has_reply)
    return {
        "entailed": shared | {"first_entailment": signals.first_entailment},
        "alike": shared | alike,
    }


def score(task: JudgeTask, found: Features) -> float:
    weights = _weights()[task]
    odds = sum(
        math.exp(sum(weights[way][name] * value for name, value in own.items()))
        for way, own in found.items()
    )
    return odds / (1 + odds)


@cache
def _weights() -> dict[JudgeTask, Features]:
    weights: dict[JudgeTask, Features] = json.loads(read_text(FILE))
    return weights


def _ramp(value: float, zero: float, one: float) -> float:
    return max(0.0, min((value - zero) / (one - zero), 1.0))
