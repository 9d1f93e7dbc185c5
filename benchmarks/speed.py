"""Time and memory of the commands and the bootstrap. Exits 1 when a target is missed.

./run python benchmarks/speed.py [FOLDER]

The default comparison is kept in FOLDER, where one is given.
"""

import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from evals.stats import paired_difference

RESEARCH = str(Path(sys.executable).with_name("research"))


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the peak in GB of the resident memory of all its processes together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as said:
        process = psutil.Popen([RESEARCH, *arguments], stdout=said, stderr=said)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.01 if time.perf_counter() - start < 1 else 0.25)
        if process.returncode:
            said.seek(0)
            sys.exit(said.read())
    return time.perf_counter() - start, peak / 1e9


def bootstrap_seconds(questions: int) -> float:
    chance = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(questions), range(3)], names=["question_id", "repeat"])
    old, new = (
        pd.DataFrame({"fact_recall": chance.random(len(rows))}, rows).reset_index() for _ in "ab"
    )
    start = time.perf_counter()
    paired_difference(old, new)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = sys.argv[1] if len(sys.argv) > 1 else f"{scratch}/all"
        if Path(folder).exists():
            sys.exit(f"{folder} exists, and a finished run takes no time; name a new folder.")
        seconds, memory = measure("compare", "--out", folder)
        short, _ = measure("compare", "--limit", "20", "--out", f"{scratch}/short")
    figures = [
        ("compare, 900 runs (s)", seconds, 300),
        ("compare, 900 runs (GB)", memory, 1.5),
        ("compare --limit 20 (s)", short, 45),
        ("--help, median of 5 (s)", statistics.median(measure("--help")[0] for _ in range(5)), 0.5),
        ("bootstrap, 10,000 questions (s)", bootstrap_seconds(10_000), 2),
    ]
    for name, value, target in figures:
        print(f"{name:<32} {value:7.2f}  target {target:g}{'  MISSED' * (value > target)}")
    sys.exit(any(value > target for _, value, target in figures))


if __name__ == "__main__":
    main()
