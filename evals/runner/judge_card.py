"""Giving runs the card of an LLM judge, which is measured first if it has none."""

import math
from collections.abc import Sequence

from evals.judges import load_judge
from evals.judges.cards import CardStatus, card_status, status_of
from evals.judges.config import LOCAL
from evals.judges.spending import CapReached, SpendCap
from evals.runner.planned import PlannedRun
from evals.runs.folder import load_manifest
from evals.terminal import JudgingProgress, tell
from research_system import FatalError, InputError
from research_system.background import run_blocking


def ensure_card(runs: Sequence[PlannedRun]) -> None:
    """See that the manifests of runs that have begun hold their judge's card, if one can be had."""
    lacking = [run for run in runs if _is_missing(load_manifest(run.folder).judge.card)]
    if not lacking or runs[0].manifest.stage != "full":
        return
    known = (
        *(run.manifest.judge.card for run in runs),
        *(load_manifest(run.folder).judge.card for run in runs),
    )
    card = next((card for card in known if not _is_missing(card)), None)
    if card is None and (unfinished := [run for run in runs if not run.finished]):
        card = _cached_or_measured(unfinished[0])
    if card:
        for run in lacking:
            run.store_card(card)


def _is_missing(card: CardStatus | None) -> bool:
    return card is None or card.state == "missing"


def _cached_or_measured(run: PlannedRun) -> CardStatus | None:
    config, name = run.setup.judge, run.manifest.judge.name
    if name in LOCAL:
        return None
    # An earlier arm of an experiment may have measured it since this one was planned.
    if not _is_missing(cached := card_status(config, load_judge(config))):
        return cached
    from evals.labels.calibration import first_use

    tell(
        f"The judge {name} has no card, so it is first measured on"
        f" {len(first_use.SETS) * first_use.ITEMS} public labels, which are downloaded once. That"
        f" costs at most {math.ceil(first_use.most_usd(config) * 100) / 100:,.2f} USD."
    )
    before = run.journal.spent()
    cap = SpendCap(run.max_total_usd, before, run.journal.pay)
    try:
        card = run_blocking(first_use.measure_judge(config, cap, JudgingProgress()))
    except (InputError, FatalError) as error:
        cause = f"{error}, more than is left." if isinstance(error, CapReached) else error
        tell(
            f"The judge could not be measured, after {cap.spent - before:.2f} USD: {cause}"
            " The run goes on without a card, and the next run tries again."
        )
        return None
    status = status_of(card)
    accuracies = " and ".join(
        f"{figures.balanced_accuracy.estimate:.2f} for {task}"
        for task, figures in card.tasks.items()
    )
    summary = f"Its balanced accuracy is {accuracies}. That cost {cap.spent - before:.2f} USD."
    tell(" ".join([summary, *status.flags]))
    try:
        if path := first_use.keep_card(config, card):
            tell(f"Its card is kept in {path}.")
    except OSError as error:
        tell(f"Its card could not be kept for other runs: {error}.")
    return status
