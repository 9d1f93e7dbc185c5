import numpy as np
import pytest

from evals.reporting.summary import summarize


def alerts(summary):
    return " ".join(n["text"] for n in summary["notices"] if n["level"] == "alert")


@pytest.fixture(scope="module")
def summary(make_run):
    return summarize(make_run("single"), make_run("multi", broad=0.15))


def test_broad_and_narrow_questions_get_their_own_answers(summary):
    verdicts = {name: found["verdict"] for name, found in summary["verdicts"].items()}
    assert verdicts == {"overall": "better", "broad": "better", "narrow": "no_difference"}
    assert summary["answer"][1].startswith("On broad questions, multi earns its price")
    assert summary["verdicts"]["broad"]["cost_ratio"] == pytest.approx(2)
    assert not alerts(summary)


def test_routing_counts_what_triage_chose_once(summary):
    assert summary["routing"]["matrix"] == {
        "broad": {"single": 12, "multi": 48, "none": 0},
        "narrow": {"single": 60, "multi": 0, "none": 0},
    }
    assert summary["routing"]["accuracy"]["estimate"] == pytest.approx(0.9)


def test_the_limits_of_the_evidence_are_stated(summary):
    warnings = " ".join(summary["warnings"])
    for words in ("Generated for a test", "no evidence about prompts", "accuracy of 0.78"):
        assert warnings.count(words) == 1
    assert "Much of the cap went unused" in warnings


@pytest.mark.parametrize(("triage", "noted"), [("builtin/extractive", True), ("a/b", False)])
def test_one_embedded_role_is_enough_for_the_note(make_run, triage, noted):
    manifest = {"models": {"triage": triage, "lead": "a/b"}}
    summary = summarize(*(make_run(arm, 2, manifest=manifest) for arm in ("single", "multi")))
    assert any("no evidence" in warning for warning in summary["warnings"]) == noted


def test_cost_spend_and_passes_match_a_sum_by_hand(make_run):
    columns = {"usd": [1.0, 2, 3, 4], "cap_usd": 5, "passed": [1, 1, 1, 0], "hit_cap": [0, 0, 0, 1]}
    arm = summarize(make_run("single", 2, **columns), make_run("multi", 2))["arms"]["single"]
    assert arm["usd_per_pass"] == pytest.approx(10 / 3)
    assert arm["percentiles"]["usd"] == pytest.approx({"p50": 2.5, "p95": 3.85})
    spend, passes = arm["spend"]["overall"], arm["passes"]["overall"]
    assert (spend["used"], spend["hit_cap"], spend["over_cap"]) == pytest.approx((0.5, 0.25, 0))
    assert passes["by_repeat"] == [1, 0.5]
    assert (passes["always"], passes["sometimes"], passes["never"]) == (1, 1, 0)


def test_a_verdict_that_rests_on_crashes_says_so(make_run):
    single = make_run("single")
    single.scores.loc[::4, ["status", "fact_recall", "passed"]] = ["crashed", 0, 0]
    summary = summarize(single, make_run("multi"))
    assert "does not hold without the failed" in summary["answer"][0]
    assert "single arm 30 of 120 runs failed or crashed" in alerts(summary)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model_errors": 2}, "model calls ended in an error (10%)"),
        ({"facts": 4, "facts_unjudged": 1}, "facts went unjudged"),
        ({"usd": 0.2}, "spent more than the cap"),
        ({"manifest": {"max_usd": 9}}, "number of agents: cap"),
        ({"manifest": {"config": {"worker": {"steps": 9}}}}, "number of agents: settings"),
    ],
)
def test_what_could_overturn_the_answer_is_an_alert(make_run, change, words):
    assert words in alerts(summarize(make_run("single", 2), make_run("multi", 2, **change)))


def test_a_large_gain_on_few_questions_is_no_confident_claim(make_run):
    summary = summarize(make_run("single", 12), make_run("multi", 12, fact_recall=1.0))
    assert summary["differences"]["overall"]["fact_recall"]["low"] > 0
    assert all("cannot tell" in sentence for sentence in summary["answer"][:3])


def test_an_unknown_cost_is_not_zero(make_run):
    summary = summarize(make_run("single", 2), make_run("multi", 2, usd=np.nan))
    assert summary["arms"]["multi"]["usd"] is None
    assert summary["verdicts"]["overall"]["cost_ratio"] is None


def test_arms_that_tie_on_many_questions_get_an_answer(make_run):
    runs = [make_run(arm, 150, fact_recall=0.5) for arm in ("single", "multi")]
    verdicts = summarize(*runs)["verdicts"].values()
    assert [found["verdict"] for found in verdicts] == ["no_difference"] * 3


def test_an_open_answer_says_how_many_questions_would_settle_it(make_run):
    multi = make_run("multi", 40, fact_recall=np.repeat([0.2, 0.85] * 20, 2))
    summary = summarize(make_run("single", 40), multi)
    needed = summary["differences"]["overall"]["fact_recall"]["questions_needed"]
    assert summary["answer"][0].endswith(f"would take about {needed} questions.")


def test_a_triage_that_made_no_choice_is_wrong(make_run):
    single = make_run("single", 2, 1, triage_route=["multi", None])
    assert summarize(single, make_run("multi", 2, 1))["routing"]["accuracy"]["estimate"] == 0.5


def test_unused_cap_is_told_by_kind(make_run):
    runs = [make_run(arm, 2, 1, usd=[0.9, 0.1], cap_usd=1) for arm in ("single", "multi")]
    (note,) = (text for text in summarize(*runs)["warnings"] if "unused" in text)
    assert "on narrow questions single spent 10% and multi spent 10%" in note
    assert "broad" not in note


def test_with_one_kind_of_question_the_answer_is_given_once(make_run):
    summary = summarize(*(make_run(arm, 2, kind="narrow") for arm in ("single", "multi")))
    assert [sentence[:9] for sentence in summary["answer"]] == [
        "On narrow",
        "The cap o",
        "No questi",
    ]


def test_scores_that_a_spreadsheet_saved_give_the_same_figures(make_run):
    single = make_run("single", 2, 1, passed=["TRUE", "FALSE"], usd=["0,25", "0,5"])
    arm = summarize(single, make_run("multi", 2, 1))["arms"]["single"]
    assert arm["usd_per_pass"] == 0.75


def test_a_cheaper_multi_is_not_said_to_miss_its_price(make_run):
    single = make_run("single")
    summary = summarize(single, make_run("multi", usd=single.scores["usd"] / 2))
    assert summary["verdicts"]["overall"]["verdict"] == "no_difference"
    assert summary["answer"][0].startswith("Overall, multi is cheaper, with no diff")
