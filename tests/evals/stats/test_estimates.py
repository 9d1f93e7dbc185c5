import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evals.stats import StatsError, arm_mean, paired_difference


def table(values, metric="fact_recall", **columns):
    return pd.DataFrame({"question_id": range(len(values)), "repeat": 1, metric: values, **columns})


def noisy(n, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    base = rng.uniform(0.3, 0.7, n)
    return table(base), table(base + shift + rng.normal(0, 0.05, n))


def test_the_interval_matches_the_paired_t_interval_on_normal_data():
    baseline, candidate = noisy(60, 0.02)
    ours = paired_difference(baseline, candidate)
    theirs = stats.ttest_rel(candidate.fact_recall, baseline.fact_recall)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), abs=0.001)
    assert ours.estimate == pytest.approx(ours.candidate_mean - ours.baseline_mean)
    assert ours.warnings == ()


def test_copies_of_a_repeat_add_no_evidence():
    once = noisy(40)
    thrice = [pd.concat([arm.assign(repeat=r) for r in (1, 2, 3)]) for arm in once]
    one, three = paired_difference(*once), paired_difference(*thrice)
    assert three.n_questions == 40
    assert (three.low, three.high) == pytest.approx((one.low, one.high))


def test_copies_of_a_question_in_one_group_add_no_evidence():
    once = noisy(40)
    copies = [
        pd.concat([arm] * 5).assign(group=lambda t: t.question_id, question_id=range(200))
        for arm in once
    ]
    one, five = paired_difference(*once), paired_difference(*copies)
    assert (five.n_questions, five.n_groups) == (200, 40)
    assert five.high - five.low == pytest.approx(one.high - one.low, rel=0.05)


def test_one_dominant_group_is_flagged():
    baseline, candidate = noisy(130)
    groups = ["large"] * 100 + [""] * 30
    assert "unequally" in paired_difference(baseline.assign(group=groups), candidate).warnings[0]


def test_the_result_depends_on_the_seed_and_not_on_the_order_of_rows():
    arms = [
        pd.concat([noisy(40, seed=r)[side].assign(repeat=r) for r in (1, 2, 3)]) for side in (0, 1)
    ]
    shuffled = [arm.sample(frac=1, random_state=i) for i, arm in enumerate(arms)]
    result = paired_difference(*arms, "fact_recall", 3)
    assert result == paired_difference(*shuffled, metric="fact_recall", seed=3)
    assert result.low != paired_difference(*arms, seed=4).low


@pytest.mark.parametrize("n", [2, 8, 25, 80])
def test_p_is_below_5_percent_exactly_when_the_interval_excludes_zero(n):
    rng = np.random.default_rng(n)
    for _ in range(20):
        baseline, candidate = (table(rng.binomial(3, p, n) / 3) for p in rng.uniform(0.3, 0.7, 2))
        result = paired_difference(baseline, candidate)
        assert (result.p_value < 0.05) == (result.low > 0 or result.high < 0)
        assert -1 <= result.low <= result.estimate <= result.high <= 1


def test_p_is_never_zero():
    assert 0 < paired_difference(*noisy(200, 0.2)).p_value < 0.001


@pytest.mark.parametrize("metric", ["fact_recall", "usd"])
def test_unchanged_questions_never_give_an_interval_of_no_width(metric):
    scores = table([0.5] * 30, metric)
    result = paired_difference(scores, scores, metric)
    assert result.low < result.estimate == 0 < result.high
    assert result.p_value == 1
    assert "0 of 30 questions differ" in result.warnings[0]


def test_a_shift_that_every_question_shows_is_found_sharply():
    baseline, _ = noisy(150)
    result = paired_difference(baseline, baseline.assign(fact_recall=baseline.fact_recall + 0.05))
    assert 0.045 < result.low < result.high < 0.055
    assert result.warnings == ()


def test_the_unit_of_an_unbounded_metric_does_not_matter():
    baseline, candidate = (table(arm.fact_recall, "usd") for arm in noisy(12))
    dollars = paired_difference(baseline, candidate, "usd")
    cents = paired_difference(*(t.assign(usd=t.usd * 100) for t in (baseline, candidate)), "usd")
    assert (cents.low, cents.high) == pytest.approx((dollars.low * 100, dollars.high * 100))


