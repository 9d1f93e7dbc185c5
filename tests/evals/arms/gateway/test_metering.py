"""Each call is charged to its question, and none passes the cap."""

import json
from pathlib import Path

import pytest

from evals.runs import load_run
from tests.evals.arms.gateway.conftest import CALL_USD, KEY, copy_the_hits
from tests.support.openai_server import completion, error

WAYS = {
    "in its thread": """
def answer(question):
    return [ask(question) for _ in question.split()][0].choices[0].message.content
""",
    "in a shared pool": """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(2)
def answer(question):
    return list(pool.map(ask, question.split()))[0].choices[0].message.content
""",
    "in coroutines": """
import asyncio, openai
client = openai.AsyncOpenAI()
async def answer(question):
    return (await asyncio.gather(*map(ask, question.split())))[0].choices[0].message.content
""",
    "blocking the loop": """
async def answer(question):
    return [ask(question) for _ in question.split()][0].choices[0].message.content
""",
    "with requests": """
import requests
def answer(question):
    body = {"model": "gpt-6-luna", "messages": [{"role": "user", "content": question}]}
    post = lambda: requests.post(f"{client.base_url}chat/completions", json=body).json()
    return [post() for _ in question.split()][0]["choices"][0]["message"]["content"]
""",
    "with llm": """
def answer(question, llm):
    create = OpenAI(**llm).chat.completions.create
    asked = {"model": "gpt-6-luna", "messages": [{"role": "user", "content": question}]}
    return [create(**asked) for _ in question.split()][0].choices[0].message.content
""",
}
LOOP = """
def answer(question):
    for step in range(100):
        ask(f"Step {step}")
    return "Done."
"""


@pytest.mark.parametrize("way", WAYS)
def test_each_call_is_charged_to_its_own_question(agent, scores, provider, way):
    agent(WAYS[way])
    got = scores()
    calls = [len(report.question.split()) for report in load_run("run").reports]
    assert got.model_calls.tolist() == calls and len(set(calls)) > 1
    assert got.usd.tolist() == pytest.approx([CALL_USD * count for count in calls])
    assert set(got.usd_source) == {"measured"} and len(provider.requests) == sum(calls)


@pytest.mark.parametrize("start", ["start()", "pass"])
def test_a_thread_that_serves_all_questions_is_not_guessed_at(agent, run, scores, start):
    agent(f"""
import queue, threading, time
jobs = queue.Queue()
def work():
    while True:
        text, replies = jobs.get()
        try:
            replies.put(ask(text).choices[0].message.content)
        except Exception as error:
            replies.put(str(error))
import functools
start = functools.cache(threading.Thread(target=work, daemon=True).start)
{start}
def answer(question):
    start()
    time.sleep(0.5 if "mascot" in question else 0.2)
    jobs.put((question, replies := queue.Queue()))
    return replies.get()
""")
    got = run(out="all")
    assert got.code == 2 and "--concurrency 1" in got.err
    assert set(scores("--concurrency", 1).model_calls) == {1}


def test_a_loop_of_100_calls_stops_at_the_cap(agent, scores, provider):
    agent(LOOP)
    provider.handler = lambda body: completion(
        "More.", usage=(20, min(1_000, body["max_completion_tokens"]))
    )
    got = scores("--max-usd", 0.01, "--limit", 1).iloc[0]
    assert (got.status, got.hit_cap) == ("failed", 1) and 0.009 < got.usd <= 0.01
    assert len(provider.requests) == got.model_calls < 25


def test_an_agent_that_swallows_each_refusal_is_ended(agent, scores):
    agent("""
def answer(question, search):
    while True:
        search(question)
        try:
            ask(question)
        except Exception:
            pass
""")
    got = scores("--max-usd", 0.001, "--limit", 1).iloc[0]
    assert (got.status, got.hit_cap, got.hit_other_limit) == ("failed", 1, 0)


def test_the_total_cap_stops_a_gate(agent, gate, provider):
    gate()
    Path("prompt.txt").write_text("Be thorough.")
    got = gate("--max-total-usd", 1.00001, "--concurrency", 1)
    assert got.code == 3 and "stopped at its cap" in got.why and len(provider.requests) == 1


