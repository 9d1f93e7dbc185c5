"""Labels on facts, which correct fact recall."""

import json
import shlex

import pytest

from evals.labels.calibration.labels import read_labels
from evals.labels.tasks import COVERAGE
from evals.runs.facts import read_facts
from evals.runs.folder import load_run
from research_system.files import write_jsonl
from tests.evals.labels.folders import is_right, stored, write_answers, write_facts, write_run

FACTS = ("--task", "coverage")
LEXICAL = ("--judge", "lexical", "--limit", 3)


@pytest.fixture
def lenient(comparison):
    """The judge gives both arms 1. Truly, single has 1 and multi 0.75."""
    write_facts(comparison / "single")
    write_facts(comparison / "multi", missed=1)
    return comparison


def test_labels_show_a_difference_in_recall_that_the_judge_misses(lenient, draw, answer):
    figures = answer(lenient, draw(lenient, *FACTS, "--size", 150), "--by", "one")
    raw, corrected = (figures["recall"]["difference"][key] for key in ("raw", "corrected"))
    assert raw["estimate"] == 0
    assert corrected["low"] < -0.25 < corrected["high"] < 0
    (agreement,) = figures["agreement"]
    assert (agreement["claims"], agreement["only_second"]) == (150, 0)
    assert agreement["estimate"] == pytest.approx(1 - agreement["only_first"] / 150)

    summary = json.loads((lenient / "summary.json").read_text())
    assert (summary["fact_labels"], summary["labels"]) == (figures, None)
    assert summary["corrected_recall"]["baseline_mean"] == pytest.approx(1)
    (alert,) = (n["text"] for n in summary["notices"] if "150 facts labelled by one" in n["text"])
    assert alert.startswith("The labels contradict the judge")
    for name in ("report.md", "report.html"):
        text = (lenient / name).read_text(encoding="utf-8")
        assert "Fact recall (corrected by labels)" in text
        assert f"{corrected['estimate']:+.3f}" in text


def test_labels_that_bear_the_judge_out_raise_no_alert(comparison, draw, answer):
    write_facts(comparison / "single", judge=bool)
    write_facts(comparison / "multi", missed=1, judge=bool)
    answer(comparison, draw(comparison, *FACTS), "--by", "one")
    notices = json.loads((comparison / "summary.json").read_text())["notices"]
    assert [n["level"] for n in notices if "facts labelled by one" in n["text"]] == ["note"]


def test_a_question_with_few_facts_is_drawn_from_as_often_as_one_with_many(run, draw):
    rows = draw(write_facts(run), *FACTS)
    assert list(rows[0]) == ["id", "covered (yes/no)", "fact", "question", "report"]
    assert 38 <= sum(int(row["question"][1:-1]) % 2 for row in rows) <= 62


def test_the_sheet_of_facts_does_not_depend_on_the_verdicts(tmp_path, draw):
    one, other = (write_run(tmp_path / name, "single") for name in "ab")
    write_facts(other, judge=lambda stated: None)
    assert draw(write_facts(one), *FACTS) == draw(other, *FACTS)


@pytest.mark.parametrize("graded", [True, False])
def test_with_every_fact_labelled_a_crashed_task_still_scores_0(tmp_path, draw, answer, graded):
    run = write_facts(write_run(tmp_path / "run", "single", 4), missed=1, crashed={"q000"})
    if not graded:
        rows = [row.model_dump() for row in read_facts(run) if row.id != "q000"]
        write_jsonl(run / "facts.jsonl", rows)
        table = load_run(run).scores
        table.assign(facts=table.facts.where(table.question_id != "q000")).to_csv(
            run / "scores.csv", index=False
        )
    rows = draw(run, *FACTS)
    assert len(rows) == 2 * (2 + 10 + 2)
    found = answer(run, rows, "--by", "one")["recall"]["single"]
    assert found["raw"]["estimate"] == 0.75
    assert found["corrected"]["estimate"] == pytest.approx((0 + 0.5 + 1 + 0.5) / 4)


def test_a_file_of_facts_that_lost_rows_is_refused(run, label):
    write_jsonl(run / "facts.jsonl", [row.model_dump() for row in read_facts(write_facts(run))[1:]])
    code, _, error = label("sheet", run, *FACTS)
    assert code == 2
    assert "lacks rows of question q000, repeat 1" in error


def test_claims_and_facts_are_labelled_side_by_side(lenient, draw, answer, label, tmp_path):
    facts = draw(lenient, *FACTS)
    answer(lenient, facts, "--by", "one")
    assert json.loads(label("report", lenient, "--json")[1])["task"] == "coverage"
    answer(lenient, draw(lenient, "--size", 60, "--seed", 3), "--by", "one")
    assert (len(stored(lenient)["one"]), len(stored(lenient, COVERAGE)["one"])) == (60, 100)
    assert "--task coverage" in label("report", lenient)[2]
    summary = json.loads((lenient / "summary.json").read_text())
    assert summary["corrected"]["metric"] == "citation_precision"
    assert summary["corrected_recall"]["metric"] == "fact_recall"

    path = write_answers(tmp_path / "bad.csv", facts, lambda row: "maybe")
    assert "row 2: covered is 'maybe'" in label("import", lenient, path, "--by", "one")[2]


