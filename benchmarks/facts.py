"""How often `research data check` doubts a sound fact, and how often it passes a corrupted one.

./run python benchmarks/facts.py [SUITE] [--first-half] [--facts N] [--show]

The rules were adjusted on the first half of `release`, so the default is its second half.
"""

import argparse
import asyncio
import random
import re
from collections import Counter
from collections.abc import Iterator

from evals.curation.support import find_support
from evals.judges import LexicalJudge
from evals.suites import load_suite
from evals.suites.question import Fact

STANDINGS = ("supported", "unsure", "unsupported")


def cases(facts: list[Fact], chance: random.Random) -> Iterator[tuple[str, Fact]]:
    """A corrupted fact borrows from another of the same attribute, so its words are all known."""
    for fact in facts:
        yield "sound, with all its keys", fact
        yield "sound, as a plain sentence", Fact(text=fact.text)
        value = next((value for value in fact.values if value in fact.text), None)
        if not (value and fact.subject):
            continue
        yield "denied", Fact(text=fact.text.replace(value, f"not {value}"))
        if digit := re.search(r"\d", value):
            slip = value.replace(digit[0], str(int(digit[0]) % 9 + 1), 1)
            yield "one digit changed", Fact(text=fact.text.replace(value, slip))
        peers = [
            other
            for other in facts
            if other.attributes == fact.attributes and other.subject and other.values
            if other.subject != fact.subject and not set(other.values) & set(fact.values)
        ]
        if peers:
            text = fact.text.replace(fact.subject, chance.choice(peers).subject or "")
            yield "said of another subject", Fact(text=text)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", nargs="?", default="release")
    parser.add_argument("--first-half", action="store_true")
    parser.add_argument("--facts", type=int, help="a random sample of this many")
    parser.add_argument("--show", action="store_true", help="print each error")
    given = parser.parse_args()
    suite, chance = load_suite(given.suite), random.Random(0)
    assert suite.corpus
    half = len(suite.questions) // 2
    questions = suite.questions[:half] if given.first_half else suite.questions[half:]
    facts = [fact for question in questions for fact in question.facts]
    facts = chance.sample(facts, min(given.facts or len(facts), len(facts)))
    counts: dict[str, Counter[str]] = {}
    for case, fact in cases(facts, chance):
        [found] = asyncio.run(find_support([fact], suite.corpus, LexicalJudge()))
        counts.setdefault(case, Counter())[found.standing] += 1
        if given.show and (found.standing == "unsupported") == case.startswith("sound"):
            print(f"{case}: {fact.text} {found}")
    print(f"{'':<28}{'facts':>7}" + "".join(f"{standing:>13}" for standing in STANDINGS))
    for case, count in counts.items():
        shares = "".join(f"{count[standing] / count.total():13.1%}" for standing in STANDINGS)
        print(f"{case:<28}{count.total():7,}{shares}")


if __name__ == "__main__":
    main()
