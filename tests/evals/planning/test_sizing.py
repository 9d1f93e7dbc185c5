import numpy as np
import pandas as pd
import pytest

from benchmarks.coverage import CASES
from benchmarks.planning import power
from evals.stats import StatsError, UndefinedMetricError, holm, size_experiment


def table(scores, group_size=1):
    question, repeat = np.indices(scores.shape).reshape(2, -1)
    keys = {"question_id": question, "repeat": repeat, "group": question // group_size}
    return pd.DataFrame(keys | {"score": scores.ravel()})


def arms(n=2_000, shared_by=1):
    rng = np.random.default_rng(0)
    level = rng.normal(0, 1, (n, 1))
    gain = np.repeat(rng.normal(0, 0.3, n // shared_by), shared_by)[:, None]
    noise = rng.normal(0, 0.4, (2, n, 3))
    return table(level + noise[0], shared_by), table(level + gain + noise[1], shared_by)


def test_it_separates_what_repeats_remove_from_what_they_do_not():
    sized = size_experiment(*arms(), "score", effect=0.1)
    assert (sized.between, sized.within) == pytest.approx((0.09, 0.32), rel=0.1)
    for design in sized.designs:
        assert sized.power_at(design.questions, design.repeats) == pytest.approx(0.8, abs=0.01)
        assert design.questions_high > design.questions


def test_questions_that_share_a_group_count_for_less():
    sized = size_experiment(*arms(shared_by=5), "score", effect=0.1)
    assert sized.between == pytest.approx(5 * 0.09, rel=0.2)


def test_one_arm_needs_an_assumption_and_says_so():
    sized = size_experiment(arms()[0], metric="score", effect=0.1, correlation=0.9)
    assert (sized.between, sized.within) == pytest.approx((0.2, 0.32), rel=0.1)
    assert "correlation of 0.9" in sized.warnings[0]


def test_one_repeat_promises_nothing_about_more():
    old, new = (scores[scores["repeat"] == 0] for scores in arms(200))
    sized = size_experiment(old, new, "score", effect=0.1)
    assert sized.within is None
    assert [design.repeats for design in sized.designs] == [1]


def test_the_promised_power_comes_out():
    assert 0.68 < power(CASES["smooth"], 1, 80)[1] < 0.92


def test_a_pilot_that_does_not_vary_sizes_nothing():
    old, _ = arms(50)
    with pytest.raises(UndefinedMetricError, match="does not vary"):
        size_experiment(old, old, "score", effect=0.1)


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    with pytest.raises(StatsError):
        holm([float("nan")])
