"""Time indexing, a cached start and search on a large corpus.

    python benchmarks/corpus.py [--pages 100000] [--words 800] [--folder]

The pages are generated: made-up words with the frequencies of Zipf's law, between English grammar
words, under headings and beside tables. Each start is a new process with its own peak memory.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_VOCABULARY = 1_000_000
_GRAMMAR = ("the", "of", "and", "in", "to", "a", "is", "for", "with", "that", "by", "was")
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprtvz" for vowel in "aeiou"]
_QUERIES = 300
_TARGETS = {"start, s": 180, "peak, GB": 4, "typical, ms": 20, "common, ms": 20}


def word(rank: int) -> str:
    letters = "n"
    rank += len(_SYLLABLES)
    while rank:
        rank, digit = divmod(rank, len(_SYLLABLES))
        letters = _SYLLABLES[digit] + letters
    return letters


def ranks(chance: np.random.Generator, count: int) -> list[int]:
    """Each with a frequency near 1 / (rank + 3), so that the commonest is in most passages."""
    drawn = 3 * (_VOCABULARY / 3) ** chance.random(count) - 3
    return list(drawn.astype(int).tolist())


def pages(count: int, words: int) -> Iterator[dict[str, str]]:
    chance = np.random.default_rng(0)
    known = [word(rank) for rank in range(_VOCABULARY)]
    for number in range(count):
        length = max(int(words * chance.lognormal(-0.32, 0.8)), 20)
        drawn = zip(ranks(chance, length), chance.integers(0, 30, length).tolist(), strict=True)
        text = [_GRAMMAR[die] if die < len(_GRAMMAR) else known[rank] for rank, die in drawn]
        sentences = [f"{' '.join(text[at : at + 18]).capitalize()}." for at in range(0, length, 18)]
        blocks = []
        for at in range(0, len(sentences), 4):
            blocks += [f"## {text[at]} “{text[at + 1]}”"] if at % 12 == 0 else []
            blocks.append(" ".join(sentences[at : at + 4]))
        rows = "\n".join(f"| {name} | {chance.integers(10_000)} |" for name in text[:4])
        blocks.append(f"| Name | Value |\n|---|---|\n{rows}")
        yield {
            "url": f"https://site{number % 100}.example/{number}",
            "title": " ".join(text[:5]).title(),
            "text": "\n\n".join(blocks),
        }


def write(folder: Path, count: int, words: int, *, as_folder: bool) -> None:
    folder.mkdir()
    if as_folder:
        for number, page in enumerate(pages(count, words)):
            path = folder / f"site{number % 100}.example" / f"{number}.md"
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"# {page['title']}\n\n{page['text']}", encoding="utf-8")
        return
    with (folder / "corpus.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(page) + "\n" for page in pages(count, words))


def measure(folder: Path) -> dict[str, float]:
    began = time.perf_counter()
    from research_system.tools.corpus import Corpus, load_corpus

    corpus = load_corpus(folder)
    corpus.prepare()
    figures = {"start, s": time.perf_counter() - began, "start, CPU s": time.process_time()}
    chance = np.random.default_rng(1)

    def median(within: Corpus, queries: list[list[int]]) -> float:
        times = []
        for query in (" ".join(map(word, query)) for query in queries):
            asked = time.perf_counter()
            if len(within.search(query, 5)) != 5:
                raise SystemExit(f"{query!r} found fewer than five pages; use more --pages.")
            times.append(time.perf_counter() - asked)
        return 1_000 * float(np.median(times))

    typical = [[*ranks(chance, 5), int(chance.integers(100))] for _ in range(_QUERIES)]
    common = [chance.choice(10, 6, replace=False).tolist() for _ in range(_QUERIES)]
    return figures | {
        "typical, ms": median(corpus, typical),
        "common, ms": median(corpus, common),
        "one source, ms": median(corpus.within(["site7.example"]), typical),
        "peak, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=800, help="of a page, on average")
    parser.add_argument("--folder", action="store_true", help="Markdown files, not corpus.jsonl")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        corpus, cache = Path(scratch, "corpus"), Path(scratch, "cache")
        write(corpus, options.pages, options.words, as_folder=options.folder)
        command = [sys.executable, __file__, "--measure", str(corpus)]
        settings = os.environ | {"RESEARCH_CACHE_DIR": str(cache)}
        first, cached = (
            json.loads(subprocess.check_output(command, env=settings)) for _ in range(2)
        )
        sizes = [sum(f.stat().st_size for f in p.rglob("*.*")) / 1e6 for p in (corpus, cache)]
    print(f"{options.pages:,} pages, {sizes[0]:,.0f} MB; cache {sizes[1]:,.0f} MB")
    print(f"{'':16}{'first':>8}{'cached':>8}{'target':>8}")
    for name in first:
        print(f"{name:16}{first[name]:8.2f}{cached[name]:8.2f}{_TARGETS.get(name, ''):>8}")
    if missed := [name for name, target in _TARGETS.items() if first[name] > target]:
        raise SystemExit(f"Over the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
