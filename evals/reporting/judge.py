"""How far the judge can be trusted: its card, and the labels given to this run's claims."""

from collections.abc import Iterator
from typing import Any

from evals.reporting.blocks import Block, Table, Text
from evals.reporting.metrics import ABSENT, FLAG, count, interval, score

Json = dict[str, Any]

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
    yield Text(
        " ".join([f"Graded by {judge['name']}, version {judge['version']}.", *card_flags(judge)])
    )
    rows = _card_rows(judge, others=True)
    if not rows:
        return
    yield Text(
        "Its card gives its agreement, with 95% intervals, on labels that fitted nothing. On this "
        "run it may do better or worse."
    )
    yield Table(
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
    yield Text(" ".join(dict.fromkeys(credits)), small=True)


def _mean_errors(rows: list[Json]) -> Iterator[Block]:
    if not (measured := [row for row in rows if row.get("mean")]):
        return
    yield Text(
        "The error of a mean is the share that the judge accepts minus the share that the labels "
        "do. Where the labels say which system wrote each item, it is also measured for each."
    )
    header = ["Metric", "Data", "Error of the mean", "Systems", "Mean absolute error", "Largest"]
    yield Table(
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


def whose_labels(labels: Json) -> str:
    names = ", ".join(who["name"] for who in labels["labellers"] if who["counted"])
    claims = count(labels["labelled"], "claim")
    if labels["kind"] == "model":
        return f"{claims} model-labelled by {names}, not by people"
    return f"{claims} labelled by {names}"


def label_note(labels: Json | None) -> Iterator[str]:
    difference = labels["precision"]["difference"] if labels else {}
    if labels and (found := difference["corrected"]):
        raw = score(difference["raw"] and difference["raw"]["estimate"], "+")
        doubt = ", which cannot be trusted" if found["doubts"] else ""
        yield (
            f"Corrected with {whose_labels(labels)}, the difference in citation precision is "
            f"{score(found['estimate'], '+')} (95% interval {interval(found['low'], found['high'])}"
            f"{doubt}); the judge alone gives {raw}."
        )


def label_blocks(labels: Json | None) -> Iterator[Block]:
    if labels is None:
        yield Text(
            "No labels correct citation precision, so it is the judge's word alone. To correct it, "
            'label 100 claims with "research label" and this report\'s folder.'
        )
        return
    skipped = f", {labels['skipped']:,} skipped" if labels["skipped"] else ""
    yield Text(
        f"Citation precision, corrected by prediction-powered inference with {whose_labels(labels)}"
        f" ({labels['drawn']:,} drawn at random{skipped})."
    )
    precision = labels["precision"]
    yield Table(
        ["Arm", "Labels", "Judge", "95% interval", "Corrected", "95% interval"],
        [
            [
                name,
                f"{row['labels']:,}",
                *_cells(row["raw"], name == "difference"),
                *_cells(row["corrected"], name == "difference"),
            ]
            for name, row in precision.items()
        ],
    )
    if "difference" in precision:
        old, new, _ = precision
        yield Text(f"The difference is {new} minus {old}. A claim can be in both arms.", small=True)
    results = [found for row in precision.values() for found in (row["raw"], row["corrected"])]
    if doubts := dict.fromkeys(d for found in results if found for d in found["doubts"]):
        yield Text(f"† The interval cannot be trusted: {'; '.join(doubts)}.", small=True)
    yield from _agreement(labels)


def _cells(found: Json | None, signed: bool) -> list[str]:
    if found is None:
        return [ABSENT, ABSENT]
    sign = "+" if signed else ""
    bounds = interval(found["low"], found["high"], sign=sign)
    return [score(found["estimate"], sign), bounds + (FLAG if found["doubts"] else "")]


def _agreement(labels: Json) -> Iterator[Block]:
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
        yield Text(
            "Agreement on the labelled claims, with its 95% interval. The last two columns count "
            "the claims that only one of the two calls supported."
        )
        header = ["A", "B", "Claims", "Agree", "Kappa", "Only A", "Only B"]
        yield Table(header, rows, labels=2)
    if unused := [who["name"] for who in labels["labellers"] if not who["counted"]]:
        yield Text(
            f"Labels by {', '.join(unused)} are a model's, and correct nothing where people have "
            "labelled.",
            small=True,
        )
