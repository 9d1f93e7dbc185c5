"""A second scripted model, which stands in when the first is down."""

import asyncio
from dataclasses import replace

import pytest

from evals.runner.attempt import Attempt
from research_system import Config, InputError
from research_system.budget import Amount, BudgetExhausted, Ledger, Price, Usage
from research_system.config import ROLES, ModelConfig
from research_system.models.caller import Caller
from research_system.models.catalog import Endpoint, open_endpoints
from research_system.models.estimates import Measured
from research_system.models.protocol import RateLimited, Rejected, Unavailable
from research_system.prompts import Prompts
from research_system.recording.tape import Unrecorded
from research_system.settings import build_config, flatten, parse_setting
from research_system.trace import Trace
from tests.support import world
from tests.support.scripted import ScriptedModel, competent, on_virtual_time, resources, spans

STEPS = ("triage", "plan", "agent", "gaps", "synthesize", "verify")
DEAR = Price(10, 50, 10)
PRICED = {"api_base": "http://127.0.0.1:1/v1", "input_price": 1, "output_price": 5}


def failing(error, steps=STEPS):
    def fail(request):
        raise error

    return ScriptedModel(**dict.fromkeys(steps, fail))


def paired(config, first, second, **own):
    """The fallback has the first model's name, as one model at two addresses would."""
    loaded = resources(config, first)
    fallback = Endpoint(second, ModelConfig(name="scripted"), DEAR, 32_000, fallback_for="scripted")
    both = {r: replace(e, fallback=replace(fallback, **own)) for r, e in loaded.endpoints.items()}
    return replace(loaded, endpoints=both)


def attempt(first, second, tapes=(), **settings):
    async def main():
        config = Config(**settings)
        loaded = paired(config, first, second)
        made = Attempt(world.BROAD, config, loaded, tapes=tapes, may_call=not tapes)
        await made.run("auto", triage_only=False)
        return made.result()

    return on_virtual_time(main())


@pytest.mark.parametrize("error", [Unavailable("down"), RateLimited("slow down", 1)])
def test_an_outage_is_waited_out_once_and_each_call_has_its_own_models_price(error):
    first, second = failing(error), ScriptedModel()
    report = attempt(first, second).report
    assert report.status == "done" and "2.9%" in report.markdown
    assert [request.step for request in first.requests] == ["triage"] * 4
    calls = spans(report, "model")
    named = [call.details.get("fallback_for") for call in calls]
    assert named == [None] * 4 + ["scripted"] * len(second.requests)
    bill = sum(c.input_tokens / 1e6 for c in calls[:4])
    bill += sum(DEAR.of(Usage(c.input_tokens, c.output_tokens)).usd for c in calls[4:])
    assert report.cost_usd == pytest.approx(bill)


@pytest.mark.parametrize(
    "first",
    [
        ScriptedModel(),
        failing(Rejected("bad request")),
        ScriptedModel(**dict.fromkeys(STEPS, lambda request: "not JSON")),
    ],
)
def test_only_an_outage_calls_the_fallback(first):
    second = ScriptedModel()
    attempt(first, second)
    assert first.requests and not second.requests


@pytest.mark.parametrize(
    "first",
    [
        ScriptedModel(agent=lambda request: asyncio.sleep(9_999)),
        failing(RateLimited("come back in an hour", 3_600), ["agent"]),
    ],
)
def test_retries_leave_a_worker_the_time_to_use_the_fallback(first):
    report = attempt(first, ScriptedModel()).report
    assert report.status == "done" and report.mode == "multi"


def test_the_first_model_is_tried_again_when_the_fallback_fails():
    down = Unavailable("down")
    first, second = failing(down, ["triage"]), failing(down, ["plan"])
    assert attempt(first, second).report.status == "done"
    assert {request.step for request in second.requests} == {"triage", "plan"}
    assert attempt(failing(down), failing(down)).report.status == "failed"


