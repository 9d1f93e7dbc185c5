"""Tries each model, search provider and judge of a config with a few tiny calls."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Literal

from pydantic import BaseModel

from evals.judges import JudgeConfig, SupportItem, load_judge
from evals.judges.choice import choose_judge, writer_of
from evals.judges.config import LOCAL
from evals.judges.nli.extra import require_extra
from evals.judges.spending import CapReached, SpendCap, judging_under
from research_system import Config, FatalError, InputError
from research_system.budget import Amount, BudgetExhausted, Ledger
from research_system.config import ROLES, ModelConfig
from research_system.models.caller import Caller
from research_system.models.catalog import Endpoint, listing_of, open_endpoint
from research_system.models.protocol import Message, ModelError, Request, Transient
from research_system.models.schemas import parse, schema_of
from research_system.prompts import Prompts
from research_system.tools.web import check_web
from research_system.tools.web.search import Searcher
from research_system.trace import Trace

NOTICE = timedelta(days=60)
"""How long before a model's end that is a fault."""

_ANSWER_TOKENS = 100
_JUDGE_THINKING_TOKENS = 1_024
_PAIR = SupportItem("The ferry holds 240 cars.", "There is room for 240 cars on the ferry.")


@dataclass(frozen=True)
class Checkup:
    subject: str
    check: str
    outcome: Literal["ok", "failed", "skipped"]
    detail: str
    """What was found. For a failure, also how to fix it."""


class _Answer(BaseModel):
    answer: int


class _LookUp(BaseModel):
    """Look up a number by its name."""

    name: str