def test_stale_labels_on_facts_do_not_cost_the_claims_theirs(lenient, draw, answer):
    answer(lenient, draw(lenient, *FACTS), "--by", "one")
    write_facts(lenient / "multi", missed=2)
    answer(lenient, draw(lenient), "--by", "one")
    summary = json.loads((lenient / "summary.json").read_text())
    assert summary["corrected"] and summary["fact_labels"] is None
    assert "the facts were drawn from another run" in summary["labels_error"]


def test_exported_facts_are_rows_that_calibrate_reads(run, draw, answer, label, tmp_path):
    rows = draw(write_facts(run, missed=1), *FACTS)
    answer(run, rows, "--by", "one")
    (tmp_path / "out.jsonl").write_text(label("export", run, *FACTS)[1])
    found = read_labels(tmp_path / "out.jsonl", "coverage")
    assert [(r.claim, r.evidence, r.question, found.is_positive(r)) for r in found.rows] == [
        (row["fact"], row["report"], row["question"], is_right(row)) for row in rows
    ]
    assert found.rows[0].values == (found.rows[0].claim.split()[-1].rstrip("."),)


def test_analyze_corrects_with_a_comparisons_labels(lenient, draw, answer, cli):
    arms = lenient / "single", lenient / "multi"
    assert json.loads(cli("analyze", *arms, "--json")[1])["corrected"] is None
    expected = answer(lenient, draw(lenient, *FACTS), "--by", "one")["recall"]["difference"]
    found = json.loads(cli("analyze", *arms, "--json")[1])["corrected"]
    assert expected["corrected"].items() <= found.items()
    assert found["baseline_labels"] + found["candidate_labels"] >= 100
    assert "fact_recall, corrected by labels" in cli("analyze", *arms)[1]


def test_analyze_pairs_runs_that_were_labelled_apart(tmp_path, draw, answer, cli):
    old = write_facts(write_run(tmp_path / "old", "single", 6), crashed={"q004", "q005"})
    new = write_facts(write_run(tmp_path / "new", "single", 4), missed=1)
    answer(old, draw(old, *FACTS), "--by", "one")
    assert f"{new} has no labelled facts" in cli("analyze", old, new)[1]
    answer(new, draw(new, *FACTS), "--by-model", "m")
    found = json.loads(cli("analyze", old, new, "--json")[1])["corrected"]
    assert (found["n_questions"], found["by_people"]) == (4, False)
    assert (found["baseline_mean"], found["estimate"]) == pytest.approx((1, -0.25))


def test_the_pipelines_facts_are_kept_and_its_traces_can_stand_in(cli, draw, tmp_path):
    run = tmp_path / "run"
    assert cli("run", *LEXICAL, "--repeats", 1, "--out", run)[0] == 0
    facts, scores = read_facts(run), load_run(run).scores
    assert len(facts) == scores.facts.sum()
    assert sum(row.recalled for row in facts) == scores.facts_recalled.sum()
    assert any(row.reason for row in facts)

    rows = draw(run, *FACTS)
    assert "\n> " in load_run(run).reports[0].markdown
    assert not any("\n> " in row["report"] for row in rows)
    (run / "facts.jsonl").unlink()
    assert draw(run, *FACTS) == rows


def test_scored_reports_are_labelled_whole_and_can_be_graded_again(cli, label, draw, tmp_path):
    suite, run, report = tmp_path / "suite", tmp_path / "run", "> Tea costs 4 EUR.\n\nIt is hot."
    suite.mkdir()
    question = {"question": "What does tea cost?", "facts": ["Tea costs 4 EUR."]}
    write_jsonl(suite / "questions.jsonl", [{"id": id} | question for id in ("a", "missing")])
    write_jsonl(suite / "corpus.jsonl", [{"url": "https://t.example", "title": "T", "text": "Tea"}])
    write_jsonl(tmp_path / "r.jsonl", [{"id": "a", "markdown": report}])
    code, _, error = cli("score", tmp_path / "r.jsonl", "--suite", suite, *LEXICAL, "--out", run)
    assert code == 0, error
    rows = draw(run, *FACTS)
    assert [(row["fact"], row["report"]) for row in rows] == [("Tea costs 4 EUR.", report)]

    (run / "facts.jsonl").unlink()
    code, _, error = label("sheet", run, *FACTS)
    assert code == 2
    command = shlex.split(error.partition("NEW: research ")[2])
    assert cli(*command[:-1], tmp_path / "again", *LEXICAL)[0] == 0
    assert [row["report"] for row in draw(tmp_path / "again", *FACTS)] == [report]
