"""Tapes, on a scripted model that takes its time."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evals.runner.attempt import Attempt, for_repeat
from research_system import Config
from research_system.budget import Price
from research_system.config import ModelConfig
from research_system.models.catalog import Endpoint
from research_system.models.protocol import Message, RateLimited, Request, Schema, ToolCall
from research_system.models.recorded import request_key
from research_system.recording.clock import on_virtual_clock
from research_system.recording.tape import Unrecorded
from research_system.tools.corpus import Corpus
from tests.support import world
from tests.support.scripted import ScriptedModel, on_virtual_time, payload, resources, spans


def taking(seconds):
    return lambda request: asyncio.sleep(seconds(request) if callable(seconds) else seconds)


async def attempt(model, tapes, /, repeat=1, **settings):
    config = for_repeat(Config(**settings), repeat)
    loaded = resources(config, model or ScriptedModel())
    made = Attempt(world.BROAD, config, loaded, tapes=tapes, may_call=bool(model))
    await made.run("auto", triage_only=False)
    return made.result()


def record(model, /, **settings):
    return on_virtual_time(attempt(model, (), **settings))


def replay(*tapes, **settings):
    with ThreadPoolExecutor(1) as threads:
        return asyncio.run(on_virtual_clock(attempt(None, tapes, **settings), threads))


def test_a_replay_has_the_recorded_report_cost_and_time():
    old = record(ScriptedModel(agent=taking(20), synthesize=taking(30)))
    new = replay(old.tape)
    assert (new.report.markdown, new.tape) == (old.report.markdown, old.tape)
    assert new.report.cost_by_role == old.report.cost_by_role and old.report.cost_usd > 0
    assert new.report.seconds == pytest.approx(old.report.seconds, rel=0.05)


def test_workers_that_finish_in_another_order_still_replay():
    slow_first = taking(lambda request: 9 if "Alder" in payload(request)["question"] else 1)
    old = record(ScriptedModel(agent=slow_first))
    turned = [call.model_copy(update={"seconds": 10 - call.seconds, "end": 0}) for call in old.tape]
    new = replay(turned)
    slowest = [max(spans(e.report, "agent"), key=lambda span: span.seconds) for e in (old, new)]
    assert new.report.markdown == old.report.markdown and slowest[0].name != slowest[1].name


@pytest.mark.parametrize("other", [{"repeat": 2}, {"seed": 1}, {"model": {"temperature": 0.5}}])
def test_another_repeat_or_sampling_is_another_call(other):
    with pytest.raises(Unrecorded):
        replay(record(ScriptedModel()).tape, **other)


def test_a_failure_replays_with_its_pause_and_without_its_message():
    failures = [RateLimited("Authorization: Bearer sk-secret", retry_after=40)]

    def once(request):
        if failures:
            raise failures.pop()

    old = record(ScriptedModel(triage=once))
    new = replay(old.tape).report
    assert [bool(span.error) for span in spans(new, "model", "triage")] == [True, False]
    assert new.seconds >= 40 and "sk-secret" not in repr(old.tape)


def test_a_tighter_limit_cuts_recorded_calls_short():
    tape = record(ScriptedModel(agent=taking(20))).tape
    report = replay(tape, workers={"max_seconds": 10.0, "max_rounds": 1}).report
    assert {span.details["stop"] for span in spans(report, "agent")} == {"time"}


def test_a_call_that_timed_out_replays_only_under_that_limit():
    delays = [190]
    old = record(ScriptedModel(triage=taking(lambda _: delays.pop() if delays else 1)))
    new = replay(old.tape).report
    assert new.cost_usd == old.report.cost_usd and "TimedOut" in spans(new, "model")[0].error
    with pytest.raises(Unrecorded):
        replay(old.tape, model={"timeout_seconds": 200.0})


def test_a_reply_holds_under_any_token_limit_that_it_fits():
    tape = record(ScriptedModel()).tape
    assert replay(tape, agent={"max_output_tokens": 900}).report.status == "done"
    with pytest.raises(Unrecorded):
        replay(tape, agent={"max_output_tokens": 20})


def test_slow_search_shows_on_the_virtual_clock(monkeypatch):
    tape, search = record(ScriptedModel()).tape, Corpus.search

    def slow(*given):
        end = time.thread_time() + 0.05
        while time.thread_time() < end:
            pass
        return search(*given)

    monkeypatch.setattr(Corpus, "search", slow)
    assert replay(tape).report.seconds >= 0.15


def test_a_search_that_blocks_shows_on_the_virtual_clock(monkeypatch):
    tape, search, pauses = record(ScriptedModel()).tape, Corpus.search, [0.6]
    monkeypatch.setattr(
        Corpus, "search", lambda *given: time.sleep(pauses.pop() if pauses else 0) or search(*given)
    )
    assert replay(tape).report.seconds >= 0.55


def test_the_key_of_a_request_never_changes():
    """Every stored recording would miss."""
    config = ModelConfig(name="openai/m", version="1", temperature=0.5, api_base="http://a.example")
    said = Message("assistant", "é", (ToolCall("1", "search", "{}"),))
    tools = (Schema("search", "Search.", {"type": "object"}),)
    request = Request("worker", "agent", (Message("system", "s"), said), 100, 7, tools)
    assert request_key(Endpoint(None, config, Price(1, 1, 1), 2000), request) == "5c4640e7ce889be5"