def test_one_question_rules_nothing_out():
    share = paired_difference(table([0.2]), table([0.9]))
    cost = paired_difference(table([1.0], "usd"), table([2.0], "usd"), "usd")
    assert (share.low, share.high, share.p_value) == (-1, 1, 1)
    assert (cost.low, cost.high, cost.questions_needed) == (-math.inf, math.inf, None)
    assert json.loads(json.dumps(cost.to_dict(), allow_nan=False))["low"] is None


def test_citation_precision_is_a_ratio_of_sums_without_the_unjudged():
    baseline = table([1, 0], "claims_supported", claims_cited=[1, 12], claims_unjudged=[0, 3])
    candidate = table([0, 6], "claims_supported", claims_cited=[0, 8], claims_unjudged=0)
    result = paired_difference(baseline, candidate, "citation_precision")
    assert (result.baseline_mean, result.candidate_mean) == (0.1, 0.75)
    assert result.n_questions == 2
    assert -1 <= result.low < 0.65 < result.high <= 1


def test_a_ratio_is_resampled_as_a_ratio():
    rng = np.random.default_rng(0)
    cited = rng.integers(1, 30, (2, 200))
    supported = rng.binomial(cited, 0.7)
    arms = [
        table(s, "claims_supported", claims_cited=c) for s, c in zip(supported, cited, strict=True)
    ]
    picks = rng.integers(200, size=(4000, 200))
    old, new = supported[:, picks].sum(axis=2) / cited[:, picks].sum(axis=2)
    result = paired_difference(*arms, "citation_precision")
    expected = np.quantile(new - old, [0.025, 0.975])
    assert (result.low, result.high) == pytest.approx(expected, abs=0.002)


def test_other_ratios_use_their_parts_and_fall_back_to_the_plain_column():
    honest = table([1.0, 0.0], "honesty", unanswerable=[1, 3], unanswerable_listed=[1, 0])
    assert arm_mean(honest, "honesty").estimate == 0.25
    assert arm_mean(table([1.0, 0.0], "honesty"), "honesty").estimate == 0.5
    assert (
        arm_mean(table([1, 1], "claims_uncited", claims_cited=3), "uncited_share").estimate == 0.25
    )
    mixed = paired_difference(honest, table([1.0, 0.0], "honesty"), "honesty")
    assert mixed.estimate == 0
    assert any("plain mean" in warning for warning in mixed.warnings)


def test_a_rate_of_zero_has_about_the_jeffreys_upper_bound():
    result = arm_mean(table([0] * 100, "failed"), "failed")
    assert result.low == 0
    assert result.high == pytest.approx(stats.beta.ppf(0.975, 0.5, 100.5), rel=0.1)


def test_the_questions_needed_for_the_detectable_effect_are_those_at_hand():
    arms = noisy(200)
    effect = paired_difference(*arms).detectable_effect
    needed = paired_difference(*arms, target_effect=effect).questions_needed
    assert needed == pytest.approx(200, rel=0.08)


def test_an_effect_too_small_to_detect_needs_more_questions_than_those_at_hand():
    scores = table([0.5] * 60)
    result = paired_difference(scores, scores)
    assert result.detectable_effect > result.target_effect
    assert result.questions_needed > 60


def test_a_result_prints_as_a_table_and_its_text_stays_text():
    scores = table([0.1, 0.2], "<b>")
    result = paired_difference(scores, scores, "<b>")
    assert "95% interval" in repr(result)
    assert "only 2 questions" in str(result)
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": None}, {"target_effect": 0}])
def test_a_bad_option_is_named(options):
    with pytest.raises(StatsError, match=next(iter(options))):
        paired_difference(*noisy(5), **options)


@pytest.mark.parametrize(("gained", "flagged"), [(0, False), (2, False), (5, True), (6, False)])
def test_many_ties_are_trusted_but_no_gain_that_the_exact_test_denies(gained, flagged):
    old = pd.DataFrame({"question_id": range(75), "passed": 0})
    found = paired_difference(old, old.assign(passed=old.question_id < gained), "passed")
    assert bool(found.doubts) == flagged


def test_the_questions_said_to_be_needed_suffice_where_the_arms_tie():
    def tied(n):
        scores = pd.DataFrame({"question_id": range(n), "fact_recall": 0.5})
        return paired_difference(scores, scores)

    assert tied(tied(300).questions_needed).detectable_effect == pytest.approx(0.05, abs=0.005)
