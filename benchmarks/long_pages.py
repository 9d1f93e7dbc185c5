"""How often the judge is shown the part of a long page that supports a claim.

    RESEARCH_DATA_DIR=DIR python -m benchmarks.long_pages

Each page is the claim's own evidence among that of other claims. Every other claim is held out.
"""

import json
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evals.grading.evidence import SourcePage
from evals.suites.public import public_file
from research_system.files import DATASETS
from research_system.text import count_tokens, one_line
from research_system.tools.page import Page

PAGE_TOKENS = 12_000


class Case(NamedTuple):
    claims: list[str]
    text: str
    needed: list[str]
    """The sentences that support the claims."""


def wice() -> Iterator[Case]:
    """Claims from Wikipedia, with the sentences that WiCE's crowd workers marked."""
    sentences: dict[str, dict[int, str]] = {}
    firsts: dict[str, dict[str, Any]] = {}
    for line in public_file("wice/dev.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        meta = row["meta"]
        sentences.setdefault(meta["id"], {}).update(
            zip(meta["chunk_idx"], row["evidence"], strict=False)
        )
        if row["label"] == "supported" and meta["oracle_idx"]:
            firsts.setdefault(meta["id"], row)
    for name, row in firsts.items():
        own = sentences[name]
        needed = [own[at] for at in row["meta"]["oracle_idx"] if at in own]
        yield Case([row["claim"]], "\n".join(own[at] for at in sorted(own)), needed)


def restatements() -> Iterator[Case]:
    """Model-labelled claims that put a passage into other words. All of it counts as needed."""
    for path in sorted((DATASETS / "restatements").glob("*.jsonl")):
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            text = row["source"]["text"]
            if row["source"]["layout"] == "prose":
                needed = [line for line in text.split("\n") if line and not line.startswith("#")]
                yield Case(
                    [claim["text"] for claim in row["claims"] if claim["true"]], text, needed
                )


def measure(cases: Sequence[Case], half: int) -> tuple[int, float, float]:
    """The claims, and the shares for which some and all of the needed sentences are shown."""
    shown = []
    for number, case in list(enumerate(cases))[half::2]:
        rng = random.Random(number)
        texts = [case.text]
        for other in rng.sample(cases, len(cases)):
            if other is not case and count_tokens("".join(texts)) < PAGE_TOKENS:
                texts.append(other.text)
        rng.shuffle(texts)
        source = SourcePage(Page(url="page", text="\n\n".join(texts)))
        for claim in case.claims:
            seen = one_line(source.about(claim, ()))
            shown.append([one_line(sentence) in seen for sentence in case.needed])
    return len(shown), sum(map(any, shown)) / len(shown), sum(map(all, shown)) / len(shown)


def main() -> None:
    print("| Claims | Half | Number | Some support shown | All shown |\n|---|---|--:|--:|--:|")
    for name, read in (("WiCE", wice), ("Restatements", restatements)):
        cases = list(read())
        for half, label in enumerate(("tuning", "held out")):
            number, some, whole = measure(cases, half)
            print(f"| {name} | {label} | {number} | {some:.2f} | {whole:.2f} |")


if __name__ == "__main__":
    main()
