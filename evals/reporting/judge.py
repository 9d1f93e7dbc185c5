"""How far the judge can be trusted: its card."""

from collections.abc import Iterator

from evals.reporting.blocks import Block, TableBlock, TextBlock
from evals.reporting.metrics import ABSENT
from research_system.files import Json

_TASKS = {"coverage": "Fact recall", "support": "Citation precision"}
_FIGURES = ("sensitivity", "specificity", "balanced_accuracy", "kappa")


def card_flags(judge: Json) -> list[str]:
    """Each reason to doubt the judge: no card, a stale card or a poor one."""
    if card := judge.get("card"):
        return [flag.replace("`", '"') for flag in card["flags"]]
    return [f"The judge {judge['name']} has no card: how often it agrees with people is unknown."]


def card_note(judge: Json) -> Iterator[str]:
    measured = [
        f"{row['balanced_accuracy']['estimate']:.2f} for {_TASKS[row['task']].lower()} "
        f"({row['data_set']})"
        for row in _card_rows(judge, others=False)
    ]
    if measured:
        yield (
            f"The judge, {judge['name']}, has a balanced accuracy of {' and '.join(measured)}. "
            "Its errors can shrink or bias a difference."
        )


def card_blocks(judge: Json) -> Iterator[Block]:
    yield TextBlock(
        " ".join([f"Graded by {judge['name']}, version {judge['version']}.", *card_flags(judge)])
    )
    rows = _card_rows(judge, others=True)
    if not rows:
        return
    yield TextBlock(
        "Its card gives its agreement, with 95% intervals, on labels that fitted nothing. On this "
        "run it may do better or worse."
    )
    yield TableBlock(
        ["Metric", "Data", "Labels", "Sensitivity", "Specificity", "Balanced accuracy", "Kappa"],
        [
            [
                _TASKS[row["task"]],
                row["data_set"],
                f"{row['n']:,}" + (f" (+{row['unjudged']:,} unjudged)" if row["unjudged"] else ""),
                *("{estimate:z.2f} ({low:z.2f} to {high:z.2f})".format(**row[k]) for k in _FIGURES),
            ]
            for row in rows
        ],
        labels=2,
    )
    yield from _mean_errors(rows)
    credits = (
        f"{row['data_set']}: labelled by {row['labelled_by']}"
        f"{'' if row['human'] else ' (not known to be people)'}."
        for row in rows
    )
    yield TextBlock(" ".join(dict.fromkeys(credits)), small=True)


def _mean_errors(rows: list[Json]) -> Iterator[Block]:
    if not (measured := [row for row in rows if row.get("mean")]):
        return
    yield TextBlock(
        "The error of a mean is the share that the judge accepts minus the share that the labels "
        "do. Where the labels say which system wrote each item, it is also measured for each."
    )
    header = ["Metric", "Data", "Error of the mean", "Systems", "Mean absolute error", "Largest"]
    yield TableBlock(
        [*header, "Pairs in the labels' order"],
        [
            [
                _TASKS[row["task"]],
                row["data_set"],
                "{estimate:+z.2f} ({low:+z.2f} to {high:+z.2f})".format(**row["mean"]["error"]),
                *_system_cells(row["systems"]),
            ]
            for row in measured
        ],
        labels=2,
    )


def _system_cells(systems: Json | None) -> list[str]:
    if systems is None:
        return [ABSENT] * 4
    return [
        f"{len(systems['by_system']):,}",
        f"{systems['mean_absolute']:.2f}",
        f"{systems['largest_absolute']:.2f}",
        f"{systems['pairs_in_order']:,} of {systems['pairs']:,}",
    ]


def _card_rows(judge: Json, *, others: bool) -> list[Json]:
    card = judge.get("card") or {"tasks": {}, "others": []}
    rows = [*card["tasks"].values(), *(card["others"] if others else ())]
    return sorted(rows, key=lambda row: row["task"])
