"""Whatever the models do, a task stays within its caps and ends in a report."""

import asyncio
import random
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from research_system.budget import Usage
from research_system.config import Config
from research_system.models import protocol
from research_system.report import Report
from research_system.tools.corpus import Corpus
from tests.support import world
from tests.support.scripted import competent, investigate, payload, reply, spans

SEEDS = range(400)
QUESTIONS = [world.NARROW, world.BROAD, world.FAN_OUT, world.PARTLY_ANSWERABLE]
LONG = world.page("Elm", "The fee of Elm is 1%. Ünïcödé 漢字 filler. " * 900)
CORPUS = Corpus([*world.PAGES, LONG])
FAULTS = [
    lambda: protocol.RateLimited("slow down", 5.0),
    lambda: protocol.RateLimited("slow down", 86_400.0),
    lambda: protocol.Unavailable("down"),
    lambda: protocol.Rejected("no"),
    lambda: protocol.ContextOverflow("too long"),
    lambda: ZeroDivisionError("a bug in the model's client"),
]
FORESEEN = {"InvalidOutput", "TimedOut", "CancelledError", *(type(f()).__name__ for f in FAULTS)}


class Unruly:
    """Greedy, failing and slow by chance. It keeps its own bill, as a provider would."""

    def __init__(self, chance):
        self.chance = chance
        self.greed, self.faults, self.sloth = (chance.choice([0, 0.15, 0.6, 1]) for _ in range(3))
        self.faults *= chance.choice([0.3, 1])
        self.bytes_per_token = chance.choice([1, 1, 3, 6])
        self.bill = []

    async def complete(self, request):
        chance = self.chance
        await asyncio.sleep(chance.choice([3, 40, 10**6]) if chance.random() < self.sloth else 0.01)
        if chance.random() < self.faults:
            if chance.random() < 0.6:
                raise chance.choice(FAULTS)()
            said = reply(request, chance.choice(["", '{"steps": [', "[]", '{"claims": 1}']))
        else:
            said = self.greedy(request) if chance.random() < self.greed else None
            said = said or competent(request)
        read = sum(part.size // self.bytes_per_token for part in request.parts)
        written = request.max_tokens if chance.random() < self.greed else said.usage.output_tokens
        self.bill.append((request.role, Usage(read, written)))
        return replace(said, usage=Usage(read, written))

    def greedy(self, request):
        chance = self.chance
        if request.step in ("triage", "plan"):
            steps = [{"id": 1, "text": "Give the roster of Guild."}]
            for n in range(2, chance.randint(3, 20)):
                steps.append({"id": n, "text": "Give the fee of Elm."})
                if chance.random() < 0.4:
                    needs = {"depends_on": [chance.randint(1, n - 1)], "fan_out": 10**9}
                    steps[-1] |= needs | {"text": "Give the fee of {item}."}
            return reply(request, {"steps": steps})
        if request.step == "gaps":
            again = [{"retry_of": o["id"], "text": world.NARROW} for o in payload(request)["open"]]
            return reply(request, {"follow_ups": again * 2})
        if request.step != "agent":
            return None
        reads = [("fetch", {"url": LONG.url, "offset": chance.randrange(9000)}) for _ in range(6)]
        if chance.random() < 0.2:
            reads = [("finish", {"answer": [f"Name{n}" for n in range(40)], "gaps": ["more"]})]
        if request.tools:
            return reply(request, calls=reads)
        return reply(request, {"action": reads[0][0], **reads[0][1]})


def random_settings(chance):
    def model():
        price = chance.choice([0, 0.15, 1, 1, 3.3])
        return {
            "input_price": price,
            "output_price": price * chance.choice([1, 5]),
            "context_tokens": chance.choice([2_000, 8_000, 128_000]),
            "actions": chance.choice(["tools", "json"]),
            "timeout_seconds": chance.choice([10, 60, 10_000]),
            "max_retries": chance.randint(0, 3),
            "max_repairs": chance.randint(0, 2),
        }

    return {
        "model": model(),
        "roles": {chance.choice(["lead", "worker", "verifier"]): model()},
        "budget": {
            "max_usd": 10 ** chance.uniform(-3, -0.3),
            "max_tokens": round(10 ** chance.uniform(3.7, 6)),
            "max_seconds": chance.choice([1, 45, 600, 600]),
            "lead_share": chance.choice([0.001, 0.2, 0.6]),
        },
        "plan": {"min_subquestions": 2, "max_subquestions": chance.randint(2, 12)},
        "single": {"max_steps": chance.choice([1, 4, 15, 10**6])},
        "workers": {
            "max_steps": chance.choice([1, 4, 10, 10**6]),
            "max_seconds": chance.choice([5, 90]),
            "phase_seconds": chance.choice([20, 240]),
            "max_workers": chance.randint(1, 16),
            "max_rounds": chance.randint(1, 2),
        },
        "report": {"unsupported": chance.choice(["remove", "mark"])},
    }


@cache
def trial(seed):
    chance = random.Random(seed)
    settings, model = random_settings(chance), Unruly(chance)
    mode = ["auto", "single", "multi"][seed % 3]
    report = investigate(chance.choice(QUESTIONS), model, mode=mode, pages=CORPUS, **settings)
    return Config(**settings), model, report


def trials():
    return [(f"seed {seed}", *trial(seed)) for seed in SEEDS]


def test_no_task_is_billed_more_than_its_usd_or_token_cap():
    for seed, config, model, report in trials():
        bill = model.bill
        prices = [(config.model_for(role), usage) for role, usage in bill]
        usd = sum(
            m.input_price * u.input_tokens + m.output_price * u.output_tokens for m, u in prices
        )
        tokens = sum(usage.input_tokens + usage.output_tokens for _, usage in bill)
        charged = sum(spend.tokens for spend in report.cost_by_role.values())
        assert usd / 1e6 - 1e-9 <= report.cost_usd <= config.budget.max_usd, seed
        assert tokens <= charged <= config.budget.max_tokens, seed


def test_a_worker_that_has_passed_its_share_makes_no_other_call():
    for seed, _, _, report in trials():
        shares = {s.details["agent_id"]: s.details["max_usd"] for s in spans(report, name="spawn")}
        for agent in (agent for agent in spans(report, "agent") if agent.name != "a"):
            share, spent = shares[agent.name], 0
            for span in (span for span in report.trace if span.parent_id == agent.span_id):
                share = span.details["max_usd"] if span.name == "top-up" else share
                assert span.kind != "model" or spent <= share + 1e-9, seed
                spent += span.usd


def test_no_task_passes_its_worker_round_or_step_cap():
    for seed, config, _, report in trials():
        workers = [span for span in spans(report, "agent") if span.name != "a"]
        rounds = spans(report, name="second round")
        retried = [agent for span in rounds for agent in span.details["retry_of"]]
        assert len(workers) <= config.workers.max_workers, seed
        assert len(rounds) < config.workers.max_rounds, seed
        assert len(retried) == len(set(retried)), seed
        replies = Counter(s.parent_id for s in spans(report, "model") if not s.error)
        for agent in spans(report, "agent"):
            limits = config.single if agent.name == "a" else config.workers
            assert replies[agent.span_id] <= limits.max_steps, seed


def test_no_task_phase_or_worker_passes_its_time_cap():
    for seed, config, _, report in trials():
        assert report.seconds <= config.budget.max_seconds, seed
        for phase in spans(report, "step", "research"):
            assert phase.seconds <= config.workers.phase_seconds + 1e-6, seed
        for agent in spans(report, "agent"):
            assert agent.name == "a" or agent.seconds <= config.workers.max_seconds + 1e-6, seed


def test_every_task_ends_in_a_report_that_adds_up():
    for seed, _, _, report in trials():
        assert Report.model_validate_json(report.model_dump_json()) == report, seed
        assert report.claims or report.unanswered, seed
        assert sum(span.usd for span in report.trace) == pytest.approx(report.cost_usd), seed
        tokens = sum(span.input_tokens + span.output_tokens for span in report.trace)
        assert tokens == sum(spend.tokens for spend in report.cost_by_role.values()), seed
        # Faults are contained, so a bug of ours would otherwise pass for one of the model's.
        assert {s.error.partition(":")[0] for s in report.trace if s.error} <= FORESEEN, seed


def test_the_trials_press_against_every_cap():
    reached = Counter()
    for _, config, _, report in trials():
        tokens = sum(spend.tokens for spend in report.cost_by_role.values())
        reached.update(
            {
                "usd": report.cost_usd > 0.75 * config.budget.max_usd,
                "tokens": tokens > 0.75 * config.budget.max_tokens,
                "time": report.seconds > 0.75 * config.budget.max_seconds,
                "workers": len(spans(report, name="spawn")) == config.workers.max_workers,
                "rounds": bool(spans(report, name="second round")),
                report.status: 1,
            }
        )
    assert len(reached) == 9
    assert min(reached.values()) >= 5, reached