class Doctor:
    def __init__(self, config: Config, judge: JudgeConfig, max_usd: float) -> None:
        self._config, self._judge = config, judge
        self.ledger = Ledger(Amount.of(max_usd, 10**6))

    async def checkups(self) -> AsyncIterator[Checkup]:
        config = self._config
        sections = {
            config.model_for(role): f"roles.{role}" if role in config.roles else "model"
            for role in ROLES
        }
        sections |= {m.fallback: f"{own}.fallback" for m, own in sections.items() if m.fallback}
        for model, section in sections.items():
            async for checkup in self._model(model, section):
                yield checkup
        for name in config.web.search:
            yield await _try(name, "search", partial(self._search, name))
        if not config.live:
            yield Checkup("web", "search", "skipped", "It is off; web.search turns it on.")
        yield await _try(self._judge.name, "judge", self._judging)

    async def _model(self, model: ModelConfig, section: str) -> AsyncIterator[Checkup]:
        name = model.name
        try:
            endpoint = open_endpoint(model.model_copy(update={"max_retries": 1}), section)
        except InputError as error:
            yield Checkup(name, "price" if "price" in str(error) else "key", "failed", str(error))
            return
        if endpoint.embedded:
            yield Checkup(name, "model", "ok", "It is a set of rules, and needs no key.")
            return
        yield _price(endpoint)
        if ends := listing_of(name).ends:
            soon = ends - date.today() <= NOTICE
            fix = f" Choose a newer model in {section}.name." * soon
            yield Checkup(name, "lifetime", "failed" if soon else "ok", f"It ends on {ends}.{fix}")
        trace = Trace(nullcontext)
        caller = Caller(dict.fromkeys(ROLES, endpoint), Prompts(), trace, 0)
        yield (key := await _try(name, "key", partial(self._hello, caller, endpoint)))
        if key.outcome != "ok":
            return
        fix = "The server must be able to give JSON; choose another model."
        yield await _try(name, "structured output", partial(self._structured, caller), fix)
        if model.actions == "tools":
            fix = f"For a model that cannot call tools, use --set {section}.actions=json."
            yield await _try(name, "tools", partial(self._tools, caller), fix)
        if any("estimated" in span.details and not span.error for span in trace.spans):
            detail = "The server reports no token counts, so costs are estimates. Turn them on."
            yield Checkup(name, "usage", "failed", detail)

    async def _hello(self, caller: Caller, endpoint: Endpoint) -> str:
        reply = await caller.send(_request("Reply with JSON only.", "What is 3 + 4?"), self.ledger)
        unsent = "".join(f" It takes no such {key}, which is not sent." for key in endpoint.unsent)
        return f"It answered as {reply.served_by or endpoint.config.name}.{unsent}"

    async def _structured(self, caller: Caller) -> str:
        request = _request('Reply with JSON only: {"answer": NUMBER}', "What is 3 + 4?")
        await caller.structured(request, _Answer, self.ledger)
        return "It gave JSON in the form that was asked for."

    async def _tools(self, caller: Caller) -> str:
        request = _request("Use the tool, then answer.", "Look up the number named x.")
        request = replace(request, tools=(schema_of(_LookUp, "look_up"),))
        said = (await caller.send(request, self.ledger)).message
        if not said.tool_calls:
            raise ModelError("it called no tool")
        parse(said.tool_calls[0].arguments, _LookUp)
        results = (Message("tool", "7", tool_call_id=call.id) for call in said.tool_calls)
        request = replace(request, messages=(*request.messages, said, *results))
        await caller.send(request, self.ledger)
        return "It called a tool, and took the result."

    async def _search(self, name: str) -> str:
        web = self._config.web.model_copy(update={"search": (name,), "max_retries": 0})
        config = self._config.model_copy(update={"web": web, "sources": ()})
        searcher = Searcher(config, check_web(config), Trace(nullcontext), None)
        if not (hits := await searcher.search("history of the bicycle", self.ledger)):
            raise ModelError("it found no page for a common query; check its settings")
        return f"It found {len(hits)} pages."

    async def _judging(self) -> str:
        config = choose_judge(self._judge, [writer_of(self._config)]).config
        if config.name == "nli":
            require_extra()
        if config.name in LOCAL:
            return f"It is {config.name}, which is free and is installed."
        thinking = min(config.reasoning_tokens or _JUDGE_THINKING_TOKENS, _JUDGE_THINKING_TOKENS)
        brief = {"cache": False, "reasoning_tokens": thinking, "max_retries": 1}
        with judging_under(cap := SpendCap(self.ledger.left.usd)):
            try:
                [judgment] = await load_judge(config.model_copy(update=brief)).support([_PAIR])
            finally:
                self.ledger.charge("judge", Amount.of(cap.spent, 0))
        if not judgment.supported:
            raise ModelError(
                f"{config.name} did not accept a plainly true claim ({judgment.reason}); name"
                " another with --judge, such as nli"
            )
        return f"It is {config.name}, which accepted a true claim."


def _request(instruction: str, question: str) -> Request:
    messages = Message("system", instruction), Message("user", question)
    return Request("worker", "triage", messages, _ANSWER_TOKENS, 0)


def _price(endpoint: Endpoint) -> Checkup:
    price = endpoint.price
    source = "LiteLLM's table" if endpoint.config.input_price is None else "your settings"
    detail = f"{price.input:g} USD in and {price.output:g} out for a million tokens, by {source}."
    return Checkup(endpoint.config.name, "price", "ok", detail)


async def _try(
    subject: str, check: str, work: Callable[[], Awaitable[str]], fix: str = ""
) -> Checkup:
    try:
        return Checkup(subject, check, "ok", await work())
    except (BudgetExhausted, CapReached):
        return Checkup(subject, check, "skipped", "It might pass the cap; raise --max-usd.")
    except Transient as error:
        detail = f"{str(error).rstrip('.')}. Check the address and the network, or try again later."
        return Checkup(subject, check, "failed", detail)
    except (InputError, FatalError) as error:
        return Checkup(subject, check, "failed", str(error))
    except ModelError as error:
        return Checkup(subject, check, "failed", f"{str(error).rstrip('.')}. {fix}".strip())
