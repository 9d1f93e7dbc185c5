"""Both arms must be able to use the cap that they share."""

import asyncio
from collections import defaultdict
from itertools import count

import pytest

from research_system.prompts import Prompts
from tests.support import world
from tests.support.providers.readers import FACTS, LONG
from tests.support.scripted import ScriptedModel, investigate, payload, spans

NO_STEP_LIMIT = {"single": {"max_steps": 10**6}, "workers": {"max_steps": 10**6}}


def tireless():
    """An agent that reads on for as long as it is allowed."""
    offsets = defaultdict(count)
    noted = {"findings": [{"claim": FACTS[0], "url": LONG.url, "quote": FACTS[0]}]}

    def act(request):
        if request.messages[-1].content == Prompts()["last_step"]:
            return [("note", noted), ("finish", {"gaps": ["the rest"]})]
        offset = next(offsets[payload(request)["question"]])
        return [("fetch", {"url": LONG.url, "offset": offset}), ("note", noted)]

    return ScriptedModel(agent=act)


@pytest.mark.parametrize("mode", ["single", "multi"])
@pytest.mark.parametrize("cap", [0.2, 0.5, 1])
def test_an_arm_that_wants_to_can_spend_nearly_all_of_its_cap(mode, cap):
    limits = NO_STEP_LIMIT | {"budget": {"max_usd": cap}, "model": {"context_tokens": 128_000}}
    report = investigate(world.BROAD, tireless(), mode=mode, pages=[LONG], **limits)
    assert 0.85 * cap <= report.cost_usd <= cap
    assert report.claims and all(claim.verified for claim in report.claims)


def test_a_worker_that_runs_short_gets_what_the_others_left():
    reads = tireless().steps["agent"]
    model = ScriptedModel(agent=lambda r: reads(r) if "Birch" in payload(r)["question"] else None)
    limits = NO_STEP_LIMIT | {"budget": {"max_usd": 0.2}}
    report = investigate(world.BROAD, model, mode="multi", pages=[*world.PAGES, LONG], **limits)
    birch = spans(report, "agent", "w2")[0]
    spent = sum(span.usd for span in report.trace if span.parent_id == birch.span_id)
    assert spent > 2 * spans(report, name="spawn")[1].details["max_usd"]
    assert report.cost_usd >= 0.85 * 0.2


def test_who_gets_the_money_does_not_depend_on_who_is_quickest():
    def spent(slow):
        reads = tireless().steps["agent"]

        async def act(request):
            await asyncio.sleep(3 if slow in payload(request)["question"] else 1)
            return reads(request)

        limits = NO_STEP_LIMIT | {"budget": {"max_usd": 0.2}}
        report = investigate(world.BROAD, ScriptedModel(agent=act), pages=[LONG], **limits)
        calls = spans(report, "model", "agent")
        return [sum(c.parent_id == a.span_id for c in calls) for a in spans(report, "agent")]

    assert spent("Alder") == spent("Cedar")


def test_workers_do_not_each_leave_a_worst_case_margin_unspent():
    cost = investigate(world.BROAD, mode="multi").cost_usd
    report = investigate(world.BROAD, mode="multi", budget={"max_usd": 3 * cost})
    assert (report.status, report.cost_usd) == ("done", cost)


def test_a_thin_budget_starts_fewer_workers_rather_than_useless_ones():
    report = investigate(world.FAN_OUT, budget={"max_usd": 0.026})
    asked = {agent.details["question"] for agent in spans(report, "agent")[1:]}
    assert asked == {"Give the fee of Alder and Cedar.", "Give the fee of Birch."}


def test_what_a_look_up_leaves_unspent_goes_to_the_next_wave():
    report = investigate(world.FAN_OUT)
    look_up, *later = (span.details["max_usd"] for span in spans(report, name="spawn"))
    assert look_up == pytest.approx(0.2, abs=0.01)
    assert sum(later) == pytest.approx(0.8, abs=0.01)


def test_an_agent_that_cannot_pay_to_read_a_result_still_gets_its_last_turn():
    report = investigate(world.NARROW, tireless(), pages=[LONG], budget={"max_usd": 0.01})
    [agent] = spans(report, "agent")
    assert (agent.details["stop"], agent.details["gaps"]) == ("budget", ["the rest"])
    assert len(report.findings) == 1


@pytest.mark.parametrize("mode", ["auto", "single", "multi"])
def test_a_budget_too_small_for_one_call_gives_a_report_and_costs_nothing(mode):
    report = investigate(world.BROAD, mode=mode, budget={"max_usd": 1e-9})
    assert (report.status, report.cost_usd) == ("partial", 0)
    assert "The money ran out" in report.markdown and "No evidence" not in report.markdown


def test_a_report_that_ran_out_of_time_does_not_say_that_there_is_no_evidence():
    def slow(request):
        return asyncio.sleep(100 if len(request.messages) > 2 else 0)

    report = investigate(world.NARROW, ScriptedModel(agent=slow), budget={"max_seconds": 60})
    assert "The time ran out" in report.markdown and "No evidence" not in report.markdown


@pytest.mark.parametrize("mode", ["single", "multi"])
def test_the_default_time_limits_fit_2000_thinking_tokens_at_60_a_second(mode):
    def slowly(step):
        async def act(request):
            await asyncio.sleep((2_000 + request.max_tokens) / 60)
            return step(request)

        return act

    steps = dict.fromkeys(
        ["triage", "plan", "gaps", "synthesize", "verify"], slowly(lambda _: None)
    )
    model = ScriptedModel(agent=slowly(tireless().steps["agent"]), **steps)
    report = investigate(world.FAN_OUT, model, mode=mode, pages=[LONG], budget={"max_usd": 5})
    assert {span.details.get("stop") for span in report.trace} == {None, "steps"}
    assert not any(span.error for span in report.trace)


@pytest.mark.parametrize("mode", ["single", "multi"])
def test_a_report_that_the_budget_cut_short_never_says_done(mode):
    found = set()
    for thousandths in range(2, 50):
        report = investigate(world.BROAD, mode=mode, budget={"max_usd": thousandths / 1000})
        found.add(verified := sum(claim.verified for claim in report.claims))
        assert verified == 6 or report.status != "done"
    assert {0, 6} <= found


def test_the_step_limit_leaves_a_turn_to_note_what_was_read():
    model = ScriptedModel()
    report = investigate(world.BROAD, model, mode="single", single={"max_steps": 3})
    assert (report.status, len(report.claims), len(report.unanswered)) == ("partial", 2, 4)
    assert list(payload(model.asked("synthesize")[0])["gaps"].values()) == report.unanswered
