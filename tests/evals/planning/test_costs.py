import asyncio
from dataclasses import replace

import pytest

from benchmarks.planning import measure, miss, settings_of
from evals.planning import Traffic, loop_tokens
from evals.planning.loops import Loop, Tokens
from evals.planning.model import Conditions, ReportUsage, predict
from evals.planning.traffic import project
from evals.planning.workload import Shape, Speed, fit
from research_system.budget import Price, Usage
from research_system.config import ROLES
from tests.support import world
from tests.support.scripted import ScriptedModel, competent, investigate

PLAIN = Conditions(dict.fromkeys(ROLES, Price(1, 5, 0.1)))
ALONE = Shape(single=Loop(15, 2_500, 2_200, 300), question_id="a")
TEAM = Shape(
    calls=[("lead", Tokens(8_000, 1_750))] * 4,
    waves=[[Loop(10, 2_500, 2_200, 300)] * 6],
    to_multi=True,
    question_id="b",
)


def test_a_loop_costs_the_square_of_its_steps():
    assert [loop_tokens(2_500, 2_200, steps) for steps in (15, 60)] == [268_500, 4_044_000]
    assert predict(Shape(single=Loop(60, 2_500, 2_200, 0)), PLAIN).input_tokens == 4_044_000


def test_one_agent_and_a_team_cost_what_the_worked_example_says():
    alone, team = predict(ALONE, PLAIN), predict(TEAM, PLAIN)
    assert (alone.input_tokens, alone.output_tokens) == (268_500, 4_500)
    assert (team.input_tokens, team.output_tokens) == (776_000, 25_000)
    assert (alone.usd, team.usd) == pytest.approx((0.291, 0.901))


@pytest.mark.parametrize(("share", "usd"), [(0.4, 10_700), (1, 18_020)])
def test_twenty_thousand_reports_a_day(share, usd):
    uses = [predict(task, PLAIN) for task in (ALONE, TEAM)]
    day = project([ALONE, TEAM], uses, Traffic(multi_share=share))
    assert day["usd_per_day"] == pytest.approx(usd)
    assert day["peak_loops"] is None


def test_the_peak_holds_500_loops_when_six_workers_live_as_long_as_their_task():
    uses = [
        ReportUsage(seconds=120, loop_seconds=120),
        ReportUsage(seconds=150, loop_seconds=6 * 150),
    ]
    day = project([ALONE, TEAM], uses, Traffic(multi_share=0.4))
    assert day["peak_loops"] == pytest.approx(500)


@pytest.mark.parametrize(
    ("background", "lead", "tokens"), [(2_000, 13_200, 223_200), (18_000, 45_200, 639_200)]
)
def test_background_that_every_worker_carries_reverses_the_gain(background, lead, tokens):
    workers = [Loop(6, 3_000 + background, 1_500, 0)] * 4
    team = Shape(calls=[("lead", Tokens(lead, 0))], waves=[workers])
    assert predict(team, PLAIN).input_tokens == tokens
    assert loop_tokens(3_000, 1_500, 24) == 486_000


def test_a_cache_discounts_only_what_was_sent_before():
    use = predict(ALONE, replace(PLAIN, cache_hits=1.0))
    again = loop_tokens(2_500, 2_200, 14)
    assert use.cached_tokens == again
    assert use.usd == pytest.approx(0.291 - 0.9 * again / 1e6)


def test_workers_share_their_time_and_not_their_loops():
    use = predict(TEAM, replace(PLAIN, speeds=dict.fromkeys(ROLES, Speed(2, 1 / 50))))
    assert (use.seconds, use.loop_seconds) == pytest.approx((80 + 4 * 37, 6 * 80))


def test_speed_cache_and_cost_are_recovered_from_traces():
    last = {}

    async def slow(request):
        reply = competent(request)
        await asyncio.sleep(1.5 + reply.usage.output_tokens / 40)
        cached = last.get(request.seed, 0) // 2 if len(request.messages) > 2 else 0
        last[request.seed] = reply.usage.input_tokens
        usage = Usage(reply.usage.input_tokens, reply.usage.output_tokens, cached)
        return replace(reply, usage=usage)

    steps = ("triage", "plan", "agent", "synthesize", "verify")
    report = investigate(world.FAN_OUT, ScriptedModel(**dict.fromkeys(steps, slow)), mode="multi")
    workload = fit([("q", None, report)])
    [task] = workload.tasks
    assert [len(wave) for wave in task.waves] == [1, 3]
    assert workload.cache_hits == pytest.approx(0.5, abs=0.01)
    speed = workload.speeds["worker"]
    assert (speed.fixed, speed.per_output_token) == pytest.approx((1.5, 1 / 40))
    use = predict(task, Conditions(dict.fromkeys(ROLES, Price(1, 5, 1)), workload.speeds))
    assert (use.usd, use.seconds) == pytest.approx((report.cost_usd, report.seconds), rel=0.01)


def test_it_predicts_a_run_with_another_step_limit_and_seed_within_15_percent():
    pilot, change = measure("single", slice(12), []), settings_of(["single.max_steps=8"])
    unseen = measure("single", slice(12), change + settings_of(["seed=1"]))
    assert abs(miss(pilot, change, unseen)) < 0.15
    assert miss(pilot, [], unseen) > 0.5
    assert pilot.forecast([], Traffic())["cut_short"] == 0
