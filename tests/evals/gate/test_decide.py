import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.gate import LOSS, ONE, Case, simulate, smooth
from evals.gate import Metric, decide
from evals.stats import StatsError
from research_system import InputError

MARGINS = {"fact_recall": 0.05}


def table(n, repeats=1, **columns):
    number = np.repeat(np.arange(n), repeats)
    values = {k: np.repeat(v, repeats) if np.ndim(v) else v for k, v in columns.items()}
    ids = {"question_id": [f"q{i:03}" for i in number], "repeat": np.tile(range(repeats), n)}
    return pd.DataFrame(ids | (values or {"fact_recall": 1.0}))


def collapsed(n, lost):
    return table(n, fact_recall=(np.arange(n) >= lost).astype(float))


def whole(seed=1, **losses):
    kinds = np.resize(["broad", "narrow"], 150)
    return [
        table(150, 3, kind=kinds, cap_usd=9.0, quotes_absent=0).assign(
            **{name: values[:, :3].ravel() for name, values in columns.items()}
        )
        for columns in smooth(np.random.default_rng(seed), 150, **losses)
    ]


def blocked(decision):
    return {check.name for check in decision.checks if check.outcome == "block"}


def test_error_rates_are_near_the_documented_ones():
    same, worse = (simulate(Case(ONE, draw), 200) for draw in (smooth, LOSS))
    assert same["block"] <= 0.05 and same["pass"] >= 0.92 and same["calls"] <= 0.7
    assert worse["pass"] <= 0.06 and worse["block"] >= 0.88


@pytest.mark.parametrize("n", [20, 38, 40, 58, 60, 78, 90, 108, 120, 139, 150, 160])
def test_a_sparse_loss_of_the_margin_passes_at_most_55_times_in_1000(n):
    passes = [k for k in range(6) if decide(table(n), collapsed(n, k), MARGINS).verdict == "pass"]
    assert binom.pmf(passes, n, 0.05).sum() <= 0.055


@pytest.mark.parametrize("seed", [0, 1])
def test_identical_tables_pass_from_as_many_questions_as_the_gate_asks_for(seed):
    few = decide(table(10, 3), table(10, 3), MARGINS, seed)
    assert (few.verdict, few.more_questions, few.more_runs) == ("inconclusive", 53, 159)
    assert "53 more questions" in str(few)
    verdicts = [decide(table(n), table(n), MARGINS, seed).verdict for n in (60, 63)]
    assert verdicts == ["inconclusive", "pass"]


