"""What the labels on a run's claims and facts show of its scores and its judge."""

from collections.abc import Iterator

from evals.labels.tasks import COVERAGE, SUPPORT, LabelTask
from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.metrics import ABSENT, FLAG, count, interval, score
from research_system.files import Json

KEYS = {
    COVERAGE: ("fact_labels", "corrected_recall"),
    SUPPORT: ("labels", "corrected"),
}
"""Where `summary.json` has each task's figures, and its corrected difference."""


def corrected_row(summary: Json, metric: str) -> tuple[str, Json] | None:
    """Whose labels correct a metric, and the difference that they give."""
    for task, (labels, corrected) in KEYS.items():
        if task.metric == metric and summary[corrected]:
            by = "model labels" if summary[labels]["kind"] == "model" else "labels"
            return by, summary[corrected]
    return None


def label_alerts(summary: Json) -> Iterator[str]:
    """The answer rests on the judge's fact recall, so labels that rule that out may overturn it."""
    found, raw = summary["corrected_recall"], summary["differences"]["overall"]["fact_recall"]
    if (
        found
        and raw
        and not found["doubts"]
        and not found["low"] <= raw["estimate"] <= found["high"]
    ):
        yield (
            "The labels contradict the judge, on which the answer rests. "
            + _difference(COVERAGE, summary["fact_labels"])
        )


def label_notes(summary: Json) -> Iterator[str]:
    for task, (labels, corrected) in KEYS.items():
        if summary[corrected] and not (task is COVERAGE and any(label_alerts(summary))):
            yield _difference(task, summary[labels])


def _whose(task: LabelTask, labels: Json) -> str:
    names = ", ".join(who["name"] for who in labels["labellers"] if who["counted"])
    items = count(labels["labelled"], task.noun)
    if labels["kind"] == "model":
        return f"{items} model-labelled by {names}, not by people"
    return f"{items} labelled by {names}"


def _difference(task: LabelTask, labels: Json) -> str:
    found, raw = (labels[task.short]["difference"][key] for key in ("corrected", "raw"))
    doubt = ", which cannot be trusted" if found["doubts"] else ""
    return (
        f"Corrected with {_whose(task, labels)}, the difference in {task.title} is "
        f"{score(found['estimate'], '+')} (95% interval {interval(found['low'], found['high'])}"
        f"{doubt}); the judge alone gives {score(raw and raw['estimate'], '+')}."
    )


def label_blocks(task: LabelTask, labels: Json | None) -> Iterator[Block]:
    if labels is None:
        command = " ".join(["research label", *task.flags])
        yield TextBlock(
            f"No labels correct {task.title}, so it is the judge's word alone. To correct it, "
            f'label 100 {task.noun}s with "{command}" and this report\'s folder.'
        )
        return
    skipped = f", {labels['skipped']:,} skipped" if labels["skipped"] else ""
    yield TextBlock(
        f"{task.title.capitalize()}, corrected by prediction-powered inference with "
        f"{_whose(task, labels)} ({labels['drawn']:,} drawn at random{skipped})."
    )
    by_arm = labels[task.short]
    yield TableBlock(
        ["Arm", "Labels", "Judge", "95% interval", "Corrected", "95% interval"],
        [
            [
                name,
                f"{row['labels']:,}",
                *_cells(row["raw"], name == "difference"),
                *_cells(row["corrected"], name == "difference"),
            ]
            for name, row in by_arm.items()
        ],
    )
    if "difference" in by_arm:
        old, new, _ = by_arm
        yield TextBlock(
            f"The difference is {new} minus {old}. A label can serve both arms.", small=True
        )
    results = [found for row in by_arm.values() for found in (row["raw"], row["corrected"])]
    if doubts := dict.fromkeys(d for found in results if found for d in found["doubts"]):
        yield TextBlock(f"† The interval cannot be trusted: {'; '.join(doubts)}.", small=True)
    yield from _agreement(task, labels)


def _cells(found: Json | None, signed: bool) -> list[str]:
    if found is None:
        return [ABSENT, ABSENT]
    sign = "+" if signed else ""
    bounds = interval(found["low"], found["high"], sign=sign)
    return [score(found["estimate"], sign), bounds + (FLAG if found["doubts"] else "")]


def _agreement(task: LabelTask, labels: Json) -> Iterator[Block]:
    names = {None: "judge"} | {
        who["name"]: who["name"] + (" (model)" if who["kind"] == "model" else "")
        for who in labels["labellers"]
    }
    rows = [
        [
            names[pair["first"]],
            names[pair["second"]],
            f"{pair['claims']:,}",
            "{estimate:.2f} ({low:.2f} to {high:.2f})".format(**pair),
            ABSENT if pair["kappa"] is None else f"{pair['kappa']:z.2f}",
            f"{pair['only_first']:,}",
            f"{pair['only_second']:,}",
        ]
        for pair in labels["agreement"]
    ]
    if rows:
        yield TextBlock(
            f"Agreement on the labelled {task.noun}s, with its 95% interval. The last two columns "
            f"count the {task.noun}s that only one of the two calls {task.answer}."
        )
        header = ["A", "B", f"{task.noun.capitalize()}s", "Agree", "Kappa", "Only A", "Only B"]
        yield TableBlock(header, rows, labels=2)
    if unused := [who["name"] for who in labels["labellers"] if not who["counted"]]:
        yield TextBlock(
            f"Labels by {', '.join(unused)} are a model's, and correct nothing where people have "
            "labelled.",
            small=True,
        )
