import json
from pathlib import Path

import pandas as pd
import pytest

from evals.runs import load_run
from evals.runs.columns import CHECKLIST_COLUMNS, CITATION_COLUMNS
from research_system.files import write_jsonl

CITED = "The fee of Birch is 1.4% [1].\n\n[1] https://birch.example/"


@pytest.fixture
def score(cli, suite):
    def call(rows, out="scored"):
        write_jsonl(Path("given.jsonl"), ({"markdown": CITED} | row for row in rows))
        return cli("score", "given.jsonl", "--suite", suite, "--out", out)

    return call


def test_a_runs_own_reports_score_as_it_did_and_serve_the_other_commands(cli, suite, run):
    run("multi", "--limit", 2)
    assert cli("score", "run/reports.jsonl", "--suite", suite, "--out", "again").code == 0
    columns = ["question_id", "status", *CHECKLIST_COLUMNS, *CITATION_COLUMNS]
    old, new = load_run("run"), load_run("again")
    pd.testing.assert_frame_equal(old.scores[columns], new.scores[columns])
    assert old.claims == new.claims and new.scores[["usd", "seconds"]].isna().all().all()

    assert cli("analyze", "run", "again", "--json").json["estimate"] == 0
    assert cli("label", "sheet", "again", "--json").json["claims"] > 0
    verdict = json.loads(cli("gate", "--baseline", "run", "--candidate", "again", "--json").out)
    outcomes = {check["metric"]: check["outcome"] for check in verdict["checks"]}
    assert outcomes["usd"] == outcomes["route_correct"] == "not_judged"
    assert verdict["verdict"] == "inconclusive" and len(verdict["changes"]) == 1
    assert cli("gate", "--baseline", "base", "--candidate", "again", "--accept").code == 0
    assert "nothing to run" in cli("gate", "--baseline", "base").err


def test_a_missing_report_scores_zero_and_cannot_pass_or_be_a_baseline(cli, score):
    done = score([{"id": "=1+1", "repeat": 0}, {"id": "=1+1", "repeat": 1}, {"id": "007"}])
    assert "no report for broad (repeat 1)" in done.err and "3 of 6 tasks" in done.out
    scores = load_run("scored").scores
    assert scores.status.tolist() == ["missing"] * 3 + ["done"] * 3
    assert scores.fact_recall.tolist() == [0, 0, 0, 0, 1, 1]
    itself = cli("gate", "--baseline", "scored", "--candidate", "scored")
    assert itself.code == 3 and "no report for 3" in itself.out
    assert cli("gate", "--baseline", "base", "--candidate", "scored", "--accept").code == 2


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"id": "7"}, "id '7' is not among"),
        ({"id": "broad"}, "is also in"),
        ({"id": "007", "repeat": 2026}, "repeat is 2026"),
        ({"id": "=1+1", "question": "Give the fee of Alder."}, "the suite's '007'"),
    ],
)
def test_a_row_that_fits_no_task_is_refused_with_its_place(score, row, words):
    refused = score([{"id": "broad"}, row])
    assert refused.code == 2 and "given.jsonl, row 2" in refused.err and words in refused.err
    assert not Path("scored").exists()
