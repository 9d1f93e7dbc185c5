"""The clarifying turn, and the review of the plan."""

import asyncio

import pytest

from research_system import InputError
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

AMBIGUITY = {"question": "Which Alder?", "assumption": "Alder is the payment firm."}


def ambiguous():
    return ScriptedModel(clarify=lambda _: AMBIGUITY)


def test_nothing_is_asked_unless_the_caller_opts_in():
    model = ambiguous()
    assert not investigate(world.NARROW, model).assumptions and not model.asked("clarify")


def test_with_no_user_the_assumption_is_stated_traced_and_charged():
    model = ambiguous()
    report = investigate(world.NARROW, model, clarify=True)
    assert "## Assumptions\n\n- Alder is the payment firm." in report.markdown
    assert payload(model.asked("agent")[0])["clarification"]["assumption"] in report.assumptions
    assert spans(report, "model", "clarify")[0].usd and spans(report, "decision", "clarified")


def test_the_reply_reaches_the_agent_and_waiting_takes_none_of_the_tasks_time():
    async def after_a_day(question):
        await asyncio.sleep(86_400)
        return f"{question} The bank."

    model = ambiguous()
    report = investigate(world.NARROW, model, user={"ask_user": after_a_day})
    assert payload(model.asked("agent")[0])["clarification"]["answer"] == "Which Alder? The bank."
    assert report.status == "done" and report.seconds < 1


def test_the_edited_plan_is_what_runs_and_nothing_runs_before_it():
    model = ScriptedModel()

    def drop_birch_and_reword(steps):
        assert not model.asked("agent")
        steps[2].text = "Give the fee of Dogwood."
        return steps[::2]

    report = investigate(world.BROAD, model, user={"review_plan": drop_birch_and_reword})
    asked = [span.details["question"] for span in spans(report, "agent")]
    assert asked == ["Give the fee and home of Alder.", "Give the fee of Dogwood."]
    assert spans(report, "decision", "review")[0].details["edited"]
    assert "Not in the plan as reviewed: Give the fee and home of Birch." in report.markdown


@pytest.mark.parametrize("edit", [lambda steps: steps[1:], lambda steps: []])
def test_a_plan_that_cannot_run_is_refused(edit):
    with pytest.raises(InputError, match="The plan cannot be run"):
        investigate(world.FAN_OUT, user={"review_plan": edit})
