"""An LLM judge measures itself on public labels when it is first used, and keeps its card."""

from pathlib import Path

from evals.judges import JudgeConfig
from evals.judges.cards import Card, cached_card_path
from evals.judges.llm.client import Client
from evals.judges.spending import SpendCap, judging_under
from evals.labels.calibration.calibrate import Progress, calibrate
from evals.labels.calibration.public import public_labels
from research_system.errors import InputError
from research_system.files import write_text

SETS = ("factcheck_gpt", "summhay", "evouna")
ITEMS = 300
"""Of each set. That gives a balanced accuracy to within about 0.07."""

# The sample is pinned, so its size is known before it is downloaded. A test holds these to it.
_TEXT_BYTES = 1_150_000
_FRAME_BYTES = 3_000
_SPARE_CALLS = 25
_MOST_UNJUDGED = 0.1


def most_usd(config: JudgeConfig) -> float:
    """The most that `measure_judge` spends: a token for every byte, and every reply at its limit.

    The usual cost is a fraction of that, which leaves room to ask again.
    """
    client = Client(config)
    calls = len(SETS) * ITEMS // config.batch_size + _SPARE_CALLS
    sent, written = calls * _FRAME_BYTES, calls * client.reply_tokens(config.batch_size)
    return calls * client.price.worst((_TEXT_BYTES + sent) // calls, written // calls).usd


async def measure_judge(
    config: JudgeConfig, total: SpendCap, progress: Progress = lambda *_: None
) -> Card:
    """Measure the judge, within `most_usd` and what is left of `total`, which is charged.

    Raises `InputError` where the labels cannot be had or the judge fails on many of them, and
    `FatalError` such as `CapReached`. Verdicts that were paid for stay in the cache.
    """
    sets = [public_labels(name) for name in SETS]
    with judging_under(SpendCap(min(most_usd(config), total.usd - total.spent), on_pay=total.pay)):
        card = (await calibrate(config, sets, fit=False, limit=ITEMS, progress=progress)).card
    for figures in (*card.tasks.values(), *card.others):
        # What is left after an outage is no fair sample, and the card would be kept for good.
        if figures.unjudged > _MOST_UNJUDGED * ITEMS:
            raise InputError(
                f"{figures.data_set}: the judge failed on {figures.unjudged} of {ITEMS} items."
            )
    return card


def keep_card(config: JudgeConfig, card: Card) -> Path | None:
    """Put the card where `card_status` finds it. None where the cache is off."""
    if path := cached_card_path(config, card.version):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, card.model_dump_json(indent=2) + "\n")
    return path
