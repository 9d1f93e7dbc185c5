"""Time and memory of a run on 150 and on 1,500 generated questions. Exits 1 on a missed target.

./run python benchmarks/scale.py [--questions 150]

The larger suite has a larger corpus as well. On a busy machine, go by the processor time.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

RESEARCH = str(Path(sys.executable).with_name("research"))


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_gb: float


MAX_RATIOS = Cost(seconds=11, processor_seconds=11, peak_gb=2)


def measure(*arguments: str, cache: Path) -> Cost:
    """By the kernel's own account, since sampling can miss a peak at the end of a run."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        environment = {**os.environ, "RESEARCH_CACHE_DIR": str(cache)}
        process = Popen([RESEARCH, *arguments], stdout=said, stderr=said, env=environment)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            sys.exit(said.read())
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak / 1e9)


def cost_of(questions: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        suite, run, cache = f"{scratch}/suite", f"{scratch}/run", Path(scratch, "cache")
        measure("data", "generate", "--questions", str(questions), "--out", suite, cache=cache)
        return measure("run", "--suite", suite, "--repeats", "1", "--out", run, cache=cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=150, help="and then ten times as many")
    size = parser.parse_args().questions
    small, large = cost_of(size), cost_of(10 * size)
    print(f"{'questions':<18} {size:>8,} {10 * size:>8,}   ratio")
    missed = False
    for name, few, many, target in zip(Cost._fields, small, large, MAX_RATIOS, strict=True):
        ratio = many / few
        missed |= ratio > target
        print(
            f"{name:<18} {few:8.2f} {many:8.2f} {ratio:7.2f}  target {target:g}"
            + "  MISSED" * (ratio > target)
        )
    sys.exit(missed)


if __name__ == "__main__":
    main()
