import pytest

from evals.reporting.plain import plain_text
from evals.reporting.sections import sections
from evals.reporting.summary import summarize
from tests.support.synthetic import card


def judge_section(summary):
    (section,) = (found for found in sections(summary) if found.anchor == "judge")
    return " ".join(plain_text(section.blocks).split())


def test_the_card_is_shown_with_whose_labels_it_rests_on(make_run):
    text = judge_section(summarize(make_run("single", 2), make_run("multi", 2)))
    assert "Citation precision support-set 400 0.78 (0.71 to 0.84)" in text
    assert text.count("coverage-set: labelled by coverage-makers.") == 1
    assert "Error of the mean" not in text
    assert "No labels correct citation precision" in text


def test_the_error_in_a_systems_mean_is_shown(make_run):
    error = {"estimate": -0.1, "low": -0.15, "high": -0.05}
    mean = {"n": 400, "labels": 0.7, "judge": 0.6, "error": error}
    systems = {"by_system": dict.fromkeys("abc", mean), "left_out": 0, "pairs": 3}
    systems |= {"mean_absolute": 0.11, "largest_absolute": 0.2, "pairs_in_order": 2}
    status = card()
    status["tasks"]["support"] |= {"mean": mean}
    status["tasks"]["coverage"] |= {"mean": mean, "systems": systems}
    manifest = {"judge": {"name": "mine", "version": "1", "card": status}}
    text = judge_section(
        summarize(*(make_run(a, 2, manifest=manifest) for a in ("single", "multi")))
    )
    assert "coverage-set -0.10 (-0.15 to -0.05) 3 0.11 0.20 2 of 3" in text
    assert "support-set -0.10 (-0.15 to -0.05)" in text


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (None, "has no card"),
        (card(state="stale", flags=["It is stale."], valid=False, tasks={}), "It is stale."),
        (card(flags=["It agrees poorly."], valid=False), "It agrees poorly."),
    ],
)
def test_a_judge_without_a_valid_card_is_an_alert(make_run, status, words):
    manifest = {"judge": {"name": "mine", "version": "1", "card": status}}
    summary = summarize(*(make_run(arm, 2, manifest=manifest) for arm in ("single", "multi")))
    (alert,) = (notice["text"] for notice in summary["notices"] if notice["level"] == "alert")
    assert words in alert
    assert words in judge_section(summary)


def test_the_judges_cost_and_failures_stand_apart_from_the_arms(make_run):
    multi = make_run("multi", 2, usd=0.1, judge_usd=0.5, claims_unjudged=1, claims_supported=5)
    summary = summarize(make_run("single", 2, judge_usd=0.25), multi)
    assert summary["arms"]["multi"]["usd"] == pytest.approx(0.4)
    assert "apart from the arm's 1.00 2.00" in judge_section(summary)
    assert "Cited claims unjudged 0 of 40 4 of 40" in judge_section(summary)
