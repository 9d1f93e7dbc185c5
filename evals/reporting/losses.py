"""Where facts were lost, as blocks for a terminal, a page or Markdown."""

from collections.abc import Iterator, Mapping

from evals.diagnosis import STAGES, Diagnosis, StageDifference
from evals.diagnosis.stages import LABELS
from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.metrics import count, interval, score

_CAUSES = 5


def funnel_blocks(
    runs: Mapping[str, Diagnosis], difference: StageDifference | None
) -> Iterator[Block]:
    """`difference` is the second run minus the first."""
    for name, run in runs.items():
        yield TextBlock(f"{name}: {run.summary}" if len(runs) > 1 else run.summary)
    header = ["Stage", *(runs if len(runs) > 1 else ["Facts lost"])]
    rows = [[LABELS[s], *(f"{run.stages[s]:,}" for run in runs.values())] for s in STAGES]
    if difference:
        header += ["Recall", "95% interval"]
        for row, part in zip(rows, difference.parts.values(), strict=True):
            bounded = abs(part.high - part.low) < float("inf")
            row += [score(part.estimate, "+"), interval(part.low, part.high) if bounded else ""]
    yield TableBlock(header, rows)
    if difference:
        first, second = runs
        yield TextBlock(f"{second} minus {first}: {difference.summary}")
        note = "Recall is each stage's part of that difference, with every question weighed alike."
        yield TextBlock(" ".join([note, *difference.warnings]), small=True)


def advice_blocks(run: Diagnosis, stage: str | None = None, arm: str = "") -> Iterator[Block]:
    """The largest causes, each with one example. Those of `stage` come first."""
    causes = sorted(run.causes.to_dict("records"), key=lambda cause: cause["stage"] != stage)
    for cause in causes[:_CAUSES]:
        same = (run.losses["stage"] == cause["stage"]) & (run.losses["cause"] == cause["cause"])
        loss = run.losses[same].astype({"span_id": "string"}).fillna("").iloc[0]
        yield TextBlock(
            f"{LABELS[cause['stage']]}, {count(cause['facts'], 'fact')}. {cause['what']}"
            f" {cause['change']}"
        )
        where = f"{loss['question_id']}, repeat {loss['repeat']}"
        where += f", span {loss['span_id']}" if loss["span_id"] else ""
        quote = f" “{loss['quote'][:240]}”" if loss["quote"] else ""
        example = f"For example ({where}): “{loss['fact']}” {loss['evidence']}{quote} {loss['url']}"
        link = {"q": loss["question_id"], "repeat": loss["repeat"]}
        link |= {"task": f"{arm} {loss['repeat']}", "view": "missed"}
        yield TextBlock(example.strip(), small=True, link=link)
