import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.online import peek_daily
from evals.online import analyze, simulate
from research_system import InputError


def kinds(result):
    return {(alarm.kind, alarm.metric) for alarm in result.alarms}


def same_as(effect, test):
    interval = test.confidence_interval()
    expected = (interval.low, interval.high, test.pvalue)
    return (effect.low, effect.high, effect.p_value) == pytest.approx(expected)


def test_a_column_is_tested_by_welch_on_each_users_mean_or_total():
    rows = simulate(users=300, treatment_share=0.3)
    result = analyze(rows, unit="user_id", metrics=["rating", "usd_per_user"])
    users = rows.groupby(["variant", "user_id"])
    for name, values in {"rating": users.rating.mean(), "usd_per_user": users.usd.sum()}.items():
        test = stats.ttest_ind(
            values["treatment"], values["control"], equal_var=False, nan_policy="omit"
        )
        assert same_as(result.metrics[name], test)


@pytest.mark.parametrize("traffic", [{"treatment_share": 0.1}, {"returning": True}])
def test_daily_peeking_at_equal_arms_with_heavy_users_rarely_alarms(traffic):
    seen = pd.DataFrame(peek_daily(seed, users=1_000, days=14, **traffic) for seed in range(60))
    assert seen["alarm"].mean() <= 0.05
    assert seen["one-look p < 0.05 on any day"].mean() > 0.3


