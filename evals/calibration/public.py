"""Public sets of human labels."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from evals.calibration.labels import Labelled, LabelledSet
from evals.judges.judge import Task
from evals.suites.public import PUBLIC_SETS, public_file
from research_system.errors import InputError
from research_system.files import read_text


def _lines(file: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, filter(None, read_text(public_file(file)).split("\n")))


def _factcheck_gpt() -> Iterator[Labelled]:
    for row in _lines("factcheck_gpt/subtask3_claim_evidence_stance.jsonl"):
        yield Labelled(claim=row["claim"], evidence=row["evidence"], label=row["stance"])


def _wice() -> Iterator[Labelled]:
    for row in _lines("wice/dev.jsonl"):
        yield Labelled(claim=row["claim"], evidence="\n".join(row["evidence"]), label=row["label"])


def _summhay() -> Iterator[Labelled]:
    for row in json.loads(read_text(public_file("summhay/eval_benchmark_data.json"))):
        insights = {entry["insight_id"]: entry["insight"] for entry in row["reference_insights"]}
        report = "\n\n".join(row["summary"])
        for label in row["annotation"]:
            fact = insights[label["insight_id"]]
            yield Labelled(claim=fact, evidence=report, label=label["coverage"])


# A task's threshold is fitted on its first set.
SETS: dict[str, tuple[str, Task, Callable[[], Iterator[Labelled]]]] = {
    "factcheck_gpt": ("Factcheck-GPT", "support", _factcheck_gpt),
    "summhay": ("SummHay", "coverage", _summhay),
    "wice": ("WiCE", "support", _wice),
}


def public_labels(name: str) -> LabelledSet:
    if name not in SETS:
        raise InputError(f'the public set is "{name}"; use {", ".join(SETS)}.')
    title, task, read = SETS[name]
    return LabelledSet(title, task, PUBLIC_SETS[name].credit, True, tuple(read()), fitted=True)
