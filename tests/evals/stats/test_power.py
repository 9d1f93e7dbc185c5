import numpy as np
import pytest
from scipy import stats

from evals.stats import (
    StatsError,
    detectable_effect,
    mcnemar_power,
    mcnemar_questions_needed,
    questions_needed,
)


def test_a_gap_of_4_6_points_needs_about_1270_questions():
    assert mcnemar_questions_needed(0.342, 0.046) == pytest.approx(1270, abs=5)


@pytest.mark.parametrize(("questions", "reference"), [(100, 0.09), (400, 0.31), (1600, 0.83)])
def test_exact_power_agrees_with_simulation(questions, reference):
    power = mcnemar_power(0.342, 0.046, questions)
    rng = np.random.default_rng(0)
    lost, gained, _ = rng.multinomial(questions, [0.148, 0.194, 0.658], 40_000).T
    p_values = 2 * stats.binom.cdf(np.minimum(lost, gained), lost + gained, 0.5)
    assert power == pytest.approx((p_values <= 0.05).mean(), abs=0.007)
    # The reference figures rest on 400 simulations each: allow three standard errors.
    assert power == pytest.approx(reference, abs=3 * (reference * (1 - reference) / 400) ** 0.5)


def test_with_no_gap_the_exact_test_rejects_at_most_5_times_in_100():
    assert 0.03 < mcnemar_power(0.3, 0, 500) <= 0.05


def test_the_questions_needed_give_80_percent_power():
    n = questions_needed(0.2, 0.05)
    samples = np.random.default_rng(0).normal(0.05, 0.2, (5000, n))
    assert (stats.ttest_1samp(samples, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(
        0.8, abs=0.02
    )
    assert detectable_effect(0.2, n) <= 0.05 < detectable_effect(0.2, n - 1)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: questions_needed(0.2, 0), "effect"),
        (lambda: questions_needed(float("nan"), 0.1), "sd"),
        (lambda: detectable_effect(0.2, 10, power=80), "power"),
        (lambda: mcnemar_questions_needed(0.1, 0.2), "gap"),
        (lambda: mcnemar_power(1.5, 0.1, 10), "discordant"),
        (lambda: mcnemar_power(0.5, 0.1, 10.5), "questions"),
    ],
)
def test_an_impossible_argument_is_named(call, name):
    with pytest.raises(StatsError, match=f"^{name} is"):
        call()
