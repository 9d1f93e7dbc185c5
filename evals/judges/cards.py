"""Judge cards: how often a judge agreed with labels, and whether that still holds."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from evals.judges.cache import cache_folder
from evals.judges.config import AUTO, JudgeConfig, Threshold
from evals.judges.judge import Judge, JudgeTask
from research_system.errors import InputError, describe
from research_system.files import DATASETS, digest, read_text

__all__ = ["Agreement", "Card", "CardStatus", "Estimate", "LabelResult", "card_status"]

MIN_LABELS = 100
MIN_ACCURACY = 0.60
"""The least that the lower bound of a valid card's balanced accuracy may be."""

_METRICS: dict[JudgeTask, str] = {"support": "citation precision", "coverage": "fact recall"}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Estimate(_Frozen):
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float


class LabelResult(_Frozen):
    n: int
    positive: bool
    """Whether items with this label should be accepted."""
    accepted: Estimate


class MeanError(_Frozen):
    """The share of some items that the judge accepts, against the share that the labels do."""

    n: int
    labels: float
    judge: float
    error: Estimate
    """The judge's share minus the labels'."""


class SystemErrors(_Frozen):
    """The judge's error in the mean of each system that wrote the items."""

    by_system: dict[str, MeanError]
    left_out: int
    """Systems with too few items to have a mean."""
    mean_absolute: float
    largest_absolute: float
    pairs: int
    """Pairs of systems that the labels put in an order."""
    pairs_in_order: int
    """Those that the judge puts in the same order."""


class Agreement(_Frozen):
    """A judge against one set of labels, on items that fitted nothing."""

    task: JudgeTask
    data_set: str
    labelled_by: str
    human: bool
    n: int
    """Labelled items that were judged."""
    claims: int
    """Distinct claims or facts among them, which the intervals resample."""
    unjudged: int = 0
    threshold: Threshold | None
    """None for a judge that has none."""
    sensitivity: Estimate
    specificity: Estimate
    balanced_accuracy: Estimate
    kappa: Estimate
    by_label: dict[str, LabelResult] = {}
    mean: MeanError | None = None
    """Over all items."""
    systems: SystemErrors | None = None
    """None unless the labels name two systems or more."""


class Card(_Frozen):
    format_version: Literal[1] = 1
    judge: str
    model: str = ""
    prompt: str = ""
    """The hash of the judge's prompt, if it has one."""
    version: str
    """The judge's version with this card's thresholds. It covers the model and the prompt."""
    tasks: dict[JudgeTask, Agreement]
    others: tuple[Agreement, ...] = ()
    """Further data sets, on which nothing was fitted."""


class CardStatus(_Frozen):
    """What is known of a judge, for a run's manifest and its report."""

    state: Literal["current", "stale", "missing"]
    flags: list[str]
    """Plain sentences, one for each reason to doubt the judge."""
    valid: bool
    """Whether both tasks have a valid card, so that there is no flag."""
    valid_tasks: list[JudgeTask] = []
    tasks: dict[JudgeTask, Agreement] = {}
    """Empty unless the card is current: a stale card's figures are about another judge."""
    others: tuple[Agreement, ...] = ()


def read_card(path: Path) -> Card:
    try:
        return Card.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(
            f"{path}: not a judge card ({describe(error)}); `research calibrate` writes one."
        ) from error


def find_card(config: JudgeConfig) -> Card | None:
    """The user's card, or else the one that ships with the judge."""
    if config.card:
        card = read_card(config.card)
        if config.name not in (card.judge, AUTO):
            raise InputError(
                f"{config.card}: the card is for the judge {card.judge}, not {config.name};"
                f" add --judge {card.judge}, or leave out judge.card."
            )
        return card
    bundled = {path.stem: path for path in (DATASETS / "cards").glob("*.json")}
    name = "nli" if config.name == AUTO else config.name
    return read_card(bundled[name]) if name in bundled else None


def cached_card_path(config: JudgeConfig, version: str) -> Path | None:
    """Where a judge keeps the card that it made on first use. None where the cache is off."""
    folder = cache_folder(config)
    # Two servers may give one name to different models.
    return folder and folder / "cards" / f"{digest(version, config.api_base or '')}.json"


def _cached_card(config: JudgeConfig, version: str) -> Card | None:
    path = cached_card_path(config, version)
    with suppress(InputError, OSError):  # A damaged one is made again.
        return read_card(path) if path and path.is_file() else None
    return None


def card_status(config: JudgeConfig, judge: Judge) -> CardStatus:
    """Hold the judge that `config` loaded against its card."""
    card = find_card(config) or _cached_card(config, judge.version)
    if card is None:
        flag = (
            f"The judge {judge.name} has no card: how often it agrees with people is unknown."
            " Measure it with `research calibrate`."
        )
        return CardStatus(state="missing", flags=[flag], valid=False)
    if card.version != judge.version:
        flag = (
            f"The card of the judge {judge.name} is stale: its rules, model, prompt or thresholds"
            " have changed since it was measured. Measure it again with `research calibrate`."
        )
        return CardStatus(state="stale", flags=[flag], valid=False)
    return status_of(card)


def status_of(card: Card) -> CardStatus:
    """The status of a card that is current."""
    faults = {task: _faults(card.judge, task, card.tasks.get(task)) for task in get_args(JudgeTask)}
    flags = [flag for found in faults.values() for flag in found]
    return CardStatus(
        state="current",
        flags=flags,
        valid=not flags,
        valid_tasks=[task for task, found in faults.items() if not found],
        tasks=card.tasks,
        others=card.others,
    )


def _faults(name: str, task: JudgeTask, figures: Agreement | None) -> list[str]:
    start = f"For {_METRICS[task]}, the judge {name}"
    if figures is None:
        return [f"{start} has no card. Measure it with `research calibrate --task {task}`."]
    faults = []
    if not figures.human:
        faults.append(f"{start} was measured on labels that are not known to be by people.")
    if figures.n < MIN_LABELS:
        faults.append(f"{start} was measured on {figures.n} labels; a card needs {MIN_LABELS}.")
    if (low := figures.balanced_accuracy.low) < MIN_ACCURACY:
        faults.append(
            f"{start} agrees poorly with the labels: its balanced accuracy may be as low as"
            f" {low:.3f}, and a card needs {MIN_ACCURACY:.2f}."
        )
    return faults
