"""The commands on strict mocks of hosted models."""

from pathlib import Path

import inspect_ai
import pytest

from evals.runs import load_run
from evals.runs.preparation import at_one_cap, given_settings, prepare
from tests.support.openai_server import error
from tests.support.providers import PROVIDERS


@pytest.fixture
def run(cli, suite):
    def call(provider, *more, out="run"):
        options = "--suite", suite, "--repeats", 1, "--concurrency", 1, "--out", out
        return cli("run", *options, *provider.flags(), *more)

    return call


@pytest.mark.parametrize(
    ("model", "cap"),
    [
        ("builtin/extractive", 0.15),
        ("anthropic/claude-sonnet-5-5", 0.55),
        ("openai/gpt-6-luna", 0.027),
    ],
)
def test_a_bundled_suites_cap_follows_the_models_prices_unless_one_is_given(model, cap):
    def cap_of(**flags):
        return prepare("release", given_settings(None, None, model=model, **flags)).config.budget

    assert cap_of().max_usd == pytest.approx(cap, abs=0.001)
    assert cap_of(max_usd=0.15).max_usd == 0.15


def test_arms_with_different_models_get_one_cap():
    flags = [{"model": "openai/gpt-6-luna"}, {"model": "openai/gpt-6-sol"}, {"max_usd": 0.07}]
    setups = at_one_cap([prepare("release", given_settings(None, None, **own)) for own in flags])
    assert [setup.config.budget.max_usd for setup in setups] == [0.55, 0.55, 0.07]


@pytest.mark.parametrize("words", ["Your credit balance is too low.", "Something we never met."])
def test_an_accounts_error_is_no_score_and_the_same_command_resumes(run, words):
    with PROVIDERS["openai-chat"]() as provider:
        provider.handler = lambda _: error(400, words)
        stopped = run(provider)
        assert stopped.code == 2 and words.rstrip(".") in stopped.err
        assert not Path("run/scores.csv").exists()
        provider.handler = None
        assert run(provider).code == 0
    assert load_run("run").scores.fact_recall.min() > 0


def test_the_gate_replays_nothing_once_an_alias_has_moved(cli, run):
    with PROVIDERS["gemini"]() as provider:
        run(provider)
        assert set(load_run("run").scores.served_models) == {f"{provider.name}={provider.served}"}
        before = len(provider.requests)
        same = cli("gate", "--baseline", "run", "--json")
        assert (same.json["model_calls"]["live"], len(provider.requests)) == (0, before + 1)
        provider.served = "gemini-3.8-flash-002"
        moved = cli("gate", "--baseline", "run", "--json")
    assert moved.json["model_calls"]["replayed"] == 0 and "is now gemini-3.8-flash-002" in moved.err


def test_a_setting_that_the_model_does_not_take_is_said_and_is_not_logged(run):
    with PROVIDERS["anthropic"]() as provider:
        said = run(provider, "--set", "model.temperature=0.2", "--limit", 1)
    assert "does not take this temperature" in said.out and not provider.refusals
    [log] = map(inspect_ai.log.read_eval_log, Path("run/logs").glob("*.eval"))
    calls = [event for event in log.samples[0].events if event.event == "model"]
    assert {call.config.temperature for call in calls} == {None}


def triage(suite, model, settings, **options):
    arguments = {"suite": str(suite), "stage": "triage", "settings": settings}
    options |= {"model": model, "epochs": 1, "limit": 1, "display": "none"}
    return inspect_ai.eval("research_system/research", task_args=arguments, **options)[0]


def test_what_inspect_is_given_is_sent_or_refused(suite, server, served):
    triage(suite, "litellm/openai/scripted", served, temperature=0.3, reasoning_effort="low")
    [sent] = (request.body for request in server.requests)
    assert (sent["temperature"], sent["reasoning_effort"]) == (0.3, "low")
    log = triage(suite, "litellm/openai/scripted", served, top_p=0.5)
    assert "would log top_p=0.5" in log.error.message and len(server.requests) == 1


def test_under_inspects_own_provider_a_rate_limit_is_seen_and_costs_nothing(
    suite, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "no-key")
    server.queue(error(429, headers={"Retry-After": "0"}))
    prices = ["model.input_price=1", "model.output_price=5"]
    own = {"model_base_url": server.url, "model_args": {"responses_api": False}}
    log = triage(suite, "openai/scripted", prices, **own)
    scores = {k: v for s in log.samples[0].scores.values() for k, v in s.value.items()}
    assert (scores["model_calls"], scores["model_errors"], len(server.requests)) == (2, 1, 2)
    assert scores["usd"] < 0.002
