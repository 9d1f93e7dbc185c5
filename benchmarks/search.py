"""How often search finds the right passage, on real pages.

Run `./run python benchmarks/search.py`, with `--embeddings MODEL` for dense retrieval as well.
The weights were chosen on the first half of each set (`--half first`); the default is the second.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

from evals.suites.catalog import load_suite
from evals.suites.factbook.fields import CAPITAL, FIGURES
from evals.suites.factbook.profiles import read_profiles
from research_system.config import ToolsConfig
from research_system.tools.corpus import Corpus

T = TypeVar("T")

TARGET = 0.9
FIELDS_A_COUNTRY = 20


def half(items: Sequence[T], which: str) -> Sequence[T]:
    return items[: len(items) // 2] if which == "first" else items[len(items) // 2 :]


def factbook(which: str) -> float:
    """Whether the first passage of the first hit holds the field of the country that was named."""
    profiles, chance = read_profiles(), random.Random(0)
    corpus, asked = Corpus(profile.page for profile in profiles), (CAPITAL, *FIGURES)
    found: dict[str, list[bool]] = {}
    for profile in half(profiles, which):
        some = chance.sample(sorted(profile.fields), min(FIELDS_A_COUNTRY, len(profile.fields)))
        own = [field for field in asked if field.label in profile.fields]
        for name, queries in {
            "any field, by its label": [(label, label) for label in some],
            "the suite's fields, by their labels": [(field.label, field.label) for field in own],
            "the suite's fields, in its questions' words": [
                (field.label, noun) for field in own for noun in field.nouns
            ],
        }.items():
            for label, wording in queries:
                hits = corpus.search(f"{profile.name} {wording}", 1)
                is_right = bool(hits) and hits[0].page == profile.page
                has_field = is_right and f"- {label}: " in hits[0].passages[0].text
                found.setdefault(name, []).append(has_field)
        for _ in range(3 if len(own) >= 4 else 0):
            labels = [field.label for field in chance.sample(own, 4)]
            hit = corpus.search(" ".join([profile.name, *labels]), 1, ToolsConfig().passages)[0]
            shown = "\n".join(passage.text for passage in hit.passages) * (hit.page == profile.page)
            several = found.setdefault("four fields at once, in any passage of the hit", [])
            several += [f"- {label}: " in shown for label in labels]
    for name, results in found.items():
        print(f"factbook, {name}: {fmean(results):.3f} of {len(results):,}")
    return fmean(found["any field, by its label"])


def musique(which: str, embeddings: str | None) -> None:
    """The share of a question's supporting paragraphs among its first five hits."""
    suite = load_suite("musique")
    assert suite.corpus
    recalls = []
    for question in half(suite.questions, which):
        wanted = {url for fact in question.facts for url in fact.sources}
        hits = suite.corpus.search(question.question, 5, embeddings=embeddings)
        recalls.append(len(wanted & {hit.page.url for hit in hits}) / len(wanted))
    print(f"musique, recall at 5 with {embeddings or 'BM25 alone'}: {fmean(recalls):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("first", "second"), default="second")
    parser.add_argument("--embeddings")
    given = parser.parse_args()
    first_hits = factbook(given.half)
    for model in dict.fromkeys([None, given.embeddings]):
        musique(given.half, model)
    sys.exit(first_hits < TARGET)


if __name__ == "__main__":
    main()
