import asyncio
from itertools import count

import pytest

from research_system import FatalError
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

ONE_ROUND = {"max_rounds": 1}


def only_for(word, behaviour):
    """A model whose agents behave so when their question holds the word."""
    return ScriptedModel(agent=lambda r: behaviour(r) if word in payload(r)["question"] else None)


def asked(report):
    return [span.details["question"] for span in spans(report, "agent")]


def throws(error):
    def behaviour(_):
        raise error

    return behaviour


def test_a_wave_runs_side_by_side_after_the_wave_that_it_needs():
    report = investigate(world.FAN_OUT, ScriptedModel(agent=lambda _: asyncio.sleep(1)))
    assert asked(report) == [
        "Give the roster of Guild.",
        *(f"Give the fee of {name}." for name in ("Alder", "Birch", "Cedar")),
    ]
    assert [span.start for span in spans(report, "agent")] == [0, 3, 3, 3]


def test_a_dependent_worker_is_given_the_earlier_answers():
    steps = [{"id": 1, "text": world.NARROW}, {"id": 2, "text": world.CONFLICT, "depends_on": [1]}]
    model = ScriptedModel(plan=lambda _: {"steps": steps})
    investigate(world.BROAD, model, mode="multi")
    assert payload(model.asked("agent")[-1])["earlier_answers"] == ["2.9%"]


def test_a_fan_out_is_over_the_nearest_look_up_only():
    steps = [
        {"id": 1, "text": "Give the home of Alder."},
        {"id": 2, "text": "Give the roster of Guild.", "depends_on": [1]},
        {"id": 3, "text": "Give the fee of {item}.", "depends_on": [1, 2]},
    ]
    report = investigate(world.BROAD, ScriptedModel(plan=lambda _: {"steps": steps}))
    assert len(asked(report)) == 5
    assert "Give the fee of Oslo." not in asked(report)


def test_more_items_than_workers_are_shared_out_and_none_is_lost():
    report = investigate(world.FAN_OUT, workers={"max_workers": 3})
    assert asked(report)[1:] == ["Give the fee of Alder and Cedar.", "Give the fee of Birch."]
    assert len(report.claims) == 4


def test_a_sub_question_that_got_no_worker_is_listed():
    report = investigate(world.BROAD, workers={"max_workers": 2})
    assert (report.status, report.unanswered) == ("partial", ["Give the fee and home of Cedar."])


def test_a_fan_out_runs_once_its_failed_look_up_has_been_retried():
    def fails_first(request):
        return None if "retry_of" in payload(request) else [("finish", {"gaps": ["the roster"]})]

    report = investigate(world.FAN_OUT, only_for("roster", fails_first))
    assert (report.status, len(report.claims), report.unanswered) == ("done", 4, [])


def test_a_fan_out_whose_look_up_never_succeeds_is_listed():
    report = investigate("Give the fee of each name in the roster of Zelkova.")
    assert report.status == "insufficient_evidence"
    assert report.unanswered[0] == "Zelkova: roster"
    assert report.unanswered[1].startswith("Give the fee of each answer to")


def test_a_worker_sees_its_own_brief_alone_and_cannot_spawn():
    model = ScriptedModel()
    investigate(world.BROAD, model)
    for request in model.asked("agent"):
        assert sum(name in request.messages[1].content for name in ("Alder", "Birch", "Cedar")) == 1
        assert [tool.name for tool in request.tools] == [
            "search",
            "fetch",
            "find",
            "run",
            "note",
            "finish",
        ]


def test_the_workers_split_all_but_the_leads_fifth():
    report = investigate(world.BROAD)
    before = sum(span.usd for span in spans(report, "model") if span.name in ("triage", "plan"))
    shares = [span.details["max_usd"] for span in spans(report, name="spawn")]
    assert shares == pytest.approx([(0.8 - before) / 3] * 3)


@pytest.mark.parametrize(
    ("behaviour", "stop", "status"),
    [
        (lambda _: asyncio.sleep(10**6), "time", "partial"),
        (lambda _: [("search", {"query": "Birch"})], "loop", "partial"),
        (lambda _, n=count(): [("search", {"query": f"Birch {next(n)}"})], "budget", "partial"),  # noqa: B008
        (throws(RuntimeError("broken")), "error", "failed"),
        (lambda _: "I would rather chat.", "error", "failed"),
        (lambda _: [("spawn", {})], "error", "failed"),
    ],
    ids=["hangs", "repeats", "never ends", "throws", "calls nothing", "invents a tool"],
)
def test_a_bad_worker_takes_nothing_that_the_others_need(behaviour, stop, status):
    limits = {"workers": ONE_ROUND | {"max_steps": 10**6}, "budget": {"max_usd": 0.1}}
    report = investigate(world.BROAD, only_for("Birch", behaviour), **limits)
    bad = spans(report, "agent", "w2")[0]
    assert (bad.details["stop"], bad.details["status"]) == (stop, status)
    assert report.cost_usd <= (0.1 if stop == "budget" else 0.04)
    assert [claim.section for claim in report.claims if claim.verified] == [
        *["Alder"] * 2,
        *["Cedar"] * 2,
    ]
    assert (report.status, report.unanswered) == ("partial", ["Give the fee and home of Birch."])


def test_findings_made_before_a_worker_hangs_are_kept():
    def hangs_late(request):
        return asyncio.sleep(10**6) if len(request.messages) > 6 else None

    report = investigate(world.BROAD.replace("Cedar", "Dogwood"), only_for("Dogwood", hangs_late))
    assert "The fee of Dogwood" in report.markdown


def test_a_refused_key_in_one_worker_stops_the_whole_task():
    with pytest.raises(FatalError, match="refused"):
        investigate(world.BROAD, only_for("Birch", throws(FatalError("refused"))))


def test_a_retry_that_succeeds_closes_the_gap():
    def fails_first(request):
        if "retry_of" not in payload(request):
            raise RuntimeError

    report = investigate(world.BROAD, only_for("Birch", fails_first))
    assert (report.status, len(report.claims), report.unanswered) == ("done", 6, [])


def test_a_gap_is_retried_once_and_then_listed_once():
    model = ScriptedModel()
    report = investigate(world.PARTLY_ANSWERABLE, model)
    assert (len(asked(report)), len(model.asked("gaps"))) == (6, 1)
    assert payload(model.asked("agent")[-1])["output_schema"] == ["Cedar: mascot"]
    assert report.unanswered == ["Alder: mascot", "Birch: mascot", "Cedar: mascot"]


def test_a_page_that_three_workers_read_at_once_is_fetched_once():
    same = {"steps": [{"id": n, "text": world.NARROW} for n in (1, 2, 3)]}
    report = investigate(world.BROAD, ScriptedModel(plan=lambda _: same))
    assert len(spans(report, "tool", "fetch")) == 1
    assert [s.details["duplicate"] for s in spans(report, "tool", "read")] == [False, True, True]


def test_a_workers_return_is_cut_to_size_and_the_report_says_so():
    report = investigate(world.BROAD, workers={"return_tokens": 45})
    assert (len(report.findings), len(report.claims), report.status) == (6, 3, "partial")
    assert len(spans(report, name="cut")) == 3
