import pytest

from research_system.evidence import Evidence
from research_system.tools.page import Page

PAGE = Page(
    url="u",
    text="The fee\nis\u00a012.9% — “all in”. Cafe\u0301 is unavailable on 1,200 sites of 10² m."
    " 费用是三元。\n\n| Plan | Fee |\n|---|---|\n| Basic | $3 |\n| Pro | $9 |",
)


def add(quote, evidence=None, agent="a"):
    evidence = evidence or Evidence()
    return evidence.add(agent, PAGE, 0, topic="", claim="A claim.", quote=quote, confidence=7)


@pytest.mark.parametrize("quote", ['fee is 12.9% - "all in"', "Café is", "1,200 sites", "是三元"])
def test_a_quote_may_differ_in_spacing_and_typography(quote):
    assert add(quote).page_hash == PAGE.hash


@pytest.mark.parametrize(
    "quote", ["", " ", "2.9%", "9%", "is 12", "200 sites", "102 m", "available on", "The fee is 1%"]
)
def test_a_quote_that_is_absent_or_cuts_a_number_or_word_is_rejected(quote):
    assert add(quote) is None


def test_a_table_row_carries_its_header():
    assert add("| Pro | $9 |").table_header == "| Plan | Fee |"


def test_ids_and_order_do_not_depend_on_which_worker_was_quicker():
    evidence = Evidence()
    for agent in ("w10", "w2", "w2"):
        add("The fee", evidence, agent)
    assert [(f.finding_id, f.confidence) for f in evidence] == [("w2-1", 1), ("w10-1", 1)]
