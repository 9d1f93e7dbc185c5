import pytest

from research_system.models.protocol import ContextOverflow
from research_system.pipeline.steps import Step, dependency_waves
from research_system.pipeline.triage import choose_route
from tests.support import world
from tests.support.scripted import ScriptedModel, investigate, payload, spans

ONE = {"steps": [{"id": 1, "text": world.NARROW}]}
THREE = {"steps": [{"id": n, "text": world.NARROW} for n in (1, 2, 3)]}
PADDED = [p.model_copy(update={"text": p.text + "\n\nPadding. " * 250}) for p in world.PAGES]


def steps(*needs, fan_out=1):
    return [
        Step(id=n, text="?", depends_on=earlier, fan_out=fan_out if earlier else 1)
        for n, earlier in enumerate(needs, start=1)
    ]


def agents(report):
    return [span.name for span in spans(report, "agent")]


@pytest.mark.parametrize(
    ("outline", "route"),
    [
        (steps([], []), "single"),
        (steps([], [], []), "multi"),
        (steps([], [1], [2], [3]), "single"),
        (steps([], [1], [1], [1]), "multi"),
        (steps([], [1], fan_out=5), "multi"),
        (steps([], [], [1, 2]), "single"),
    ],
)
def test_the_widest_wave_decides_the_route(outline, route):
    assert choose_route(outline, min_subquestions=3) == route


@pytest.mark.parametrize(
    ("outline", "cause"),
    [(steps([2], [1]), "circle"), (steps([7]), "not a step"), (steps([]) * 2, "same id")],
)
def test_steps_that_cannot_be_ordered_are_refused(outline, cause):
    with pytest.raises(ValueError, match=cause):
        dependency_waves(outline)


def test_auto_uses_one_agent_for_a_narrow_question_and_workers_for_a_broad_one():
    assert agents(investigate(world.NARROW)) == ["a"]
    assert agents(investigate(world.BROAD)) == ["w1", "w2", "w3"]


def test_auto_falls_back_to_one_agent_when_the_plan_is_small():
    report = investigate(world.NARROW, ScriptedModel(triage=lambda _: THREE))
    assert (report.triage_route, report.mode, agents(report)) == ("multi", "single", ["a"])
    assert [span.details["to"] for span in spans(report, name="fallback")] == ["single"]


def test_a_step_with_nothing_to_fan_out_over_counts_once():
    lone = {"steps": [{"id": 1, "text": world.BROAD, "fan_out": 3}]}
    assert investigate(world.BROAD, ScriptedModel(plan=lambda _: lone)).mode == "single"


def test_forced_multi_does_not_fall_back():
    report = investigate(world.NARROW, mode="multi")
    assert (report.triage_route, report.mode, agents(report)) == ("single", "multi", ["w1"])


def test_auto_hands_a_full_context_and_its_notes_to_the_orchestrator():
    model = ScriptedModel(triage=lambda _: ONE)
    report = investigate(world.BROAD, model, pages=PADDED, model={"context_tokens": 4_000})
    assert (report.triage_route, report.mode, report.status) == ("single", "multi", "done")
    assert agents(report) == ["a", "w1", "w2", "w3"]
    assert "The fee of Alder is 2.9%." in str(payload(model.asked("plan")[0])["known"])
    assert (len(report.claims), report.unanswered) == (6, [])


def test_forced_single_compacts_instead():
    report = investigate(world.BROAD, mode="single", pages=PADDED, model={"context_tokens": 4_000})
    assert spans(report, name="compact")
    assert (agents(report), report.status, len(report.claims)) == (["a"], "done", 6)


def test_an_agent_survives_a_context_that_is_smaller_than_it_was_told():
    def small(request):
        if request.estimated_tokens > 2_600:
            raise ContextOverflow("too long")

    report = investigate(world.BROAD, ScriptedModel(agent=small), mode="single", pages=PADDED)
    assert any(span.error for span in spans(report, "model"))
    assert (report.status, len(report.claims)) == ("done", 6)


def test_repairs_are_bounded_and_a_failed_triage_leaves_the_single_agent():
    model = ScriptedModel(triage=lambda _: {"steps": [{"id": 1, "text": "?", "depends_on": [1]}]})
    report = investigate(world.BROAD, model)
    assert len(model.asked("triage")) == 3
    assert "circle" in model.asked("triage")[1].messages[-1].content
    assert (report.triage_route, report.mode, len(report.claims)) == (None, "single", 6)