def test_a_rate_limit_is_waited_out_and_an_outage_is_not_scored(agent, run, scores, provider):
    busy = error(429, "Slow down.", headers={"Retry-After": "0"})
    provider.queue(busy, busy)
    got = scores(out="waited")
    assert set(got.status) == {"done"} and got.model_errors.sum() == 0

    provider.handler = lambda body: busy
    stopped = run()
    assert stopped.code == 2 and "Slow down" in stopped.err and not Path("run/scores.csv").exists()
    provider.handler = copy_the_hits
    assert scores().fact_recall.tolist() == got.fact_recall.tolist()


def test_a_request_that_the_provider_cannot_take_is_the_agents_fault(agent, scores, provider):
    provider.handler = lambda body: error(500) if body["messages"][1:] else completion("Hello")
    agent("client = OpenAI(max_retries=0)")
    got = scores("--set", "model.max_retries=0", "--limit", 1).iloc[0]
    assert (got.status, got.model_errors) == ("crashed", 1)


def test_a_bad_key_stops_the_run_though_the_agent_swallows_it(agent, run, provider):
    agent("""
def answer(question):
    try:
        return ask(question)
    except Exception:
        return "No answer."
""")
    provider.handler = lambda body: error(401, "Incorrect API key.")
    got = run()
    assert got.code == 2 and "Incorrect API key" in got.err


def test_an_agent_with_no_call_is_unmetered_and_an_unpriced_one_is_not_free(agent, run, scores):
    agent("def answer(question):\n    return 'Fees vary.'")
    assert "unmetered" in run(out="none").out and load_run("none").scores.usd.isna().all()
    agent()
    Path("agent.py").write_text(Path("agent.py").read_text().replace("gpt-6-luna", "my-own"))
    assert "no known price" in run(out="own").out and load_run("own").scores.usd.isna().all()
    prices = ("--set", "model.input_price=2", "--set", "model.output_price=10")
    assert scores(*prices).usd.tolist() == pytest.approx([400e-6] * 3)


def test_the_configured_server_gets_the_calls_and_not_the_providers_key(
    agent, scores, provider, monkeypatch
):
    monkeypatch.delenv("OPENAI_BASE_URL")
    flags = ("--model", "openai/gpt-6-luna", "--set", f"model.api_base={provider.url}")
    # Should the gateway fail to take the call, it must still go nowhere.
    agent("client = OpenAI(base_url='http://127.0.0.1:9/v1', max_retries=0)")
    assert set(scores(*flags).status) == {"done"}
    assert KEY not in json.dumps([request.headers for request in provider.requests])
    monkeypatch.delenv("OPENAI_API_KEY")
    assert set(scores(*flags, out="keyless").status) == {"done"}


def test_two_metered_arms_are_at_equal_budget(agent, cli, suite):
    agent("def other(question, search):\n    return answer(question, search)")
    arms = ("--arm", "agent.py:answer", "--arm", "agent.py:other")
    got = cli("compare", "--suite", suite, *arms, "--repeats", 1, "--out", "both", "--json").json
    assert got["match"]["equal_budget"] and set(got["diagnosis"]) >= {"answer", "other"}
    assert not any("Budgets were not" in warning for warning in got["warnings"])


def test_a_plan_prices_a_day_of_the_agent(agent, scores, cli):
    scores()
    [own] = cli("plan", "run", "--reports-per-day", 1_000, "--json").json["forecasts"]
    assert (own["usd_per_day"], own["input_tokens"]) == pytest.approx((1_000 * CALL_USD, 100))
    prices = ("--set", "model.input_price=2", "--set", "model.output_price=10")
    [dearer] = cli("plan", "run", *prices, "--json").json["forecasts"]
    assert dearer["usd"] == pytest.approx(400e-6)
    assert cli("plan", "run", "--set", "single.max_steps=3").code == 2


def test_a_provider_that_hangs_is_an_outage(agent, run, provider):
    provider.handler = lambda body: completion("Late.", delay=30)
    got = run("--set", "budget.max_seconds=1", "--set", "model.max_retries=0", "--limit", 1)
    assert got.code == 2 and "gave no reply" in got.err
