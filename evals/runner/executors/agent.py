"""Puts a task to an agent other than the pipeline, or takes a report that already exists."""

import asyncio
import time
import traceback
from contextlib import AbstractContextManager

from inspect_ai.log import transcript

from evals.arms.agent import Agent, AgentRequest
from evals.arms.errors import Down, Outage
from evals.arms.inspect_solver import measured
from evals.arms.tools import Tools
from evals.grading.addresses import Addresses
from evals.reading import read_report
from evals.runner.attempt import for_repeat
from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.journal import SampleResult
from evals.runs.answer import AgentAnswer, BadReply
from evals.runs.preparation import Setup
from research_system import FatalError, InputError
from research_system.text import encodable, one_line
from research_system.tools.corpus import Corpus

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_SECONDS_TO_STOP = 1.0


class AgentExecutor(Executor):
    name = "agent"

    def __init__(self, agent: Agent, setup: Setup) -> None:
        self._agent, self._config = agent, setup.config
        self._corpus = setup.suite.corpus or Corpus([])
        if agent.info.kind != "reports":
            self._corpus.prepare()

    async def execute(self, sample: ActiveSample) -> None:
        config = for_repeat(self._config, sample.state.epoch)
        job = AgentRequest(sample.state, sample.generate, config, Tools(config, self._corpus))
        sample.result = SampleResult(answer=await _answer(self._agent, job, self._corpus))

    def running(self) -> AbstractContextManager[object]:
        return self._agent.running()


async def _answer(agent: Agent, job: AgentRequest, corpus: Corpus) -> AgentAnswer:
    """Only an agent that was not reached is asked again: a crash gets no second chance."""
    retries = 0
    while True:
        try:
            answer = await _try(agent, job, corpus)
            break
        except Down as down:
            if retries == job.config.model.max_retries:
                raise Outage(f"{agent.info.name} is down: {str(down).rstrip('.')}.") from None
            await asyncio.sleep(min(_LONGEST_WAIT, max(down.retry_after, _FIRST_WAIT * 2**retries)))
            job = AgentRequest(job.state, job.generate, job.config, Tools(job.config, corpus))
            retries += 1
    if job.config.live and not answer.pages:
        brought = Addresses({source.url: source for source in answer.sources if source.text})
        cited = dict.fromkeys(url for c in read_report(answer.markdown).claims for url in c.urls)
        answer.pages = await job.tools.web_pages(u for u in cited if not brought.find(u).urls)
        answer = answer.model_copy(update=job.tools.web_counts())
    return answer


async def _try(agent: Agent, job: AgentRequest, corpus: Corpus) -> AgentAnswer:
    if agent.info.kind == "reports":
        return await agent.ask(job)
    limit, began = job.config.budget.max_seconds, time.monotonic()
    # In a task of its own, so that an agent that ignores being cancelled cannot hold the run.
    asking = asyncio.create_task(_contained(agent, job))
    try:
        await asyncio.wait([asking], timeout=limit)
        seconds = time.monotonic() - began
    finally:
        job.tools.close()
        if late := asking.cancel():
            await asyncio.wait([asking], timeout=_SECONDS_TO_STOP)
    answer = None if late else asking.result()
    if job.tools.fault:
        raise job.tools.fault
    if answer is None or seconds > limit:
        answer = AgentAnswer(
            status="failed", error=f"It timed out after {limit:g} s.", hit_other_limit=1
        )
    seen = measured()
    # Inspect sees only the calls that go through it, so an agent may know of more.
    seen = {k: v for k, v in seen.items() if getattr(answer, k) is None}
    seen |= job.tools.counts() | {"seconds": round(seconds, 4)}
    answer = answer.model_copy(update=seen | {"hit_other_limit": answer.hit_other_limit or 0})
    if answer.usd is not None:
        answer.usd += job.tools.usd
    # An agent's word does not replace a page that the harness has itself.
    in_corpus = Addresses.of(corpus.pages).find
    answer.sources = [source for source in answer.sources if not in_corpus(source.url).urls]
    used_tools = bool(answer.searches or answer.fetches)
    answer.had_only_corpus = used_tools and not (job.config.live or answer.sources)
    return answer


async def _contained(agent: Agent, job: AgentRequest) -> AgentAnswer:
    try:
        return await agent.ask(job)
    except (Down, FatalError, InputError):
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        cause = str(error) if isinstance(error, BadReply) else f"{type(error).__name__}: {error}"
        transcript().info(encodable(traceback.format_exc()), source="crash")
        return AgentAnswer(status="crashed", error=encodable(one_line(cause))[:500])
