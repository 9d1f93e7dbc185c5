"""Does the candidate earn its price? The verdict, and the sentence that says it."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from evals.reporting.arms import title
from evals.reporting.metrics import count, interval, percent, score

MARGIN = 0.05
"""The gain in fact recall that the candidate must show."""

ComparisonVerdict = Literal[
    "better", "better_by_less", "worse", "no_difference", "no_gain", "cannot_tell"
]


@dataclass(frozen=True)
class Match:
    """Who is compared, and on what terms."""

    baseline: str = "single"
    candidate: str = "multi"
    equal_budget: bool = True
    no_ratio: str | None = None
    """Why their costs cannot be set against each other."""
    metric: Literal["fact_recall", "criteria_score"] = "fact_recall"
    """What decides. Criteria do where there are no facts."""

    @property
    def measure(self) -> str:
        return "fact recall" if self.metric == "fact_recall" else "share of criteria met"

    @property
    def rule(self) -> str:
        return (
            f"{self.headlines['better']} when its {self.measure} is higher by {MARGIN} or more,"
            " with the 95% interval above zero."
        )

    @property
    def wins(self) -> str:
        """Only at equal budget does a gain show that a price was earned."""
        gain = "earns its price" if self.equal_budget else "is better by the margin"
        return f"{self.candidate} {gain}"

    @property
    def headlines(self) -> dict[ComparisonVerdict, str]:
        name, other = title(self.candidate), self.baseline
        return {
            "better": name + self.wins.removeprefix(self.candidate),
            "better_by_less": f"{name} is better than {other}, by less than the margin",
            "worse": f"{name} is worse than {other}",
            "no_difference": f"{name} and {other} do not differ by enough to matter",
            "no_gain": f"{name} has no gain over {other} that matters",
            "cannot_tell": f"Cannot tell whether {self.candidate} is better than {other}",
        }


_DEFAULT = Match()
_OPENINGS = {"overall": "Overall", "broad": "On broad questions", "narrow": "On narrow questions"}


def choose_verdict(recall: dict[str, Any] | None) -> ComparisonVerdict:
    """It must be ahead by the margin, with an interval that is above zero and not flagged."""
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
    name: str,
    recall: dict[str, Any] | None,
    cost_ratio: float | None,
    cheaper: bool = False,
    match: Match = _DEFAULT,
) -> str:
    opening, old, new = _OPENINGS[name], match.baseline, match.candidate
    cost = (
        f"There is no cost ratio: {match.no_ratio or 'an arm has no recorded spend'}."
        if cost_ratio is None
        else f"{title(new)} costs {cost_ratio:.2f} times as much as {old}."
    )
    cost += "" if match.equal_budget else " Budgets were not equal."
    if recall is None:
        needs = "a checklist of facts" if match.metric == "fact_recall" else "an LLM judge"
        return (
            f"{opening}, this comparison cannot tell whether {match.wins}: no question "
            f"has a {match.measure} in both arms, which needs {needs}. {cost}"
        )
    return (
        f"{opening}, {_finding(recall, cheaper, match)}. "
        f"{match.measure.capitalize()} is {score(recall['candidate_mean'])} for "
        f"{new} and {score(recall['baseline_mean'])} for {old}, a difference of "
        f"{score(recall['estimate'], '+')} (95% interval {interval(recall['low'], recall['high'])}"
        f", {count(recall['n_questions'], 'question')}). {cost}{_advice(recall)}"
    )


def cap_sentence(spend: dict[str, dict[str, float]]) -> str:
    """How often the cap cut each capped arm short. Empty where that is not known."""
    known = {arm: own for arm, own in spend.items() if not math.isnan(own["hit_cap"])}
    if not known:
        return ""
    caps = " and ".join(dict.fromkeys(f"{own['cap_usd']:g}" for own in known.values()))
    if not any(own["hit_cap"] for own in known.values()):
        return f"The cap of {caps} USD a task cut no run short."
    shares = " and ".join(f"{percent(own['hit_cap'])} of the {a} runs" for a, own in known.items())
    return f"The cap of {caps} USD a task cut short {shares}, so the result holds for this cap."


def precision_sentence(found: dict[str, Any], match: Match) -> str:
    """What can be said in place of a verdict, where no question has facts."""
    doubts = " and ".join(found["doubts"])
    return (
        f"Citation precision is {score(found['candidate_mean'])} for {match.candidate} and "
        f"{score(found['baseline_mean'])} for {match.baseline}, a difference of "
        f"{score(found['estimate'], '+')} (95% interval "
        f"{interval(found['low'], found['high'])}, "
        f"{count(found['n_questions'], 'question')})."
        + (f" The interval cannot be trusted, because {doubts}." if doubts else "")
    )


def _finding(recall: dict[str, Any], cheaper: bool, arms: Match) -> str:
    low, high, margin = recall["low"], recall["high"], f"the margin of {MARGIN}"
    old, new = arms.baseline, arms.candidate
    loses, unproven = f"{new} does not earn its price", f"{new} is not shown to earn its price"
    if not arms.equal_budget:
        loses = unproven = f"{new} is not ahead by the margin"
    match choose_verdict(recall):
        case "better":
            return f"{arms.wins}: its gain over {old} reaches {margin}" + (
                "" if low >= MARGIN else ", though the interval allows a smaller gain"
            )
        # "Does not earn its price" would mislead where the candidate's price is the lower one.
        case "better_by_less" if cheaper:
            return f"{new} is cheaper and better than {old}, though its gain is below {margin}" + (
                "" if high < MARGIN else " (the interval allows a gain that large)"
            )
        case "no_difference" if cheaper:
            largest = _rounded_up(max(-low, high))
            what = arms.measure.removeprefix("fact ")
            return f"{new} is cheaper, with no difference in {what} larger than {largest}"
        case "no_gain" if cheaper:
            return (
                f"{new} is cheaper than {old}, but there is no gain larger than "
                f"{_rounded_up(high)}, and there may be a loss"
            )
        case "better_by_less" if high >= MARGIN:
            return (
                f"{unproven}: it is better than {old}, but by less "
                f"than {margin}, though the interval allows a gain that large"
            )
        case "better_by_less":
            return f"{loses}: it is better, but by less than {margin}"
        case "worse":
            return f"{loses}: it is worse than {old}" if arms.equal_budget else f"{new} is worse"
        case "no_difference":
            return f"{loses}: there is no difference larger than {_rounded_up(max(-low, high))}"
        case "no_gain":
            return (
                f"{loses}: there is no gain larger than "
                f"{_rounded_up(high)}, and there may be a loss"
            )
        case "cannot_tell":
            cause = (
                f"the interval cannot be trusted, because {' and '.join(recall['doubts'])}"
                if recall["doubts"]
                else f"the interval allows both no gain and {margin}"
            )
            return f"this comparison cannot tell whether {arms.wins}: {cause}"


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
