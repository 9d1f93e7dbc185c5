"""Whether a difference in fact recall agrees with people on which answer is more complete.

    python benchmarks/completeness.py [--judge nli] [--limit 40] [--set judge.KEY=VALUE]

RAGChecker has 280 pairs of LLM answers with a reference answer. Two people each rated a pair from
-2 (the first is much more complete) to 2 (the second is). The facts here are the sentences of the
reference answer. `--limit` takes a seeded sample of the pairs.
"""

import argparse
import asyncio
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from evals.grading import grade_checklist
from evals.judges import Judge, judge_config, load_judge
from evals.reading import read_report
from evals.runs.preparation import given_settings
from evals.suites.public import public_file
from evals.suites.question import Fact, Question
from evals.terminal import JudgingProgress
from research_system.files import read_text


@dataclass(frozen=True)
class Pair:
    question: Question
    answers: tuple[str, str]
    ratings: tuple[int, ...]


def read_pairs() -> list[Pair]:
    """The file has a row for each rating, so two for a pair."""
    rows = json.loads(read_text(public_file("ragchecker/human_labeled_data.json")))
    pairs = []
    for number, row in {row["instance_id"]: row for row in rows}.items():
        # A reference answer of a few words has no sentence.
        texts = [claim.text for claim in read_report(row["gt_answer"]).claims] or [row["gt_answer"]]
        facts = tuple(Fact(text=text) for text in dict.fromkeys(texts))
        question = Question(id=str(number), question=row["query"], facts=facts)
        ratings = tuple(r["completeness_label"] for r in rows if r["instance_id"] == number)
        pairs.append(
            Pair(question, (row["model1"]["response"], row["model2"]["response"]), ratings)
        )
    return pairs


async def recall_differences(judge: Judge, pairs: Sequence[Pair]) -> list[float | None]:
    """The second answer's recall minus the first's. None where either is unjudged."""
    differences: list[float | None] = []
    progress = JudgingProgress()
    for pair in pairs:
        grades = (grade_checklist(pair.question, answer, judge) for answer in pair.answers)
        first, second = (grade.fact_recall for grade in await asyncio.gather(*grades))
        differences.append(None if first is None or second is None else second - first)
        progress("pairs", len(differences), len(pairs))
    return differences


def figures(given: np.ndarray, ratings: np.ndarray) -> list[float]:
    """Each array has a row for a pair, and a column for each person."""
    x, y = given.ravel(), ratings.ravel()
    sides = (np.sign(x) * np.sign(y))[y != 0]
    return [
        np.corrcoef(x, y)[0, 1],
        np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1],
        *(np.mean(sides == side) for side in (1, 0, -1)),
    ]


def print_row(name: str, given: np.ndarray, ratings: np.ndarray) -> None:
    """With 95% intervals from a bootstrap over pairs."""
    draws = np.random.default_rng(0).integers(len(given), size=(2_000, len(given)))
    with np.errstate(invalid="ignore", divide="ignore"):
        found = figures(given, ratings)
        resampled = [figures(given[draw], ratings[draw]) for draw in draws]
    lows, highs = np.nanquantile(resampled, [0.025, 0.975], axis=0)
    cells = (f"{x:.2f} ({a:.2f} to {b:.2f})" for x, a, b in zip(found, lows, highs, strict=True))
    print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", default="nli")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--set", action="append", dest="sets")
    flags = parser.parse_args()
    if flags.limit is not None and flags.limit < 10:
        parser.error("--limit must be 10 or more, or a correlation means nothing.")
    judge = load_judge(judge_config(given_settings(None, flags.sets, judge=flags.judge)))
    pairs = read_pairs()
    random.Random(0).shuffle(pairs)
    pairs = pairs[: flags.limit]
    differences = asyncio.run(recall_differences(judge, pairs))
    judged = [(p, d) for p, d in zip(pairs, differences, strict=True) if d is not None]
    facts = sum(len(pair.question.facts) for pair, _ in judged)
    print(f"{len(judged)} pairs with {facts:,} facts; {len(pairs) - len(judged)} more unjudged.")
    if len(judged) < 2:
        raise SystemExit("Too few pairs were judged.")
    print("The last three columns are shares of the ratings that prefer one answer.\n")
    print("| Against a person | Pearson | Spearman | Same sign | Tie | Opposite sign |")
    print("|---|--:|--:|--:|--:|--:|")
    ratings = np.array([pair.ratings for pair, _ in judged])
    longer = [np.log(len(p.answers[1]) + 1) - np.log(len(p.answers[0]) + 1) for p, _ in judged]
    print_row(f"recall by `{judge.name}`", np.array([[d, d] for _, d in judged]), ratings)
    print_row("the answers' length alone", np.array([[d, d] for d in longer]), ratings)
    print_row("the other person", ratings[:, ::-1], ratings)


if __name__ == "__main__":
    main()