def test_intervals_of_ratios_and_quantiles_allow_for_a_users_tasks_being_alike():
    rng = np.random.default_rng(0)
    truths = {"x_per_task": 1, "x/n": 0.5, "x_p50": 1, "x_p95": 1}
    covered = []
    for _ in range(300):
        user = np.repeat(np.arange(600), rng.geometric(0.2, 600))
        x = rng.normal(size=600)[user] + rng.normal(0, 0.3, len(user)) + user % 2
        rows = pd.DataFrame({"user": user, "variant": user % 2, "x": x, "n": 2})
        found = analyze(rows, unit="user", control="0", metrics=list(truths)).metrics
        covered.append([found[m].low < truth < found[m].high for m, truth in truths.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 4, abs=0.03)


def test_a_costlier_treatment_alarms_and_the_reverse_breaks_no_cost_guardrail():
    rows = simulate(more_multi=1.5)
    assert kinds(analyze(rows, unit="user_id")) >= {
        ("guardrail", "usd_per_task"),
        ("workers_shift", "workers_per_task"),
    }
    reverse = analyze(rows, unit="user_id", control="treatment")
    assert reverse.guardrails["usd_per_task"].status == "holds"
    assert ("workers_shift", "workers_per_task") in kinds(reverse)
    wide = analyze(rows, unit="user_id", guardrails={"usd_per_task": "+80%"})
    assert wide.guardrails["usd_per_task"].status == "holds"
    assert sum(guard.alpha for guard in wide.guardrails.values()) < 0.04


def test_a_treatment_that_fails_alarms_though_it_has_fewer_partial_reports():
    rows = simulate(users=1_000)
    rows.loc[rows.variant == "treatment", "status"] = "failed"
    assert kinds(analyze(rows, unit="user_id")) == {("guardrail", "failure_rate")}


def test_the_split_is_checked_by_users_against_the_plan():
    rows = simulate(treatment_share=0.45)
    result = analyze(rows, unit="user_id")
    users = rows.groupby("variant").user_id.nunique()
    assert result.srm_p_value == pytest.approx(stats.chisquare(users).pvalue)
    assert kinds(result) == {("sample_ratio", None)}
    assert not analyze(rows, unit="user_id", arms={"Control": 55, "treatment": 45}).alarms


def test_a_small_arm_that_has_not_yet_seen_a_rare_event_does_not_alarm():
    rows = [
        {"user": n, "variant": "control" if n < 9_900 else "b", "bought": n < 100}
        for n in range(10_000)
    ]
    result = analyze(
        rows,
        unit="user",
        metrics=["bought"],
        guardrails={"bought": "-0"},
        arms={"control": 99, "b": 1},
    )
    assert result.metrics["bought"].p_value < 1e-10
    assert not result.alarms


def test_constants_alarm_only_when_they_differ():
    rows = simulate(users=1_000).assign(usd=0.1)
    rows["workers"] = np.where(rows.variant == "control", 3, 5)
    result = analyze(rows, unit="user_id", metrics=["usd"], guardrails={"usd": "+0"})
    assert kinds(result) == {("workers_shift", "workers_per_task")}
    assert result.to_dict()["metrics"]["usd"]["p_value"] is None


def test_each_day_of_the_history_is_what_that_days_export_would_have_given():
    rows = simulate(users=600, days=6)
    then = analyze(rows.sample(frac=1, random_state=0), unit="user_id", day="day").history[2]
    alone = analyze(rows[rows.day <= then.day], unit="user_id")
    assert then.users == alone.users
    assert then.table().equals(alone.table())


def test_aggregates_give_the_same_result_as_their_rows():
    rows = simulate(users=500)
    aggregates = []
    for arm, own in rows.groupby("variant"):
        rating = own.groupby("user_id").rating.mean().dropna()
        usd, tasks = own.groupby("user_id").usd.sum(), own.groupby("user_id").size()
        for metric, values in {"rating": rating, "usd_per_task": usd}.items():
            moments = {"users": len(values), "mean": values.mean(), "variance": values.var()}
            aggregates.append({"variant": arm, "metric": metric, **moments})
        aggregates[-1] |= {
            "denominator_mean": tasks.mean(),
            "denominator_variance": tasks.var(),
            "covariance": usd.cov(tasks),
        }
    short, full = analyze(aggregates), analyze(rows, unit="user_id")
    assert short.users == full.users
    a, b = short.metrics["rating"], full.metrics["rating"]
    assert (a.estimate, a.low, a.p_value) == pytest.approx((b.estimate, b.low, b.p_value))
    # Only rows show how much of a ratio rests on a few heavy users.
    a, b = short.metrics["usd_per_task"], full.metrics["usd_per_task"]
    assert a.estimate == pytest.approx(b.estimate) and 1 < b.low / a.low < 1.1


def test_a_small_arm_raises_no_more_false_alarms_on_a_ratio():
    def p_value(seed):
        rows = simulate(users=1_000, days=3, treatment_share=0.1, seed=seed)
        shares = {"control": 0.9, "treatment": 0.1}
        result = analyze(rows, unit="user_id", arms=shares, metrics=["usd_per_task"], guardrails={})
        return result.metrics["usd_per_task"].p_value

    assert sum(p_value(seed) < 0.05 for seed in range(200)) <= 13


def test_an_error_is_a_failure_and_an_unknown_status_is_refused():
    rows = simulate(users=600).assign(status="done")
    hit = rows.index[rows.variant == "treatment"][::2]
    rows.loc[hit, "status"] = "Error"
    rate = analyze(rows, unit="user_id").metrics["failure_rate"]
    assert rate.estimate == pytest.approx(0.5, abs=0.01)
    rows.loc[hit, "status"] = "E42"
    with pytest.raises(InputError, match="a failure or a success"):
        analyze(rows, unit="user_id")


def test_the_final_day_of_every_asos_experiment_matches_scipy(public_data, tmp_path):
    data = pd.read_csv(public_data / "asos_ab" / "asos_digital_experiments_dataset.csv")
    pair = ["experiment_id", "variant_id"]
    final = data.sort_values("time_since_start").groupby([*pair, "metric_id"]).tail(1)
    matched = no_variance = 0
    for _, rows in final.groupby(pair):
        names = {"count": "users", "mean": "mean", "variance": "variance"}
        pd.concat(
            rows.rename(columns={f"{a}_{arm}": b for a, b in names.items()}).assign(
                variant=arm, metric=rows.metric_id
            )
            for arm in "ct"
        ).to_csv(tmp_path / "final.csv", index=False)
        result = analyze(tmp_path / "final.csv", control="c")
        for row in rows.itertuples():
            effect = result.to_dict()["metrics"][str(row.metric_id)]
            assert effect["estimate"] == pytest.approx(row.mean_t - row.mean_c)
            if np.isnan(row.variance_c + row.variance_t):
                assert effect["low"] is effect["high"] is effect["p_value"] is None
                assert any(n.startswith(f"{row.metric_id} has no variance") for n in result.notes)
                no_variance += 1
                continue
            treatment = row.mean_t, row.variance_t**0.5, row.count_t
            control = row.mean_c, row.variance_c**0.5, row.count_c
            test = stats.ttest_ind_from_stats(*treatment, *control, equal_var=False)
            assert effect["p_value"] == pytest.approx(test.pvalue, rel=1e-9, abs=1e-300)
            matched += 1
    assert (matched, no_variance) == (381, 15)
