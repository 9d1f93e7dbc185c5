import json
import os
import re
from pathlib import Path

import pytest

from evals.runner import evaluation
from evals.runs import load_run
from evals.runs.columns import NUMBER_COLUMNS, TEXT_COLUMNS
from tests.support.openai_server import error
from tests.support.paths import ROOT


def test_one_command_gives_two_runs_and_a_report_with_the_true_scores(cli, suite, server, paid):
    result = cli("compare", "--suite", suite, "--repeats", 2, "--out", "out", "--json", *paid)

    assert result.json == json.loads(Path("out/summary.json").read_text())
    assert Path("out/report.html").exists() and Path("out/report.md").exists()
    assert "The most that this can spend is 12.00 USD" in result.err
    calls = 0
    for arm in ("single", "multi"):
        run = load_run(f"out/{arm}")
        scores = run.scores.set_index(["question_id", "repeat"])
        assert list(scores.index) == [(q, r) for q in ("broad", "007", "=1+1") for r in (1, 2)]
        assert list(scores.fact_recall) == [1, 1, 0.5, 0.5, 1, 1]
        assert list(scores.passed) == [1, 1, 0, 0, 1, 1]
        assert list(scores.triage_route) == ["multi"] * 2 + ["single"] * 2 + ["multi"] * 2
        assert set(scores.route) == {arm} and set(scores.route_correct) == {1}
        assert list(scores.honesty.fillna(-1)) == [1, 1, -1, -1, -1, -1]
        assert (scores.claims_supported == scores.claims_cited).all()
        assert len(run.claims) == scores.claims_cited.sum() > 0
        roles = scores[["usd_triage", "usd_lead", "usd_worker", "usd_verifier"]]
        assert list(roles.sum(axis=1)) == pytest.approx(list(scores.usd))
        assert (scores.workers > 0).all() == (arm == "multi")
        calls += scores.model_calls.sum()
    assert calls == len(server.requests)


def test_the_model_never_sees_a_checklist_a_kind_or_an_id(cli, suite, server, paid):
    assert cli("run", "--suite", suite, "--repeats", 1, *paid).code == 0
    sent = json.dumps([request.body["messages"] for request in server.requests])
    assert "Alder" in sent
    assert not [word for word in ("Zelkova", "9.9%", "broad", "=1+1", "007") if word in sent]


def test_an_id_that_looks_like_a_formula_is_text_in_the_csv(cli, suite):
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "out").code == 0
    assert "\n'=1+1,1," in Path("out/scores.csv").read_text()


def test_repeats_get_different_seeds(cli, suite, server, paid):
    assert cli("run", "--stage", "triage", "--suite", suite, "--limit", 1, *paid).code == 0
    assert len({request.body["seed"] for request in server.requests}) == len(server.requests) == 3


def test_a_comparison_lifts_step_limits_unless_the_user_sets_them(cli, suite):
    flags = ("--limit", 1, "--repeats", 1, "--set", "workers.max_steps=4", "--out", "out")
    assert cli("compare", "--suite", suite, *flags).code == 0
    config = load_run("out/multi").manifest.config
    assert (config["single"]["max_steps"], config["workers"]["max_steps"]) == (1000, 4)


def test_the_bundled_suite_needs_no_key_and_says_what_is_generated(cli):
    result = cli("compare", "--limit", 2, "--repeats", 1, "--max-usd", 0.05)
    assert result.code == 0
    [folder] = Path("runs").iterdir()
    for text in (result.out, (folder / "report.md").read_text()):
        assert "Generated" in text and "no evidence about prompts or LLMs" in text
    for arm in ("single", "multi"):
        scores = load_run(folder / arm).scores
        assert 0 < scores.usd.max() <= 0.05 and scores.hit_cap.any()
        assert scores.fact_recall.max() > 0 and scores.quotes_absent.sum() == 0


def test_a_crash_scores_zero_and_stays_in_the_table(cli, suite, monkeypatch):
    def broken(*_):
        raise KeyError("bug")

    monkeypatch.setattr("research_system.pipeline.write_up.verify", broken)
    summary = cli("run", "--suite", suite, "--repeats", 1, "--out", "out", "--json").json
    scores = load_run("out").scores
    assert list(scores.status) == ["crashed"] * 3 and summary["totals"]["failed"] == 3
    assert set(scores.fact_recall) == set(scores.passed) == {0}
    assert scores.citation_precision.isna().all() and (scores.usd > 0).all()


