"""A Python callable as an arm."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, AsyncExitStack

from evals.arms.agent import Agent, AgentRequest
from evals.arms.code import Code
from evals.arms.gateway.server import serving
from evals.runs.answer import AgentAnswer
from research_system import InputError
from research_system.files import Json

_OFFERED = ("search", "fetch", "max_usd", "max_seconds", "seed")


class FunctionAgent(Agent):
    def __init__(self, code: Code, function: Callable[..., object]) -> None:
        self.info, self._code, self._function = code.info("callable"), code, function
        self.files = code.scope.files
        signature = inspect.signature(function)
        takes_all = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        self._wanted = [name for name in _OFFERED if takes_all or name in signature.parameters]
        self._wanted += ["llm"] * ("llm" in signature.parameters)
        try:
            signature.bind("", **dict.fromkeys(self._wanted))
        except TypeError as error:
            raise InputError(
                f"{self.info.name}: {error}. An agent takes the question, and by name any of"
                f" {', '.join(_OFFERED)} and llm."
            ) from error
        entries = (function, inspect.unwrap(function), type(function).__call__)
        self._is_async = any(map(inspect.iscoroutinefunction, entries))

    def running(self) -> AbstractContextManager[object]:
        return self._code.importable()

    async def ask(self, job: AgentRequest) -> AgentAnswer:
        tools = job.tools if self._is_async else _Blocking(job)
        offered: dict[str, object] = {"search": tools.search, "fetch": tools.fetch, **job.terms}

        def call() -> object:
            return self._function(job.state.input_text, **{n: offered[n] for n in self._wanted})

        async with AsyncExitStack() as stack:
            if "llm" in self._wanted:
                offered["llm"] = (
                    await stack.enter_async_context(serving(job.meter, job.tools))
                ).llm
            with self._code.scope.entered(job.meter):
                reply = call() if self._is_async else await _in_thread(call)
                return AgentAnswer.of(await reply if inspect.isawaitable(reply) else reply)


class _Blocking:
    """The tools for code that runs in a thread."""

    def __init__(self, job: AgentRequest) -> None:
        self._tools, self._submit = job.tools, job.meter.submit

    def search(self, query: str) -> Json:
        """Search the sources. Gives the best passages of each matching page."""
        return self._submit(self._tools.search(query)).result()

    def fetch(self, url: str, offset: int = 0) -> Json:
        """Read a page from an offset; 0 is its start."""
        return self._submit(self._tools.fetch(url, offset)).result()


async def _in_thread(call: Callable[[], object]) -> object:
    """Not `asyncio.to_thread`: a call that hangs must not keep the command from ending."""
    done: Future[object] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result(call())
        except (StopIteration, SystemExit, KeyboardInterrupt) as error:
            # An event loop would act on these itself.
            done.set_exception(RuntimeError(f"it raised {error!r}"))
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(done)
