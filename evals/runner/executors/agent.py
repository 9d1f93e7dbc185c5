"""Puts a task to an agent other than the pipeline, or takes a report that already exists."""

import asyncio
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inspect_ai.log import transcript

from evals.arms.agent import Agent, AgentRequest
from evals.arms.errors import Down, Outage
from evals.arms.gateway.meter import Meter, ServedModels
from evals.arms.gateway.routes import needless_keys, stand_in_keys
from evals.arms.spend import with_spend
from evals.arms.tools import Tools
from evals.grading.addresses import Addresses
from evals.reading import read_report
from evals.runner.attempt import for_repeat
from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.journal import SampleResult
from evals.runner.planned import PlannedRun
from evals.runs.answer import AgentAnswer, BadReply
from evals.runs.recording import read_tapes
from research_system import FatalError, InputError
from research_system.masking import mask, mask_message
from research_system.models.catalog import listing_of
from research_system.recording.tape import Unrecorded
from research_system.text import encodable, one_line
from research_system.tools.corpus import Corpus

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_SECONDS_TO_STOP = 1.0


class AgentExecutor(Executor):
    name = "agent"

    def __init__(self, agent: Agent, run: PlannedRun) -> None:
        self._agent, self._config, self._folder = agent, run.setup.config, run.folder.resolve()
        self._corpus = run.setup.suite.corpus or Corpus([])
        self._tapes = read_tapes(run.recordings)
        self._served: ServedModels = {}
        if agent.info.kind != "reports":
            # Now, or the first tasks would be timed with the index and the table of prices.
            self._corpus.prepare(self._config.tools.embeddings)
            listing_of(self._config.model.name)

    async def execute(self, sample: ActiveSample) -> None:
        """Only an agent that was not reached is asked again: a crash gets no second chance."""
        config = for_repeat(self._config, sample.state.epoch)
        tapes = [tape for tape in self._tapes.get(sample.key, ()) if tape]
        if not (sample.may_call or tapes or self._agent.info.kind == "reports"):
            raise Unrecorded("agent")
        for retries in range(config.model.max_retries + 1):
            meter = await Meter.open(config, tapes, sample.may_call, self._served)
            job = AgentRequest(sample.state, sample.generate, meter, Tools(meter, self._corpus))
            try:
                answer = await self._answer(job)
                break
            except Down as down:
                if retries == config.model.max_retries:
                    why = mask_message(str(down)).rstrip(".")
                    raise Outage(f"{self._agent.info.name} is down: {why}.") from None
                usual = _FIRST_WAIT * 2**retries
                await asyncio.sleep(min(_LONGEST_WAIT, max(down.retry_after, usual)))
            finally:
                sample.live_usd += meter.live_usd
        sample.live_usd += max((answer.usd or 0.0) - meter.ledger.spent.usd, 0.0)
        answer = AgentAnswer.model_validate_json(mask(answer.model_dump_json()))
        sample.result = SampleResult(answer=answer, tape=meter.player.tape)

    @contextmanager
    def running(self) -> Iterator[None]:
        keys = needless_keys(self._config.model, replaying=bool(self._tapes))
        with stand_in_keys(keys), self._agent.running():
            yield

    async def _answer(self, job: AgentRequest) -> AgentAnswer:
        agent = self._agent
        if agent.info.kind == "reports":
            answer = await agent.ask(job)
        else:
            answer = with_spend(await _asked(agent, job), job)
            # An agent's word does not replace a page that the harness has itself.
            in_corpus = Addresses.of(self._corpus.pages).find
            answer.sources = [source for source in answer.sources if not in_corpus(source.url).urls]
            used_tools = bool(answer.searches or answer.fetches)
            answer.had_only_corpus = used_tools and not (job.config.live or answer.sources)
        if agent.files:
            agent.files.save(self._folder)
            if agent.files.edited:
                raise FatalError(
                    f"{agent.files.edited} changed during the run, which would mix two versions of"
                    " the agent. Undo that to resume, or name a new folder with --out."
                )
        if job.config.live and not answer.pages:
            brought = Addresses({source.url: source for source in answer.sources if source.text})
            claims = read_report(answer.markdown).claims
            cited = dict.fromkeys(url for claim in claims for url in claim.urls)
            answer.pages = await job.tools.web_pages(u for u in cited if not brought.find(u).urls)
            answer = answer.model_copy(update=job.tools.web_counts())
        return answer


async def _asked(agent: Agent, job: AgentRequest) -> AgentAnswer:
    meter, limit, began = job.meter, job.config.budget.max_seconds, time.monotonic()
    # In a task of its own, so that an agent that ignores being cancelled cannot hold the run.
    asking = asyncio.create_task(_contained(agent, job))
    ended: list[asyncio.Future[Any]] = [asking, asyncio.wrap_future(meter.stop)]
    try:
        await asyncio.wait(ended, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        seconds, silence = time.monotonic() - began, meter.silence
    finally:
        is_cut_off = asking.cancel()
        await meter.close(cut_off=is_cut_off)
        await asyncio.wait([asking], timeout=_SECONDS_TO_STOP)
    error = asking.exception() if asking.done() and not asking.cancelled() else None
    # What the agent raised is then only the echo of a refusal.
    if fault := meter.fault or (None if is_cut_off or meter.hit_cap else error):
        raise fault
    if is_cut_off and silence > limit / 2:
        raise Down(f"its model's provider gave no reply for {silence:.0f} s")
    if meter.broken:
        raise Down(f"a reply broke off. {next(iter(meter.broken.values()))}")
    answer = AgentAnswer(status="failed") if is_cut_off or error else asking.result()
    if (is_cut_off and not meter.stop.done()) or seconds > limit:
        timed_out = f"It timed out after {limit:g} s."
        answer = AgentAnswer(status="failed", error=timed_out, hit_other_limit=1)
    elif meter.hit_cap:
        answer.status = "partial" if answer.status in ("done", "partial") else "failed"
        answer.error = f"It reached its cap of {job.config.budget.max_usd:g} USD."
    return answer.model_copy(update={"seconds": round(seconds, 4)})


async def _contained(agent: Agent, job: AgentRequest) -> AgentAnswer:
    try:
        return await agent.ask(job)
    except (FatalError, InputError) as error:
        # Inspect logs the traceback of what ends a run.
        raise type(error)(mask_message(str(error))) from None
    except Down:
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        cause = str(error) if isinstance(error, BadReply) else f"{type(error).__name__}: {error}"
        transcript().info(mask_message(encodable(traceback.format_exc())), source="crash")
        return AgentAnswer(status="crashed", error=mask_message(encodable(one_line(cause)))[:500])
