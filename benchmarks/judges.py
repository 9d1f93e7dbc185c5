"""The `nli` judge on real reports: its speed, and its precision when the cited texts are shuffled.

    python -m benchmarks.judges FILE... [--pairs 96] [--shuffled]

A file is one that `research score` reads and that brings its sources. The pairs of claim and cited
text are a seeded sample. For speed the cache is off, and loading the models is not timed.
"""

import argparse
import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from evals.arms.reports_file import read_reports
from evals.grading import grade_citations
from evals.judges import CoverageItem, JudgeConfig, Judgment, SupportItem, load_judge

_PLAIN_BATCH = 16


class Collector:
    """A judge that only keeps what it is asked."""

    name, version = "collector", "1"

    def __init__(self) -> None:
        self.items: list[SupportItem] = []

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        self.items += items
        return [Judgment(None, None)] * len(items)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return [Judgment(None, None)] * len(items)


def pairs_by_report(file: Path) -> list[list[SupportItem]]:
    found = []
    for report in read_reports(file, needs_ids=False):
        collector = Collector()
        asyncio.run(grade_citations(report.markdown, None, None, collector, sources=report.sources))
        found.append(collector.items)
    return list(filter(None, found))


def shuffled(file: Path, count: int) -> None:
    """Each claim with the text that a claim of another report cites."""
    reports, chance = pairs_by_report(file), random.Random(0)
    items = [
        replace(item, evidence=chance.choice(chance.choice(others)).evidence)
        for own in reports
        for others in [[other for other in reports if other is not own]]
        for item in own
    ]
    items = chance.sample(items, min(count, len(items)))
    verdicts = [judgment.supported for judgment in asyncio.run(load_judge("nli").support(items))]
    judged = len(verdicts) - verdicts.count(None)
    print(f"{file.name}: {verdicts.count(True) / judged:.3f} of {judged} shuffled pairs accepted")


def timed(name: str, work: Callable[[], list[bool]]) -> float:
    """Print a row of the table, and return the pairs a second."""
    wall, cpu = time.perf_counter(), time.process_time()
    answers = work()
    wall, cpu, n = time.perf_counter() - wall, time.process_time() - cpu, len(answers)
    print(f"{name:20}{n:6}{n / wall:10.2f}{n / cpu:14.2f}{sum(answers) / n:10.2f}", flush=True)
    return n / wall


def plainly(name: str, items: Sequence[SupportItem]) -> Callable[[], list[bool]]:
    """Float32 transformers in batches of 16, cut at 512 tokens, accepting at a chance of 0.5."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()

    def work() -> list[bool]:
        answers = []
        for start in range(0, len(items), _PLAIN_BATCH):
            batch = items[start : start + _PLAIN_BATCH]
            texts = [item.evidence for item in batch], [item.claim for item in batch]
            inputs = tokenizer(
                *texts, padding=True, truncation="only_first", max_length=512, return_tensors="pt"
            )
            with torch.inference_mode():
                chances = model(**inputs).logits.softmax(dim=-1)
            answers += (chances[:, model.config.label2id["entailment"]] >= 0.5).tolist()
        return answers

    return work


def speed(files: Sequence[Path], count: int) -> None:
    items = [item for file in files for own in pairs_by_report(file) for item in own]
    items = random.Random(0).sample(items, count)
    config = JudgeConfig(name="nli", cache=False)
    judge = load_judge(config)
    # A pair on which all three models are asked.
    asyncio.run(judge.support([SupportItem("Acme sells green tea.", "Acme sells tea.")]))
    print(f"{'':20}{'pairs':>6}{'a second':>10}{'a CPU second':>14}{'accepted':>10}")
    ours = timed("nli", lambda: [bool(j.supported) for j in asyncio.run(judge.support(items))])
    plain = timed("plain transformers", plainly(config.nli_model, items))
    print(f"nli is {ours / plain:.1f} times as fast; the target is 3.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--pairs", type=int, default=96)
    parser.add_argument("--shuffled", action="store_true")
    given = parser.parse_args()
    for path in given.files if given.shuffled else ():
        shuffled(path, given.pairs)
    if not given.shuffled:
        speed(given.files, given.pairs)
