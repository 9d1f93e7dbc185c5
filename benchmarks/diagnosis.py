"""How often diagnosis names the stage of an injected fault, and its speed. Exits 1 on a miss.

./run python -m benchmarks.diagnosis [--suite release] [--first 0] [--questions 30]
./run python -m benchmarks.diagnosis --comparison FOLDER

FOLDER is the default comparison of 900 runs, as `research compare` wrote it.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.faults import FAULTS, Fault, newly_missed, run_arm, without_sources
from evals.diagnosis.walk import Walker
from evals.suites import load_suite
from evals.suites.question import Question
from research_system.tools.corpus import Corpus


def attributions(
    questions: Sequence[Question], corpus: Corpus, faults: Sequence[Fault]
) -> Iterator[dict[str, object]]:
    """For each fact that a fault loses, whether it is put on that fault's stage."""
    clean = {"single": run_arm(questions, corpus, "single")}
    clean["multi"] = run_arm(questions, corpus, "multi")
    usual = Walker(corpus)
    for fault in faults:
        pages = fault.corpus(corpus, questions)
        walker = usual if pages.hash == corpus.hash else Walker(pages)
        for arm in fault.arms:
            for before, row in zip(clean[arm], run_arm(questions, pages, arm, fault), strict=True):
                listed, unlisted = walker.losses(row), walker.losses(without_sources(row))
                for at in newly_missed(before, row):
                    yield {
                        "stage": fault.stage,
                        "arm": arm,
                        "with_sources": listed[at].stage == fault.stage,
                        "without_sources": unlisted[at].stage == fault.stage,
                    }


def accuracy(suite: str, first: int, questions: int) -> bool:
    loaded = load_suite(suite)
    assert loaded.corpus
    facts = pd.DataFrame(attributions(loaded.questions[first:][:questions], loaded.corpus, FAULTS))
    groups = facts.groupby(["stage", "arm"], sort=False)
    print(groups.mean().round(3).assign(facts=groups.size()).to_string(), "\ntarget 0.95")
    return bool((groups.mean() >= 0.95).all(axis=None))


def speed(folder: Path) -> bool:
    start = time.perf_counter()
    research = Path(sys.executable).with_name("research")
    subprocess.run([research, "diagnose", folder], check=True, stdout=subprocess.DEVNULL)
    seconds, size = time.perf_counter() - start, (folder / "report.html").stat().st_size / 1e6
    print(f"diagnose {seconds:.1f} s, target 30\nreport.html {size:.1f} MB, target 15")
    return seconds <= 30 and size < 15


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--suite", default="release")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--comparison", type=Path)
    given = parser.parse_args()
    if given.comparison:
        sys.exit(not speed(given.comparison))
    sys.exit(not accuracy(given.suite, given.first, given.questions))
