"""`research compare` on strict mocks of the hosted providers, with thinking and without.

    python -m benchmarks.providers [--limit 10] [--repeats 1] [PROVIDER...]

The mocks answer with the embedded model, so this shows that requests are accepted and billed
rightly, and that thinking does not starve an arm. It is no evidence about any hosted model.
Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr
from io import StringIO

import evals
from tests.support.providers import PROVIDERS

THINKING = 500
KEPT_RECALL = 0.9
BILL_ERROR = 0.01


def recall(kind: str, thinking: int, limit: int, repeats: int) -> tuple[list[float], bool]:
    """Each arm's fact recall, and whether the requests and the bill were right."""
    with (
        PROVIDERS[kind](thinking=thinking) as provider,  # type: ignore[no-untyped-call]
        tempfile.TemporaryDirectory() as out,
        redirect_stderr(StringIO()),
    ):
        settings = {"model": provider.model()}
        found = evals.compare(
            limit=limit, repeats=repeats, judge="lexical", settings=settings, out=out
        )
    tables = [run.scores for run in found.runs.values()]
    ledger = sum(scores.usd.sum() for scores in tables)
    over = sum(int((scores.usd > scores.cap_usd).sum()) for scores in tables)
    twice = sum(n > 1 for n in Counter(provider.refusals).values())
    error, means = ledger / provider.bill - 1, [float(s.fact_recall.mean()) for s in tables]
    print(
        f"{kind:<17}{thinking:>4} thinking, cap {tables[0].cap_usd[0]:<6g}"
        f" recall {means[0]:.3f} {means[1]:.3f}, {len(provider.requests)} calls,"
        f" {len(provider.refusals)} refused ({twice} twice), {provider.cut_off} cut off,"
        f" {over} past the cap, ledger {error:+.2%}",
        flush=True,
    )
    return means, not (over or twice) and abs(error) <= BILL_ERROR


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("providers", nargs="*", default=list(PROVIDERS))
    parser.add_argument("--limit", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=1)
    given, met = parser.parse_args(), True
    for kind in given.providers:
        (plain, right), (thought, also) = (
            recall(kind, thinking, given.limit, given.repeats) for thinking in (0, THINKING)
        )
        kept = all(now >= KEPT_RECALL * was for was, now in zip(plain, thought, strict=True))
        met = met and right and also and kept
    return met


if __name__ == "__main__":
    sys.exit(not main())
