"""Does multi earn its price? The verdict, and the sentence that says it."""

import math
from typing import Any, Literal

from evals.reporting.metrics import count, interval, score

MARGIN = 0.05
"""The gain in fact recall that multi must show."""

Verdict = Literal["better", "better_by_less", "worse", "no_difference", "no_gain", "cannot_tell"]

HEADLINES: dict[Verdict, str] = {
    "better": "Multi earns its price",
    "better_by_less": "Better, by less than the margin",
    "worse": "Multi is worse",
    "no_difference": "No difference that matters",
    "no_gain": "No gain that matters",
    "cannot_tell": "Cannot tell",
}

_OPENINGS = {"overall": "Overall", "broad": "On broad questions", "narrow": "On narrow questions"}


def choose_verdict(recall: dict[str, Any] | None) -> Verdict:
    """Multi must be ahead by the margin, with an interval that is above zero and not flagged."""
    if recall is None or recall["doubts"] or None in (recall["low"], recall["high"]):
        return "cannot_tell"
    if recall["low"] > 0:
        return "better" if round(recall["estimate"], 10) >= MARGIN else "better_by_less"
    if recall["high"] < 0:
        return "worse"
    if recall["high"] >= MARGIN:
        return "cannot_tell"
    return "no_difference" if recall["low"] > -MARGIN else "no_gain"


def sentence(
    name: str, recall: dict[str, Any] | None, cost_ratio: float | None, cheaper: bool = False
) -> str:
    opening = _OPENINGS[name]
    cost = (
        "There is no cost ratio: an arm has no recorded spend."
        if cost_ratio is None
        else f"Multi costs {cost_ratio:.2f} times as much as single."
    )
    if recall is None:
        return (
            f"{opening}, this comparison cannot tell whether multi earns its price: no question "
            f"has a fact recall in both arms, which needs a checklist of facts. {cost}"
        )
    return (
        f"{opening}, {_finding(recall, cheaper)}. "
        f"Fact recall is {score(recall['candidate_mean'])} for "
        f"multi and {score(recall['baseline_mean'])} for single, a difference of "
        f"{score(recall['estimate'], '+')} (95% interval {interval(recall['low'], recall['high'])}"
        f", {count(recall['n_questions'], 'question')}). {cost}{_advice(recall)}"
    )


def _finding(recall: dict[str, Any], cheaper: bool) -> str:
    low, high, margin = recall["low"], recall["high"], f"the margin of {MARGIN}"
    match choose_verdict(recall):
        case "better":
            return f"multi earns its price: its gain over single reaches {margin}" + (
                "" if low >= MARGIN else ", though the interval allows a smaller gain"
            )
        # "Does not earn its price" would mislead where multi's price is the lower one.
        case "better_by_less" if cheaper:
            return f"multi is cheaper and better than single, though its gain is below {margin}" + (
                "" if high < MARGIN else " (the interval allows a gain that large)"
            )
        case "no_difference" if cheaper:
            largest = _rounded_up(max(-low, high))
            return f"multi is cheaper, with no difference in recall larger than {largest}"
        case "no_gain" if cheaper:
            return (
                f"multi is cheaper than single, but there is no gain larger than "
                f"{_rounded_up(high)}, and there may be a loss"
            )
        case "better_by_less" if high >= MARGIN:
            return (
                f"multi is not shown to earn its price: it is better than single, but by less "
                f"than {margin}, though the interval allows a gain that large"
            )
        case "better_by_less":
            return f"multi does not earn its price: it is better, but by less than {margin}"
        case "worse":
            return "multi does not earn its price: it is worse than single"
        case "no_difference":
            largest = _rounded_up(max(-low, high))
            return f"multi does not earn its price: there is no difference larger than {largest}"
        case "no_gain":
            return (
                f"multi does not earn its price: there is no gain larger than "
                f"{_rounded_up(high)}, and there may be a loss"
            )
        case "cannot_tell":
            cause = (
                f"the interval cannot be trusted, because {' and '.join(recall['doubts'])}"
                if recall["doubts"]
                else f"the interval allows both no gain and {margin}"
            )
            return f"this comparison cannot tell whether multi earns its price: {cause}"


def _advice(recall: dict[str, Any]) -> str:
    needed = recall.get("questions_needed") or 0
    if (
        choose_verdict(recall) != "cannot_tell"
        or recall["doubts"]
        or needed <= recall["n_questions"]
    ):
        return ""
    return f" Detecting a gain of {MARGIN} would take about {needed:,} questions."


def _rounded_up(bound: float) -> str:
    return score(math.ceil(round(bound * 1000, 6)) / 1000)
