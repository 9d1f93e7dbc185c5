"""Both arms must be able to use the cap that they share."""

from itertools import count

import pytest

from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

NO_STEP_LIMIT = {"single": {"max_steps": 10**6}, "workers": {"max_steps": 10**6}}
LONG = world.page("Elm", "The fee of Elm is 1%. " * 2_000)


def tireless():
    """An agent that reads on for as long as it is allowed."""
    offsets = count()
    noted = {"findings": [{"claim": "Elm: 1%", "url": LONG.url, "quote": "The fee of Elm is 1%."}]}

    def act(request):
        if len(request.tools) < 4:
            return [("note", noted), ("finish", {"gaps": ["the rest"]})]
        return [("fetch", {"url": LONG.url, "offset": next(offsets)}), ("note", noted)]

    return ScriptedModel(agent=act)


@pytest.mark.parametrize("mode", ["single", "multi"])
@pytest.mark.parametrize("cap", [0.3, 0.5, 1])
def test_an_arm_that_wants_to_can_spend_nearly_all_of_its_research_budget(mode, cap):
    limits = NO_STEP_LIMIT | {"budget": {"max_usd": cap}, "model": {"context_tokens": 128_000}}
    report = investigate(world.BROAD, tireless(), mode=mode, pages=[LONG], **limits)
    assert 0.85 * 0.8 * cap <= report.cost_by_role["worker"].usd <= 0.8 * cap


def test_workers_do_not_each_leave_a_worst_case_margin_unspent():
    cost = investigate(world.BROAD, mode="multi").cost_usd
    report = investigate(world.BROAD, mode="multi", budget={"max_usd": 2.2 * cost})
    assert (report.status, report.cost_usd) == ("done", cost)


def test_a_thin_budget_starts_fewer_workers_rather_than_useless_ones():
    report = investigate(world.FAN_OUT, budget={"max_usd": 0.0265})
    assert len(spans(report, "agent")) < 4
    assert len(report.claims) == 4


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
    assert (report.status, report.cost_usd) == ("insufficient_evidence", 0)
    assert "stopped at the budget" in report.markdown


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
    assert payload(model.asked("synthesize")[0])["gaps"] == report.unanswered
