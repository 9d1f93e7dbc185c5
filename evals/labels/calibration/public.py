"""Public sets of human labels."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from evals.judges.judge import JudgeTask
from evals.labels.calibration.labels import LabelledPair, LabelledSet
from evals.suites.public import PUBLIC_SETS, public_file
from research_system.errors import InputError
from research_system.files import read_text

_EVOUNA_SYSTEMS = {
    "fid": "FiD",
    "gpt35": "GPT-3.5",
    "chatgpt": "ChatGPT",
    "gpt4": "GPT-4",
    "newbing": "Bing Chat",
}
# These keep a calibration on all sets to about 5,000 items.
_FIT_LIMIT = 1_000
_LIMITS = {"evouna": 500}


def _lines(file: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, filter(None, read_text(public_file(file)).split("\n")))


def _factcheck_gpt() -> Iterator[LabelledPair]:
    for row in _lines("factcheck_gpt/subtask3_claim_evidence_stance.jsonl"):
        yield LabelledPair(claim=row["claim"], evidence=row["evidence"], label=row["stance"])


def _wice() -> Iterator[LabelledPair]:
    for row in _lines("wice/dev.jsonl"):
        yield LabelledPair(
            claim=row["claim"], evidence="\n".join(row["evidence"]), label=row["label"]
        )


def _summhay() -> Iterator[LabelledPair]:
    for row in json.loads(read_text(public_file("summhay/eval_benchmark_data.json"))):
        insights = {entry["insight_id"]: entry["insight"] for entry in row["reference_insights"]}
        report = "\n\n".join(row["summary"])
        # The key names a retriever too, but with each of those a model wrote only a few summaries.
        writer = row["summkey"].rpartition("_")[2]
        for label in row["annotation"]:
            fact = insights[label["insight_id"]]
            yield LabelledPair(claim=fact, evidence=report, label=label["coverage"], system=writer)


def _evouna() -> Iterator[LabelledPair]:
    for row in json.loads(read_text(public_file("evouna/TQ.json"))):
        if row["improper"]:
            continue
        values = answer_names(row["golden_answer"])
        for key, system in _EVOUNA_SYSTEMS.items():
            yield LabelledPair(
                claim=f"{row['question'].rstrip(' ?')}? {values[0]}",
                evidence=row[f"answer_{key}"].strip(),
                question=row["question"],
                values=values,
                label="yes" if row[f"judge_{key}"] else "no",
                system=system,
            )


def answer_names(golden: str) -> tuple[str, ...]:
    """The names of an answer, which EVOUNA joins with slashes in no order, the plainest first.

    That is the one whose words the most others contain: "Oslo" for "History of Oslo/Oslo".
    """
    names = list(dict.fromkeys(filter(None, map(str.strip, golden.split("/")))))
    words = {name: set(re.findall(r"\w+", name.casefold())) for name in names}

    def containing(name: str) -> int:
        return sum(words[name] <= other for other in words.values()) if words[name] else 0

    plainest = max(names, key=containing)
    return (plainest, *(name for name in names if name != plainest))


# A task's threshold is fitted on its first set.
SETS: dict[str, tuple[str, JudgeTask, Callable[[], Iterator[LabelledPair]]]] = {
    "factcheck_gpt": ("Factcheck-GPT", "support", _factcheck_gpt),
    "summhay": ("SummHay", "coverage", _summhay),
    "wice": ("WiCE", "support", _wice),
    "evouna": ("EVOUNA", "coverage", _evouna),
}


def public_labels(name: str) -> LabelledSet:
    if name not in SETS:
        raise InputError(f'the public set is "{name}"; use {", ".join(SETS)}.')
    title, task, read = SETS[name]
    credit, limit = PUBLIC_SETS[name].credit, _LIMITS.get(name)
    return LabelledSet(
        title, task, credit, True, tuple(read()), fitted=True, fit_limit=_FIT_LIMIT, limit=limit
    )
