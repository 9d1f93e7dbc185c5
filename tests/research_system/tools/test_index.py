import random

import bm25s
import pytest

from research_system.text import terms
from research_system.tools import index
from research_system.tools.page import Page
from research_system.tools.passages import split_passages

CHANCE = random.Random(0)


def prose(length):
    return " ".join(f"w{int(CHANCE.paretovariate(0.5)) % 200}" for _ in range(length))


PAGES = [Page(url=str(n), text="\n\n".join(prose(90) for _ in range(n % 4))) for n in range(41)]
QUERIES = [list(dict.fromkeys(terms(prose(4)))) for _ in range(30)]


def test_on_plain_text_scores_and_order_are_those_of_bm25s_also_when_built_in_batches(monkeypatch):
    monkeypatch.setattr(index, "_TERMS_AT_ONCE", 500)
    passages = [
        (number, at, terms(passage))
        for number, page in enumerate(PAGES)
        for at, passage in enumerate(split_passages(page.text))
    ]
    reference, ours = bm25s.BM25(), index.build_index(PAGES)
    reference.index([found for *_, found in passages], show_progress=False)
    for query in QUERIES:
        scores, best = reference.get_scores(query).tolist(), {}
        for score, (page, at, _) in sorted(zip(scores, passages, strict=True), key=lambda s: -s[0]):
            best.setdefault(page, (pytest.approx(score), page, [at]))
        assert ours.best(query, 5) == [hit for hit in best.values() if hit[0] != 0][:5]


def test_pages_indexed_beside_others_score_as_in_one_index():
    beside = index.build_index(PAGES[:3], index.build_index(PAGES[3:]))
    whole = index.build_index(PAGES)
    for query in QUERIES:
        expected = [hit for hit in whole.best(query, len(PAGES)) if hit[1] < 3]
        assert beside.best(query, 3) == expected