def test_an_outage_stops_the_run_and_is_not_kept_as_its_result(cli, suite, server, paid):
    working, server.handler = server.handler, lambda _: error(500)
    command = ("run", "--suite", suite, "--repeats", 5, "--out", "out", *paid)
    result = cli(*command)
    assert result.code == 2 and "in a row failed" in result.err and "Traceback" not in result.err

    server.handler = working
    assert cli(*command).code == 0
    assert load_run("out").scores.failed.sum() == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "triage.min_subquestion=2"], "did you mean triage.min_subquestions"),
        (["--set", "pass_recall=2"], "pass_recall must be"),
        (["--max-usd", "-1"], "--max-usd"),
        (["--max-usd", "50"], "ceiling"),
        (["--model", "openai/gpt-4o-mini"], "OPENAI_API_KEY"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--suite", "nowhere"], "nowhere"),
        (["--limit", "0"], "--limit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, suite, monkeypatch, flags, cause):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    result = cli("compare", "--suite", suite, *flags)
    assert (result.code, result.out) == (2, "") and cause in result.err
    assert not Path("runs").exists()


def test_a_broken_suite_is_refused_with_its_row_before_any_call(cli, suite, server, paid):
    with (suite / "questions.jsonl").open("a") as questions:
        questions.write('{"id": "q4", "question": "Why?", "kind": "wide"}\n')
    result = cli("compare", "--suite", suite, "--limit", 1, *paid)
    assert result.code == 2 and "questions.jsonl, row 4: kind" in result.err
    assert not server.requests


def test_musique_runs_and_every_quote_is_in_its_source(cli, public_data):
    summary = cli("run", "--suite", "musique", "--limit", 5, "--repeats", 1, "--json").json
    scores = load_run(summary["folder"]).scores
    assert scores.quotes.sum() > 0 == scores.quotes_absent.sum() and scores.fact_recall.max() > 0


def test_the_docs_explain_every_column():
    docs = (ROOT / "docs/reference/runs.md").read_text()
    names = {re.sub("_(triage|lead|worker|verifier)$", "_ROLE", name) for name in NUMBER_COLUMNS}
    assert [name for name in (*TEXT_COLUMNS, *names) if f"| `{name}` |" not in docs] == []


def test_arms_in_two_processes_score_as_they_do_in_one(cli, suite, monkeypatch):
    monkeypatch.setattr("evals.runner.execution._WORTH_A_PROCESS", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    assert cli("compare", "--suite", suite, "--out", "one", "--concurrency", 1).code == 0
    here, complete = [], evaluation._Evaluation.complete
    monkeypatch.setattr(
        evaluation._Evaluation, "complete", lambda own: here.append(own._run.label) or complete(own)
    )
    result = cli("compare", "--suite", suite, "--out", "two")
    assert result.code == 0 and "single: 9/9" in result.err and here == ["multi"]
    one, two = (load_run(f"{out}/single").scores.drop(columns="seconds") for out in ("one", "two"))
    assert one.equals(two)


def test_a_json_array_of_questions_is_read_whatever_its_ending(cli, suite):
    (suite / "questions.jsonl").write_text('[\n{"id": "q1", "question": "Why?"}\n]\n')
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "out").code == 0
    assert [report.question for report in load_run("out").reports] == ["Why?"]


def test_tasks_that_an_outage_caught_midway_are_run_again(cli, suite, server, paid):
    working = server.handler
    server.handler = lambda body: error(503) if len(server.requests) > 20 else working(body)
    command = ("run", "--suite", suite, "--arm", "multi", "--repeats", 6, "--out", "out", *paid)
    assert cli(*command).code == 2

    server.handler = working
    assert cli(*command).code == 0
    assert load_run("out").scores.model_errors.sum() == 0


def test_a_short_run_against_a_dead_worker_model_is_no_result(cli, suite, server, paid):
    working = server.handler
    server.handler = lambda body: error(500) if "tools" in body else working(body)
    result = cli("run", "--suite", suite, "--repeats", 1, "--out", "out", *paid)
    assert result.code == 2 and "scripted failure" in result.err
    assert not Path("out/scores.csv").exists()


def test_one_question_that_the_provider_always_fails_scores_zero(cli, suite, server, paid):
    working = server.handler
    server.handler = lambda body: (
        error(500) if "Guild" in str(body["messages"][1]) else working(body)
    )
    assert cli("run", "--suite", suite, "--repeats", 1, "--out", "out", *paid).code == 0
    scores = load_run("out").scores
    assert (list(scores.failed), list(scores.fact_recall)) == ([0, 0, 1], [1, 0.5, 0])


def test_a_key_in_a_dotenv_file_is_found(cli, suite, server, paid, monkeypatch):
    monkeypatch.setattr("os.environ", os.environ.copy())
    Path(".env").write_text("OWN_KEY=sesame\n")
    flags = ("--stage", "triage", "--repeats", 1, "--set", "model.api_key_env=OWN_KEY")
    assert cli("run", "--suite", suite, *flags, *paid).code == 0
    assert server.requests[0].headers["authorization"] == "Bearer sesame"


def test_a_password_in_an_address_is_refused_and_not_shown(cli, suite):
    result = cli("run", "--suite", suite, "--set", "model.api_base=http://me:sesame@127.0.0.1/v1")
    assert result.code == 2 and "api_key_env" in result.err and "sesame" not in result.err
