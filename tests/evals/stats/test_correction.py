"""Simulations here are small; `python -m benchmarks.correction` gives the precise figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.correction import CASES, RECALL_CASES, corrected, experiment, raw, simulate
from evals.stats import (
    StatsError,
    UndefinedMetricError,
    corrected_difference,
    corrected_precision,
    corrected_recall,
)
from evals.stats.agreement import agreement


def claims(*sorts):
    """From (claims, the judge's verdict, the labels that the first of them got); one a question."""
    rows = [
        (verdict, labels[at] if at < len(labels) else None)
        for n, verdict, labels in sorts
        for at in range(n)
    ]
    table = pd.DataFrame(rows, columns=["supported", "label"], dtype=float)
    return table.assign(question_id=range(len(rows)))


@pytest.mark.parametrize(("name", "runs"), [("usual", 150), ("rare errors, repeated claims", 50)])
def test_the_corrected_interval_covers_the_truth_where_the_raw_one_does_not(
    name, runs, monkeypatch
):
    monkeypatch.setattr("evals.stats.correction.RESAMPLES", 2000)
    seen = simulate(CASES[name], corrected, runs)
    assert min(seen.covers) >= 0.93
    assert seen.width[2] < 0.35
    assert max(simulate(CASES[name], raw, 10).covers) < 0.5


@pytest.mark.parametrize("name", ["repeated and shared claims", "unjudged claims"])
def test_the_stated_truth_is_the_share_of_simulated_claims_that_are_supported(name):
    rng = np.random.default_rng(0)
    shares = [[arm.truth.mean() for arm in experiment(CASES[name], rng)] for _ in range(20)]
    assert np.mean(shares, axis=0) == pytest.approx(CASES[name].truths()[:2], abs=0.015)


def test_corrected_recall_covers_the_truth_where_the_judge_is_biased_by_arm_and_kind(monkeypatch):
    monkeypatch.setattr("evals.stats.correction.RESAMPLES", 2000)
    case = replace(RECALL_CASES["errors differ by kind of question"], questions=80)
    seen = simulate(case, corrected, 100)
    assert min(seen.covers) >= 0.92
    assert seen.bias == pytest.approx([0, 0, 0], abs=0.025)
    assert seen.width[2] < 0.4
    assert max(simulate(case, raw, 10).covers) < 0.5


@pytest.mark.parametrize("name", RECALL_CASES)
def test_the_stated_truth_is_the_mean_of_simulated_recalls(name):
    case, rng = replace(RECALL_CASES[name], questions=1500), np.random.default_rng(0)
    tasks = (arm.groupby(["question_id", "repeat"]).truth.mean() for arm in experiment(case, rng))
    assert [own.mean() for own in tasks] == pytest.approx(case.truths()[:2], abs=0.035)


def test_recall_weighs_questions_alike_whatever_their_facts_and_repeats():
    rows = [("wide", 1, 1, False)] * 9 + [("narrow", 1, 1, False), ("narrow", 1, 0, False)]
    rows += [("narrow", 2, None, True)]
    facts = pd.DataFrame(rows, columns=["question_id", "repeat", "label", "no_evidence"])
    assert corrected_recall(facts.assign(supported=1)).estimate == pytest.approx((1 + 0.25) / 2)


def test_a_label_that_was_unlikely_to_be_drawn_stands_for_more_facts():
    facts = claims((40, 1, [1, 0])).assign(chance=[0.03, 0.09] + [None] * 38)
    assert corrected_recall(facts).estimate == pytest.approx(0.75)
    with pytest.raises(StatsError, match=r"row 1.*chance"):
        corrected_recall(facts.assign(chance=0))
    with pytest.raises(StatsError, match="labels correct"):
        corrected_difference(facts, facts, metric="honesty")


def test_each_verdict_is_weighed_by_how_often_its_labels_say_yes():
    table = claims((600, 1, [1] * 9 + [0]), (300, 0, [1, 0, 0, 0]), (100, None, [1, 0.5]))
    assert corrected_precision(table).estimate == pytest.approx(0.6 * 0.9 + 0.3 / 4 + 0.1 * 0.75)


def test_fifty_labels_that_all_agree_with_the_judge_leave_room_for_its_errors():
    table = claims((1000, 1, [1] * 50))
    one, both = corrected_precision(table), corrected_difference(table, table)
    assert (one.estimate, one.high, both.estimate, one.doubts) == (1, 1, 0, ())
    assert 0.92 < one.low < 0.96
    assert both.low < -0.04 < 0.04 < both.high


def test_no_rate_of_rare_errors_is_covered_less_than_93_times_in_100():
    errors = np.arange(16)
    found = [corrected_precision(claims((100, 1, [0] * k + [1] * (50 - k)))) for k in errors]
    for rate in np.arange(0.002, 0.12, 0.002):
        covers = [result.low <= 1 - rate <= result.high for result in found]
        assert binom.pmf(errors, 50, rate) @ covers >= 0.93


def test_copies_of_a_claim_add_no_certainty():
    table = claims((300, 1, [1] * 30), (100, 0, [0] * 9 + [1])).assign(claim="same")
    once, thrice = corrected_precision(table), corrected_precision(pd.concat([table] * 3))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high), abs=0.015)


def test_labels_of_one_group_count_for_less_than_labels_of_many():
    table = claims((400, 1, [1] * 60 + [0] * 20))
    apart = corrected_precision(table)
    grouped = corrected_precision(table.assign(group=table.question_id // 10))
    assert grouped.high - grouped.low > 2 * (apart.high - apart.low)


def test_unjudged_claims_without_a_label_could_be_anything():
    found = corrected_precision(claims((500, 1, [1] * 200), (500, None, [])))
    assert found.low < 0.5
    assert found.high == 1


def test_a_claim_with_no_evidence_is_unsupported_whatever_the_labels_of_others():
    table = claims((100, 0, [1] * 50), (100, 0, []))
    found = corrected_precision(table.assign(no_evidence=table.question_id >= 100))
    assert found.estimate == 0.5
    assert found.high < 0.6


def test_few_labels_and_few_questions_are_flagged():
    table = claims((100, 1, [1] * 50))
    found = corrected_difference(table, claims((100, 1, [1] * 5)))
    assert found.doubts == ("candidate has only 5 labels (it needs 20)",)
    alone = corrected_difference(*[table.assign(question_id="a")] * 2)
    assert (alone.low, alone.high) == (-1, 1)
    assert "only 1 question" in alone.warnings[0]


def test_an_arm_without_labels_is_not_corrected_by_the_other_arms():
    with pytest.raises(UndefinedMetricError, match="candidate: no claim has a label"):
        corrected_difference(claims((30, 1, [1] * 30)), claims((30, 1, [])))


@pytest.mark.parametrize(("verdict", "label"), [(0.7, 1), (1, 2)])
def test_a_score_for_a_verdict_or_a_label_is_refused(verdict, label):
    with pytest.raises(StatsError, match="row 1"):
        corrected_precision(claims((1, verdict, [label])))


def test_kappa_is_agreement_beyond_chance():
    rows = [(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15
    pairs = pd.DataFrame(rows, columns=["first", "second"]).assign(question_id=range(50))
    found = agreement(pairs)
    assert (found["estimate"], found["kappa"]) == pytest.approx((0.7, 0.4))
    assert (found["only_first"], found["only_second"]) == (5, 10)
    assert (found["low"], found["high"]) == pytest.approx((0.56, 0.82), abs=0.02)
    assert agreement(pairs[:20])["kappa"] is None