@pytest.mark.parametrize("cap", [0.02, 0.05, 0.1, 0.2])
def test_a_dearer_fallback_stays_under_the_cap(cap):
    first = failing(Unavailable("down"), ["agent"])
    report = attempt(first, ScriptedModel(), budget={"max_usd": cap}).report
    assert report.cost_usd <= cap
    assert not any(call.details.get("over_reservation") for call in spans(report, "model"))


def test_a_fallbacks_reply_replays_as_the_fallbacks_and_never_as_the_first_models():
    old = attempt(failing(Unavailable("down")), ScriptedModel())
    new = attempt(None, None, [old.tape]).report
    assert (new.markdown, new.cost_usd) == (old.report.markdown, old.report.cost_usd)
    assert spans(new, "model")[-1].details["fallback_for"] == "scripted"
    with pytest.raises(Unrecorded):
        attempt(None, None, [old.tape], model={"max_retries": 4})


def test_a_conversation_is_fitted_to_the_model_that_takes_it_over():
    def thinking(request):
        said = competent(request)
        return replace(said, message=replace(said.message, thinking="signed by the fallback"))

    async def main():
        second = ScriptedModel(triage=thinking)
        loaded = paired(Config(), failing(Unavailable("down")), second, reasoning_tokens=500)
        caller, ledger = (
            Caller(loaded.endpoints, Prompts(), Trace(), 0),
            Ledger(Amount.of(1, 10**6)),
        )
        request = caller.request("triage", "triage", {"question": world.NARROW}, 300)
        own = (await caller.send(request, ledger)).message
        foreign = replace(own, content="x" * 9_000, thinking="signed by the first model")
        request = replace(request, messages=(*request.messages, own, foreign))
        await caller.send(request, ledger)
        sent = second.requests[-1]
        assert [message.thinking for message in sent.messages[2:]] == [own.thinking, ""]
        assert sent.max_tokens == 800

        # By the first model's count this would fit, and by its length it might not.
        long = replace(request, messages=(*request.messages[:2], replace(foreign, thinking="")))
        with pytest.raises(BudgetExhausted):
            await caller.send(long, Ledger(Amount.of(0.06, 10**6)), Measured(long, Usage(100, 0)))
        await caller.send(long, Ledger(Amount.of(0.06, 10**6)), Measured(long, Usage(100, 0), True))

    on_virtual_time(main())


def configured(*flags):
    model = {"name": "openai/a", **PRICED, "fallback": {"name": "openai/b", **PRICED}}
    given = [setting for flag in flags for setting in parse_setting(flag)]
    return build_config(flatten("research.toml", {"model": model}) + given)


def test_a_fallback_belongs_to_the_model_that_it_was_given_for():
    config = configured(
        "roles.lead=openai/big", "roles.worker.fallback.max_retries=0", "roles.triage.fallback=x/y"
    )
    triage, lead, worker, verifier = (config.model_for(role).fallback for role in ROLES)
    assert (triage, lead) == (ModelConfig(name="x/y"), None)
    assert worker == verifier.model_copy(update={"max_retries": 0}) and worker.input_price == 1
    assert Config.model_validate_json(config.model_dump_json()) == config
    assert configured("model=openai/other").model.fallback is None
    assert configured("model.fallback=openai/c").model.fallback.input_price is None
    assert "fallback" not in Config(roles={"lead": "x/y"}).model_dump_json()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("model.fallback=openai/c", "--set model.fallback.input_price"),
        ("model.fallback.api_key_env=NO_SUCH_KEY", "model.fallback.api_key_env names a variable"),
        ("model.fallback.context_tokens=8000", "Lower model.context_tokens"),
        ("roles.worker.actions=json", "roles.worker.fallback.actions"),
        ("model.fallback=builtin/extractive", "needs a name"),
        ("roles.lead={name='x/y', fallback={max_retries=1}}", "needs a name"),
        ("roles.lead={name='builtin/extractive', fallback='x/y'}", "has no outages"),
        ("model.fallback.fallback=x/y", "not a setting"),
    ],
)
def test_a_fallback_that_could_not_take_over_is_refused_before_any_call(flag, cause):
    with pytest.raises(InputError, match=cause):
        open_endpoints(configured(flag))
