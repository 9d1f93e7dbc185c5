"""What a small language model trips on, played by a script."""

import json

import pytest

from research_system import Config
from research_system.models.protocol import Message, Reply
from research_system.pipeline.json_actions import JsonActions
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload

JSON = {"actions": "json"}


def offered(request):
    return request.output.json_schema["properties"]


def cut_off(steps):
    """A list of steps that ends in the middle of one more."""
    said = json.dumps({"steps": steps})[:-2] + ', {"id": 99, "text": "Give {item}", "dep'
    return lambda _: Reply(Message("assistant", said), None, truncated=True)


def test_each_step_offers_only_what_can_be_done_then():
    model = ScriptedModel()
    report = investigate(world.NARROW, model, model=JSON)
    first, second, *_ = map(offered, model.asked("agent"))
    assert (list(first), first["action"]["enum"]) == (["action", "query"], ["search"])
    finding = second["findings"]["items"]["properties"]
    assert {"Welcome.", "The fee of Alder is 2.9%."} < set(finding["quote"]["enum"])
    assert "https://alder.example/" in finding["url"]["enum"]
    assert report.status == "done"


def test_quotes_on_offer_are_whole_sentences_that_a_strict_schema_takes():
    text = (
        '# Fees\n\nIt is approx. 2.9% for e.g. cards. We say "cheap".\n|---|\n| A | 3 |\n低。高。'
    )
    model, dialect = ScriptedModel(), JsonActions(Config().tools)
    investigate(world.NARROW, model)
    dialect.answer(None, [{"noted": 0}, {"url": "u", "text": text}])
    dialect.answer(None, [{"hits": []}])
    finding = offered(dialect.offer(model.requests[0], last=True))["findings"]["items"]
    assert finding["properties"]["quote"]["enum"] == [
        *("It is approx. 2.9% for e.g. cards.", "We say", "cheap", "| A | 3 |", "低。", "高。")
    ]


def test_a_quote_given_to_the_wrong_hit_is_cited_to_its_own_page():
    fee = "The fee of Alder is 2.9%."
    finding = {"claim": fee, "quote": fee, "url": "https://birch.example/"}
    turns = iter(
        [{"action": "search", "query": "Alder Birch"}, {"findings": [finding], "action": "finish"}]
    )
    report = investigate(world.NARROW, ScriptedModel(agent=lambda _: next(turns)), model=JSON)
    assert [found.source_url for found in report.findings] == ["https://alder.example/"]


@pytest.mark.parametrize(
    ("steps", "chained", "route", "calls"),
    [(8, False, "multi", 1), (8, True, "single", 1), (7, False, None, 3)],
)
def test_triage_that_runs_on_is_routed_by_its_start(steps, chained, route, calls):
    start = [{"id": n, "text": "?", "depends_on": [n - 1][: n * chained]} for n in range(steps)]
    model = ScriptedModel(triage=cut_off(start))
    report = investigate(world.NARROW, model, mode="single")
    assert (report.triage_route, len(model.asked("triage"))) == (route, calls)


@pytest.mark.parametrize(("steps", "calls"), [(4, 1), (3, 3)])
def test_a_plan_that_is_cut_off_is_used_only_where_it_was_too_long_anyway(steps, calls):
    model = ScriptedModel(plan=cut_off([{"id": n, "text": world.NARROW} for n in range(steps)]))
    report = investigate(world.NARROW, model, mode="multi", plan={"max_subquestions": 3})
    assert (len(model.asked("plan")), report.status) == (calls, "partial")


def test_a_topic_that_the_lead_answers_is_not_also_unanswered():
    def write(request):
        [found] = payload(request)["findings"]
        claim = {"text": found["claim"], "finding_ids": [found["id"]]}
        return {"claims": [claim], "unanswered": [found["topic"], "Alder: mascot"]}

    report = investigate(world.NARROW, ScriptedModel(synthesize=write))
    assert report.unanswered == ["Alder: mascot"]
