from hypothesis import given, settings
from hypothesis import strategies as st

from research_system.text import count_tokens, cut, take, terms


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.integers(0, 20))
def test_a_cut_is_a_start_of_the_text_within_the_limit(text, tokens):
    start = cut(text, tokens)
    assert text.startswith(start)
    assert count_tokens(start) <= tokens
    assert start or not (text and tokens)


def test_a_cut_ends_between_words():
    assert cut("The fee is 12.95% a month", 4) == "The fee is "


def test_take_stops_at_the_first_item_that_does_not_fit():
    assert take(["a", "b" * 40, "c"], 5, str) == ["a"]


def test_terms_ignore_case_accents_endings_and_stop_words():
    assert terms("The FEES of Zürich") == terms("fee zurich") == ["fee", "zurich"]
