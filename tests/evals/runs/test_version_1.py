"""Files that release 0.1.0 (commit 4737865) wrote, kept in v1/ as it wrote them.

They are of the first four questions of the starter suite. A model gave the labels, and the card was
measured on 24 pairs that a script made.
"""

import json
import shutil
from pathlib import Path

import pytest
from inspect_ai.log import EvalSample
from inspect_ai.util import Store

from evals.diagnosis import diagnose
from evals.judges.cards import read_card
from evals.reading import read_report
from evals.runner.solver import Research
from evals.runs import load_run, read_facts
from evals.runs.recording import read_tapes
from evals.runs.traces import read_traces
from evals.runs.version_1 import recorded_answers
from evals.suites import load_suite


@pytest.fixture(autouse=True)
def _stored(tmp_path):
    shutil.copytree(Path(__file__).with_name("v1"), tmp_path, dirs_exist_ok=True)


def test_a_run_opens_with_its_scores_reports_claims_and_traces(cli):
    run = load_run("run")
    assert list(run.scores.question_id) == ["q01", "q02", "q03", "q04"]
    assert list(run.scores.fact_recall) == [1.0] * 4
    assert "Dunmarrow has 85 pitches." in run.reports[0].markdown
    assert len(run.claims) == run.scores.claims_cited.sum() == 7
    assert [fact.recalled for fact in read_facts(Path("run"))] == [True] * 7
    assert diagnose("run", suite="s").counts.facts.sum() == 7
    assert cli("analyze", "baseline", "run").code == 0


def test_a_suite_is_still_the_one_that_was_run():
    suite, ran = load_suite("s"), load_run("run").manifest.suite
    assert suite.corpus.hash == ran.corpus_hash
    assert list(suite.questions[:4]) == [row.question for row in read_traces("run")]


def test_a_baseline_and_a_policy_gate_a_run(cli):
    got = cli(
        "gate", "--baseline", "baseline", "--candidate", "run", "--policy", "s/gate.toml", "--json"
    )
    recall = got.check("fact_recall")
    # The policy's margin of 0.1, scaled by the card that the baseline holds.
    assert (round(recall["margin"], 3), recall["estimate"]) == (0.062, 0)


def test_a_recording_has_every_call_and_the_claims_of_each_report():
    tapes = read_tapes([Path("baseline/recording.jsonl.xz")])
    for row in read_traces("run"):
        [tape] = tapes[row.id, 1]
        assert len(tape) == sum(span.kind == "model" for span in row.report.trace) > 0
    rebuilt = recorded_answers(Path("baseline"), load_run("baseline"))
    for row in load_run("run").reports:
        was, now = (read_report(own.markdown).asserted for own in (row, rebuilt[row.id, 1]))
        assert [(c.text, c.context) for c in now] == [(c.text, c.context) for c in was] != []


def test_a_card_keeps_its_figures():
    support = read_card(Path("card.json")).tasks["support"]
    assert (support.n, support.labelled_by, support.human) == (24, "a script", False)
    assert support.sensitivity.estimate == support.specificity.estimate == 1


def test_labels_still_belong_to_their_claims(cli):
    rows = map(json.loads, cli("label", "export", "run").out.splitlines())
    labelled = {row["claim"]: row["label"] for row in rows}
    assert labelled == {claim.claim: True for claim in load_run("run").claims}


def test_a_report_that_a_log_stored_as_an_object_is_read():
    report = next(read_traces("run")).report
    stored = {"Research:format_version": 1, "Research:report": report.model_dump(mode="json")}
    sample = EvalSample(id="q01", epoch=1, input="", target="", store=stored)
    assert sample.store_as(Research).report == Research(store=Store(stored)).report == report
