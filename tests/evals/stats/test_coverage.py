"""Small runs of the simulation; `python -m benchmarks.coverage` gives the precise figures."""

import numpy as np
import pytest

from benchmarks.coverage import CASES, simulate


@pytest.mark.parametrize("name", CASES)
def test_the_stated_truth_is_the_mean_of_the_simulated_differences(name):
    baseline, candidate = CASES[name].draw(np.random.default_rng(0), 200_000)
    assert (candidate - baseline).mean() == pytest.approx(CASES[name].truth, rel=0.15)


def test_the_interval_covers_the_true_difference_95_times_in_100():
    seen = simulate(CASES["smooth"], 150, experiments=300)
    assert 0.93 <= seen.covered <= 0.98
    assert seen.flagged == 0


@pytest.mark.parametrize(("name", "questions"), [("smooth", 10), ("sparse", 30)])
def test_thin_data_is_covered_and_flagged_where_the_percentile_interval_fails(name, questions):
    seen = simulate(CASES[name], questions, experiments=120)
    assert seen.percentile_covered < 0.93 <= seen.covered
    assert seen.flagged == 1


@pytest.mark.parametrize("name", ["smooth", "binary", "cost"])
def test_with_150_questions_the_interval_is_as_wide_as_the_percentile_interval(name):
    assert simulate(CASES[name], 150, experiments=10).width_ratio == pytest.approx(1, abs=0.05)
