"""A judge on the model-written sets in `datasets/restatements` and `datasets/layouts*`.

    python -m benchmarks.restatements [--judge nli] [--layouts layouts-unseen] [--misses]

Their labels are model-made. The restatements are measured on the half that fitted nothing.
"""

import argparse
import asyncio
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from evals.grading import grade_checklist, grade_citations
from evals.judges import Judge, load_judge
from evals.judges.judge import JudgeTask
from evals.judges.pairs import Pair, judge_pairs
from evals.judges.split import in_fit_split
from evals.suites import load_suite
from research_system.files import DATASETS, read_text


class Case(NamedTuple):
    pair: Pair
    is_true: bool
    layout: str
    change: str


def cases(task: JudgeTask, *, fit: bool) -> Iterator[Case]:
    for path in sorted((DATASETS / "restatements").glob("*.jsonl")):
        for row in _rows(read_text(path)):
            if in_fit_split(row["fact"]) != fit:
                continue
            for own in row["claims" if task == "support" else "reports"]:
                text = row["source"] if task == "support" else own
                claim = own["text"] if task == "support" else row["fact"]
                pair = Pair(claim=claim, evidence=text["text"])
                yield Case(pair, own["true"], text["layout"], own.get("change", ""))


async def restatements(judge: Judge, show_misses: bool) -> None:
    for task in get_args(JudgeTask):
        own = list(cases(task, fit=False))
        chunks = judge_pairs(judge, task, [case.pair for case in own])
        judgments = [judgment async for chunk in chunks for judgment in chunk]
        right, total = Counter[str](), Counter[str]()
        for case, judgment in zip(own, judgments, strict=True):
            kind = "true accepted" if case.is_true else "false refused"
            for group in (kind, f"{kind}, {case.layout}", f"{kind}: {case.change or 'all'}"):
                total[group] += 1
                right[group] += judgment.supported == case.is_true
            if show_misses and judgment.supported != case.is_true:
                print(case, judgment)
        for group in sorted(total):
            print(f"{task:10}{group:30}{right[group] / total[group]:6.3f} of {total[group]}")


async def layouts(judge: Judge, name: str) -> None:
    suite = load_suite(str(DATASETS / name))
    assert suite.corpus
    questions = {question.id: question for question in suite.questions}
    print(f"{'':15}{'recall':>8}{'precision':>11}{'honesty':>9}{'invented':>10}{'stale':>7}")
    for file in sorted((DATASETS / name / "reports").iterdir()):
        sums = Counter[str]()
        for row in _rows(read_text(file)):
            facts = await grade_checklist(questions[row["id"]], row["markdown"], judge)
            cited = await grade_citations(row["markdown"], None, suite.corpus.pages, judge)
            for name in ("facts", "facts_recalled", "unanswerable_listed", "invented"):
                sums[name] += getattr(facts, name)
            sums.update(stale=facts.forbidden_asserted, parts=facts.unanswerable)
            sums.update(supported=cited.claims_supported, cited=cited.claims_cited)
        print(
            f"{file.stem:15}{sums['facts_recalled'] / sums['facts']:8.3f}"
            f"{sums['supported'] / sums['cited']:11.3f}"
            f"{sums['unanswerable_listed'] / sums['parts']:9.2f}{sums['invented']:10}"
            f"{sums['stale']:7}",
            flush=True,
        )


def _rows(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.splitlines()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--judge", default="nli")
    parser.add_argument("--layouts", choices=["layouts", "layouts-unseen"], help="whole reports")
    parser.add_argument("--misses", action="store_true", help="print each error")
    given = parser.parse_args()
    loaded = load_judge(given.judge)
    name = given.layouts
    asyncio.run(layouts(loaded, name) if name else restatements(loaded, given.misses))
