import pandas as pd
import pytest
from scipy import stats

from evals.stats import StatsError, mcnemar, paired_difference


def table(passed, **columns):
    return pd.DataFrame(
        {"question_id": range(len(passed)), "repeat": 1, "passed": passed} | columns
    )


@pytest.mark.parametrize(("lost", "gained"), [(0, 1), (3, 3), (2, 9), (40, 21), (4, 5)])
def test_p_is_that_of_the_exact_binomial_test(lost, gained):
    baseline = table([1] * lost + [0] * gained + [1, 0, 0])
    result = mcnemar(baseline, table([0] * lost + [1] * gained + [1, 0, 0]))
    assert (result.only_baseline, result.only_candidate) == (lost, gained)
    assert (result.both, result.neither) == (1, 2)
    assert result.p_value == pytest.approx(stats.binomtest(lost, lost + gained).pvalue)


def test_p_is_one_without_disagreement_and_never_zero():
    assert mcnemar(table([1, 0]), table([1, 0])).p_value == 1
    assert 0 < mcnemar(table([0] * 2000), table([1] * 2000)).p_value < 1e-300


def test_a_question_passes_in_more_than_half_of_its_repeats():
    candidate = table([1, 1, 0, 1, 0], question_id=[0, 0, 0, 1, 1], repeat=[1, 2, 3, 1, 2])
    result = mcnemar(table([False, False]), candidate, "passed")
    assert (result.only_candidate, result.neither) == (1, 1)


def test_a_value_that_is_not_binary_is_refused():
    with pytest.raises(StatsError, match="candidate, row 2: passed is neither 0 nor 1"):
        mcnemar(table([0, 1]), table([0, 0.5]))


def test_grouped_questions_are_warned_of():
    assert mcnemar(table([0] * 8), table([1] * 8)).warnings == ()
    assert "independent" in mcnemar(table([0] * 8, group="g"), table([1] * 8)).warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "discordant", "difference", "p"),
    [
        ("chatgpt", "gpt4", (42, 154), 0.0578, 3.18e-16),
        ("gpt4", "newbing", (105, 94), -0.0057, 0.478),
    ],
)
def test_the_evouna_figures_are_reproduced(public_data, old, new, discordant, difference, p):
    answers = pd.read_json(public_data / "evouna" / "TQ.json").query("not improper")
    arms = [table(answers[f"judge_{system}"].tolist()) for system in (old, new)]
    result = mcnemar(*arms)
    assert result.n_questions == 1938
    assert (result.only_baseline, result.only_candidate) == discordant
    assert result.p_value == pytest.approx(p, rel=0.002, abs=0)
    assert paired_difference(*arms, "passed").estimate == pytest.approx(difference, abs=5e-5)
