import asyncio

import pytest

from evals.judges import LexicalJudge, SupportItem, load_judge
from evals.judges.split import in_fit_split
from research_system.errors import InputError


def test_an_unknown_judge_is_refused_with_the_name_to_use():
    with pytest.raises(InputError, match='"lexcal"; use "lexical"'):
        load_judge("lexcal")


def test_a_threshold_changes_the_version_and_the_answer_but_not_the_score():
    item = SupportItem("Acme bakes fresh rye bread.", "Acme bakes rye bread.")
    usual, strict = LexicalJudge(), LexicalJudge(support_threshold=0.95)
    (one,), (other,) = (asyncio.run(judge.support([item])) for judge in (usual, strict))
    assert (one.supported, other.supported, one.score) == (True, False, other.score)
    assert load_judge("lexical").version == usual.version != strict.version


def test_a_threshold_that_would_accept_everything_is_refused():
    with pytest.raises(InputError, match="coverage_threshold is 0"):
        LexicalJudge(coverage_threshold=0)


def test_the_split_goes_by_the_parity_of_the_hash():
    # SHA-256 of "a" ends in "bb", and of "c" in "c6".
    assert (in_fit_split("a"), in_fit_split("c")) == (False, True)