def test_the_questions_asked_for_settle_a_loss_that_holds():
    first = decide(table(30), collapsed(30, 2), MARGINS)
    times = -(-(30 + first.more_questions) // 30)
    assert first.verdict == "inconclusive"
    assert decide(table(30 * times), collapsed(30 * times, 2 * times), MARGINS).verdict == "block"


def test_repeats_and_questions_of_one_group_are_no_further_evidence():
    assert decide(table(20, 9), table(20, 9), MARGINS).verdict == "inconclusive"
    grouped = table(100).assign(group=np.arange(100) // 5)
    assert decide(grouped, grouped, MARGINS).verdict == "inconclusive"


def test_a_real_loss_inside_the_margin_passes_with_a_note():
    decision = decide(table(150), table(150, fact_recall=0.99), MARGINS)
    assert decision.verdict == "pass" and "The loss is real" in decision.reasons[0]
    assert decision.checks[0].estimate == pytest.approx(-0.01)


def test_row_order_changes_nothing():
    old, new = whole()
    shuffled = decide(old.sample(frac=1, random_state=0), new[::-1], MARGINS).checks[0]
    check = decide(old, new, MARGINS).checks[0]
    assert (shuffled.bound, shuffled.p_value) == pytest.approx((check.bound, check.p_value))


def test_a_gain_on_narrow_questions_does_not_hide_a_loss_on_broad_ones():
    old, new = whole(broad=0.15, narrow=-0.15)
    assert (
        blocked(decide(old, new, MARGINS)) == blocked(decide(old, new)) == {"fact_recall (broad)"}
    )


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"usd": lambda t: t.usd * 1.3}, "usd"),
        ({"seconds": lambda t: t.seconds * 2}, "p95_seconds"),
        ({"failed": lambda t: (t.index % 8 == 0) * 1}, "failed"),
        ({"route_correct": 0}, "route_correct"),
        ({"unanswerable_listed": 0}, "honesty"),
        ({"claims_supported": lambda t: t.claims_supported // 2}, "citation_precision"),
        ({"claims_uncited": lambda t: t.claims_cited}, "uncited_share"),
        ({"quotes_absent": lambda t: t.quotes // 10}, "quotes_in_source"),
        ({"cap_usd": lambda t: t.usd.max() * 0.999}, "within_cap"),
    ],
)
def test_each_guard_and_floor_blocks_a_loss_and_not_the_same_gain(change, name):
    old = whole()[0]
    decision = decide(old, old.assign(**change))
    assert blocked(decision) == {name}
    assert decide(old.assign(**change), old).verdict == "pass"
    json.dumps(decision.to_dict(), allow_nan=False)


def test_a_guard_lets_through_a_sure_loss_inside_its_margin():
    old = whole()[0]
    assert decide(old, old.assign(usd=old.usd * 1.08)).verdict == "pass"


def test_a_free_model_that_starts_to_cost_is_blocked():
    old = whole()[0]
    assert blocked(decide(old.assign(usd=0.0), old)) == {"usd"}


def test_a_ratio_is_of_sums():
    old = table(60, claims_cited=[100, 1] * 30, claims_supported=[100, 1] * 30)
    new = old.assign(claims_supported=[100, 0] * 30)
    [check] = decide(old, new, {"citation_precision": 0.05}).checks
    assert check.estimate == pytest.approx(-1 / 101)


def test_an_undefined_metric_blocks_unless_the_judge_is_to_blame():
    old = table(60, fact_recall=1.0, facts=4, facts_unjudged=0)
    assert decide(old, old.assign(fact_recall=np.nan), MARGINS).verdict == "block"
    unjudged = old.assign(fact_recall=np.nan, facts_unjudged=4)
    assert decide(old, unjudged, MARGINS).verdict == "inconclusive"
    assert decide(old.assign(fact_recall=np.nan), old, MARGINS).verdict == "inconclusive"


def test_a_candidate_cannot_pass_by_leaving_things_out():
    old = table(100, 3)
    for new in (old[3:], old.assign(fact_recall=np.where(old.repeat == 0, np.nan, 1.0))):
        decision = decide(old, new, MARGINS)
        assert decision.verdict == "inconclusive" and decision.lacking


def test_a_metric_of_your_own_needs_its_direction():
    old, new = table(60, errors=0.1), table(60, errors=0.4)
    with pytest.raises(InputError, match="whether more errors is better"):
        decide(old, new, {"errors": 0.05})
    for better, verdict in (("lower", "block"), ("higher", "pass")):
        metrics = {"errors": Metric(better=better, range=(0, 1))}
        assert decide(old, new, {"errors": 0.05}, metrics=metrics).verdict == verdict


@pytest.mark.parametrize("margin", [-0.05, 0, 5, "5%", float("nan"), True, None])
def test_a_margin_that_cannot_be_meant_is_refused(margin):
    with pytest.raises(InputError, match="margin"):
        decide(table(5), table(5), {"fact_recall": margin})


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (table(5, fact_recall=80.0), "candidate, row 1.*outside 0 to 1"),
        (pd.concat([table(5), table(1)]), "duplicate"),
        (table(5, recall=1.0), 'no column "fact_recall"'),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(new, cause):
    with pytest.raises(StatsError, match=cause):
        decide(table(5), new, MARGINS)
