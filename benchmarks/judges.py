"""How many Factcheck-GPT pairs a second the judges read, and the plain way to run the same model.

    python benchmarks/judges.py [--pairs 320]

The pairs are a seeded sample of the split that fitted nothing. Caches are off, and loading the
models is not timed. CPU time is given too, as it depends less on what else the machine is doing.
"""

import argparse
import asyncio
import random
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from evals.calibration import public_labels
from evals.judges import Judge, JudgeConfig, SupportItem, load_judge
from evals.judges.split import in_fit_split

_PLAIN_BATCH = 16


def timed(name: str, work: Callable[[], list[bool]], labels: Sequence[bool]) -> float:
    """Print a row of the table, and return the pairs a second."""
    wall, cpu = time.perf_counter(), time.process_time()
    answers = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    right = [label for label, answer in zip(labels, answers, strict=True) if label == answer]
    accuracy = sum(right.count(kind) / labels.count(kind) for kind in (True, False)) / 2
    n = len(labels)
    print(f"{name:24}{n:6}{n / wall:12.1f}{n / cpu:14.1f}{accuracy:19.3f}", flush=True)
    return n / wall


def by_judge(judge: Judge, items: Sequence[SupportItem]) -> Callable[[], list[bool]]:
    return lambda: [bool(judgment.supported) for judgment in asyncio.run(judge.support(items))]


def plainly(name: str, items: Sequence[SupportItem]) -> Callable[[], list[bool]]:
    """Float32 transformers in batches of 16, accepting at an entailment probability of 0.5."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()

    def work() -> list[bool]:
        answers = []
        for start in range(0, len(items), _PLAIN_BATCH):
            batch = items[start : start + _PLAIN_BATCH]
            texts = [item.evidence for item in batch], [item.claim for item in batch]
            inputs = tokenizer(*texts, padding=True, return_tensors="pt")
            with torch.inference_mode():
                chances = model(**inputs).logits.softmax(dim=-1)
            answers += (chances[:, model.config.label2id["entailment"]] >= 0.5).tolist()
        return answers

    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=320, help="how many the models read")
    count = parser.parse_args().pairs
    data = public_labels("factcheck_gpt")
    rows = [row for row in data.rows if not in_fit_split(row.claim)]
    random.Random(0).shuffle(rows)
    items = [SupportItem(row.claim, row.evidence) for row in rows]
    labels = [data.is_positive(row) for row in rows]
    print(f"{'':24}{'pairs':>6}{'a second':>12}{'a CPU second':>14}{'balanced accuracy':>19}")
    timed("lexical", by_judge(load_judge("lexical"), items), labels)
    if not find_spec("transformers"):
        print('The rest needs the extra "local".')
        return
    config, items, labels = JudgeConfig(name="nli", cache=False), items[:count], labels[:count]
    ours = timed("nli", by_judge(load_judge(config), items), labels)
    plain = timed("plain transformers", plainly(config.nli_model, items), labels)
    print(f"nli is {ours / plain:.1f} times as fast.")


if __name__ == "__main__":
    main()
