import json

import pytest

from evals.reporting.comparison import write_comparison
from evals.runs import load_runs
from tests.evals.labels.folders import is_right, write_run


def test_labels_show_a_difference_that_the_judge_misses(comparison, draw, answer):
    figures = answer(comparison, draw(comparison), "--by", "one")
    raw, corrected = (figures["precision"]["difference"][key] for key in ("raw", "corrected"))
    assert raw["estimate"] == 0
    assert corrected["low"] < -0.4 < corrected["high"] < 0
    assert figures["precision"]["single"]["corrected"]["estimate"] == pytest.approx(0.9)
    assert json.loads((comparison / "summary.json").read_text())["labels"] == figures
    for name in ("report.md", "report.html"):
        text = (comparison / name).read_text(encoding="utf-8")
        assert "100 claims labelled by one" in text
        assert "Citation precision (corrected by labels)" in text
        assert f"{corrected['estimate']:+.3f}" in text


def test_a_models_labels_are_never_called_peoples(comparison, draw, answer):
    answer(comparison, draw(comparison), "--by-model", "<b>m</b>")
    page = (comparison / "report.html").read_text(encoding="utf-8")
    assert "100 claims model-labelled by &lt;b&gt;m&lt;/b&gt;, not by people" in page
    assert "claims labelled by" not in page


def test_peoples_labels_are_averaged_and_compared_and_a_models_stand_aside(
    run, draw, answer, label
):
    rows = draw(run)
    flipped = [row for row in rows if is_right(row)][:10]
    answer(run, rows, "--by-model", "m", how=lambda row: False)
    assert answer(run, rows, "--by", "one")["precision"]["single"]["corrected"]["estimate"] == 0.9
    figures = answer(run, rows, "--by", "two", how=lambda row: is_right(row) and row not in flipped)
    expected = 0.9 * (1 - 5 / sum(map(is_right, rows)))
    assert figures["precision"]["single"]["corrected"]["estimate"] == pytest.approx(expected)
    pairs = {(pair["first"], pair["second"]): pair for pair in figures["agreement"]}
    assert (pairs[None, "one"]["kappa"], pairs["one", "two"]["estimate"]) == (1, 0.9)

    _, out, error = label("export", run)
    exported = [json.loads(line) for line in out.splitlines()]
    assert {row["claim"]: row["label"] for row in exported} == {
        row["claim"]: is_right(row) for row in rows if row not in flipped
    }
    assert exported[0]["evidence"].startswith("Page ")
    assert "Ties left out: 10" in error


def test_stopping_early_is_sound_but_choosing_claims_is_flagged(run, draw, answer):
    rows = draw(run)
    figures = answer(run, rows[:30], "--by", "one")
    assert (figures["labelled"], figures["drawn"], figures["skipped"]) == (30, 100, 0)
    assert not figures["precision"]["single"]["corrected"]["doubts"]
    figures = answer(run, rows[70:], "--by", "one")
    (doubt,) = figures["precision"]["single"]["corrected"]["doubts"]
    assert doubt.startswith("labelling skipped 40 of the first 100 claims")


def test_one_label_corrects_no_difference_and_breaks_no_report(comparison, draw, answer):
    figures = answer(comparison, draw(comparison)[:1], "--by", "one")
    assert figures["precision"]["difference"]["corrected"] is None
    assert "1 claim labelled by one" in (comparison / "report.md").read_text(encoding="utf-8")


def test_labels_outlast_a_new_judge(run, draw, answer, label):
    answer(run, draw(run), "--by", "one")
    write_run(run, "single", supported=None)
    figures = json.loads(label("report", run, "--json")[1])
    assert figures["labelled"] == 100
    assert figures["agreement"] == []


def test_labels_of_another_run_are_refused_and_the_report_says_so(
    comparison, run, draw, answer, label
):
    answer(run, draw(run), "--by", "one")
    (run / "labels").rename(comparison / "labels")
    assert "drawn from another run" in label("report", comparison)[2]
    (comparison / "labels" / "draw.json").unlink()
    summary = write_comparison(comparison, *load_runs(comparison).values())
    assert summary["labels"] is None
    assert "row 1: the label is for another run" in summary["warnings"][0]
