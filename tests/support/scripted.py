"""Running the pipeline in process, with a scripted model and a clock that never waits."""

import asyncio
import inspect
import json
import selectors

from research_system.budget import Price, Usage
from research_system.config import ROLES, Config
from research_system.models.catalog import Endpoint
from research_system.models.protocol import Message, Reply, ToolCall
from research_system.pipeline.run import run
from research_system.pipeline.task import Resources, Task
from research_system.prompts import Prompts
from research_system.tools.corpus import Corpus
from tests.support.openai_server import as_text
from tests.support.policy import decide
from tests.support.world import PAGES

_PROMPTS = Prompts()


def payload(request):
    return json.loads(request.messages[1].content)


def reply(request, content="", calls=()):
    """A reply as a provider gives it: four bytes a token, and cut off at `max_tokens`."""
    calls = [ToolCall(f"call_{n}", name, as_text(given)) for n, (name, given) in enumerate(calls)]
    message = Message("assistant", as_text(content), tuple(calls))
    written = message.size // 4
    usage = Usage(request.estimated_tokens, min(written, request.max_tokens))
    return Reply(message, usage, truncated=written > request.max_tokens)


def competent(request):
    messages = [(message.role, message.content) for message in request.messages]
    return reply(request, *decide(request.step, messages, [tool.name for tool in request.tools]))


class ScriptedModel:
    """Follows the policy, except at the steps given: `ScriptedModel(verify=function)`.

    The function, plain or async, takes the request. It returns a `Reply`, the content (text or
    dict), a list of (tool, arguments), or None to follow the policy.
    """

    def __init__(self, **steps):
        self.steps = steps
        self.requests = []

    def asked(self, step):
        return [request for request in self.requests if request.step == step]

    async def complete(self, request):
        self.requests.append(request)
        said = self.steps.get(request.step, lambda _: None)(request)
        said = await said if inspect.isawaitable(said) else said
        if said is None or isinstance(said, Reply):
            return said or competent(request)
        return reply(request, calls=said) if isinstance(said, list) else reply(request, said)


def resources(config, model, pages=PAGES):
    """Every role played by `model`, at its configured price or else 1 and 5 USD a million."""
    endpoints = {}
    for role in ROLES:
        own = config.model_for(role).model_copy(update={"name": "scripted"})
        given, output = (1, 5) if own.input_price is None else (own.input_price, own.output_price)
        price = Price(given, output, given)
        endpoints[role] = Endpoint(model, own, price, own.context_tokens or 32_000)
    return Resources(endpoints, _PROMPTS, pages if isinstance(pages, Corpus) else Corpus(pages))


def investigate(
    question, model=None, /, *, mode="auto", pages=PAGES, user=(), real_time=False, **settings
):
    """The report of one task. `settings` are those of `Config`, and `user` is set on the task."""
    config = Config(**settings)

    async def main():
        task = Task(question, config, resources(config, model or ScriptedModel(), pages))
        vars(task).update(user)
        return await run(task, mode)

    return (asyncio.run if real_time else on_virtual_time)(main())


def spans(report, kind=None, name=None):
    return [s for s in report.trace if kind in (None, s.kind) and name in (None, s.name)]


def on_virtual_time(coroutine):
    with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        return runner.run(coroutine)


class _Clock(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and no timer would wake one"
        self.now += timeout
        return []


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._virtual = _Clock()
        super().__init__(self._virtual)

    def time(self):
        return self._virtual.now
