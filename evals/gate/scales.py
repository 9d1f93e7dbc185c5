"""How much the judge's errors shrink a difference, and so how much each margin must shrink."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evals.gate.policy import Policy
from evals.gate.record import OpenedRun
from evals.judges.cards import Agreement, CardStatus
from evals.judges.judge import JudgeTask
from evals.labels.tasks import TASKS
from evals.runs.manifest import Manifest

_OF_LONG_FACTS, _OF_SHORT_FACTS = "SummHay", "EVOUNA"


@dataclass
class Scales:
    factors: dict[str, float] = field(default_factory=dict)
    """By the judge's task."""
    notes: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)


def judge_scales(manifest: Manifest, policy: Policy, labelled: Sequence[OpenedRun] = ()) -> Scales:
    """From people's labels on the first of `labelled` that has enough, or else from the card."""
    scales, judge, card = Scales(), manifest.judge, manifest.judge.card
    alike = [run for run in labelled if run.run.manifest.judge.version == judge.version]
    rules = [rule for rule in policy.rules() if manifest.stage == "full"]
    for task in dict.fromkeys(rule.metric.judge for rule in rules if rule.metric.judge):
        own = [rule for rule in rules if rule.metric.judge == task]
        found = (run.labelled(TASKS[task]) for run in alike)
        if labels := next((x for x in found if x and x.enough and x.scale is not None), None):
            factor, source = labels.scale or 0.0, f"your {labels.labels} labels"
        elif card and task in card.tasks and (card.valid or task in card.valid_tasks):
            factor, source = card_factor(card, task, manifest.suite.short_facts)
        else:
            names = " and ".join(dict.fromkeys(rule.name for rule in own))
            scales.lacking.append(
                f"The judge {judge.name} has no valid card for {names}; `research calibrate` makes"
                " one."
            )
            continue
        scales.factors[task] = factor
        if names := " and ".join(dict.fromkeys(r.name for r in own if r.role != "floor")):
            scales.notes.append(
                f"Margins of {names} are scaled by {factor:.2f}, since the judge {judge.name}"
                f" shrinks differences that much (sensitivity + specificity - 1 on {source})."
            )
    return scales


def card_factor(card: CardStatus, task: JudgeTask, short_facts: float) -> tuple[float, str]:
    """The factor, and the data sets that it is from. Short facts are easier to judge than long."""
    main = card.tasks[task]
    short = next((own for own in card.others if own.data_set == _OF_SHORT_FACTS), None)
    if not (short and short_facts and main.data_set == _OF_LONG_FACTS):
        return _factor(main), main.data_set
    blend = short_facts * _factor(short) + (1 - short_facts) * _factor(main)
    rest = f", and {main.data_set} for the others" * (short_facts < 1)
    return blend, f"{short.data_set} for the {short_facts:.0%} of facts that are short{rest}"


def _factor(measured: Agreement) -> float:
    return max(measured.sensitivity.estimate + measured.specificity.estimate - 1, 0.0)
