import asyncio
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.event import ModelEvent, SpanBeginEvent
from inspect_ai.log import read_eval_log

from evals.runner.solver import Research
from research_system import Config, research
from tests.support import world


def evaluate(suite, *, task_args=(), **options):
    arguments = {"suite": str(suite), **dict(task_args)}
    options = {"model": "builtin/extractive", "epochs": 1} | options
    [log] = inspect_ai.eval(
        "research_system/research", task_args=arguments, display="none", **options
    )
    assert log.status == "success", log.error
    return read_eval_log(log.location)


def figures(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


def test_the_task_runs_by_name_and_each_workers_calls_are_in_its_own_span(suite):
    [sample] = evaluate(suite, task_args={"arm": "multi"}, limit=1).samples
    names = {e.id: e.name for e in sample.events if isinstance(e, SpanBeginEvent)}
    briefs = {}
    for event in sample.events:
        if isinstance(event, ModelEvent) and event.role == "worker":
            briefs.setdefault(names[event.span_id], set()).add(event.input[1].text)
    assert {"worker w1", "worker w2", "worker w3"} <= briefs.keys()
    assert all(len(own) == 1 for own in briefs.values())


def test_the_solver_writes_what_the_library_writes(suite):
    [sample] = evaluate(suite, limit=1).samples
    alone = asyncio.run(research(world.PARTLY_ANSWERABLE, Config(corpus=suite)))
    assert sample.output.completion == alone.markdown
    assert sample.store_as(Research).report.cost_usd == alone.cost_usd


def test_inspect_and_the_ledger_agree_on_cost(suite, served):
    log = evaluate(suite, task_args={"settings": served}, model="litellm/openai/scripted")
    spent = sum(sample.store_as(Research).report.cost_usd for sample in log.samples)
    assert sum(usage.total_cost for usage in log.stats.model_usage.values()) == pytest.approx(spent)
    assert figures(log)["fact_recall"] == pytest.approx(2.5 / 3)
    # Only one question has an unanswerable part; the others must not count as 0.
    assert figures(log)["honesty"] == 1


def test_a_role_can_have_its_own_model(suite, server, served):
    settings = [setting.replace("model.", "roles.triage.") for setting in served]
    log = evaluate(suite, task_args={"settings": settings})
    assert len(server.requests) == 3
    assert set(log.stats.model_usage) == {"builtin/extractive", "litellm/openai/scripted"}


def test_one_of_inspects_own_providers_can_be_the_model(suite, server, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    log = evaluate(
        suite,
        task_args={"settings": ["model.input_price=1", "model.output_price=5"]},
        model="openai-api/local/scripted",
        model_base_url=server.url,
        model_args={"stream": False},
    )
    assert figures(log)["fact_recall"] == pytest.approx(2.5 / 3) and figures(log)["usd"] > 0


def score_again(log, *flags):
    inspect = Path(sys.executable).with_name("inspect")
    options = ["--action", "overwrite", "--output-file", "again.eval", "--display", "none"]
    subprocess.run([inspect, "score", log.location, *options, *flags], check=True)
    return figures(read_eval_log("again.eval"))


def test_inspect_score_finds_a_logs_scorers_and_gives_the_same_figures(suite):
    log = evaluate(suite)
    assert score_again(log) == figures(log) and figures(log)["citation_precision"] == 1


def test_inspect_score_takes_a_scorer_by_name_with_other_arguments(suite):
    log = evaluate(suite)
    again = score_again(log, "--scorer", "research_system/fact_recall", "-S", "pass_recall=0.5")
    assert (figures(log)["passed"], again["passed"]) == (pytest.approx(2 / 3), 1)


def test_inspects_own_limit_ends_the_sample_which_scores_zero(suite):
    [sample] = evaluate(suite, task_args={"arm": "multi"}, limit=1, token_limit=2_000).samples
    assert sample.limit.type == "token" and sample.error is None
    assert sample.scores["research_system/fact_recall"].value["fact_recall"] == 0
    assert sample.scores["research_system/cost"].value["usd"] > 0
