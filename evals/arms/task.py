"""An agent on a suite, as an Inspect task with the pipeline's scorers."""

import asyncio
import time
import traceback
from pathlib import Path

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, solver

from evals.arms.agent import Agent, Job
from evals.arms.answer import Answer, BadReply
from evals.arms.errors import Down
from evals.arms.inspect_solver import measured
from evals.arms.tools import Tools
from evals.grading.addresses import Addresses
from evals.preparation import Setup
from evals.reading import read_report
from evals.runs.attempt import for_repeat
from evals.runs.journal import Journal
from evals.runs.outages import Outage
from evals.solver import Research
from evals.tasks import sample_metadata, scorers_of
from research_system import FatalError, InputError
from research_system.text import encodable, one_line
from research_system.tools.corpus import Corpus

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_SECONDS_TO_STOP = 1.0


def agent_task(setup: Setup, agent: Agent, repeats: int, journal: Path) -> Task:
    """Its samples get their checklists only once the agent has answered."""
    questions = {question.id: question for question in setup.suite.questions}
    corpus, finished = setup.suite.corpus or Corpus([]), Journal(journal)
    if agent.info.kind != "reports":
        corpus.prepare()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        key = (str(state.sample_id), state.epoch)
        if (answer := finished.read_as(Answer, *key)) is None:
            config = for_repeat(setup.config, state.epoch)
            answer = await _answer(
                agent, Job(state, generate, config, Tools(config, corpus)), corpus
            )
            finished.write(*key, answer)
        state.metadata = sample_metadata(setup, questions[key[0]])
        state.store_as(Research).answer = answer
        state.output = ModelOutput.from_content(str(state.model), answer.markdown)
        if not state.messages or state.messages[-1].text != answer.markdown:
            state.messages.append(state.output.message)
        return state

    @solver(name="external")
    def external(name: str) -> Solver:
        return solve

    samples = [Sample(id=id, input=question.question) for id, question in questions.items()]
    return Task(
        dataset=MemoryDataset(samples, name=setup.suite.name),
        solver=external(agent.info.name),
        scorer=scorers_of(setup),
        epochs=repeats,
        description=setup.suite.note or None,
    )


async def _answer(agent: Agent, job: Job, corpus: Corpus) -> Answer:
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
            job = Job(job.state, job.generate, job.config, Tools(job.config, corpus))
            retries += 1
    if job.config.live and not answer.pages:
        brought = Addresses({source.url: source for source in answer.sources if source.text})
        cited = dict.fromkeys(url for c in read_report(answer.markdown).claims for url in c.urls)
        answer.pages = await job.tools.web_pages(u for u in cited if not brought.find(u).urls)
        answer = answer.model_copy(update=job.tools.web_counts())
    return answer


async def _try(agent: Agent, job: Job, corpus: Corpus) -> Answer:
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
        answer = Answer(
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


async def _contained(agent: Agent, job: Job) -> Answer:
    try:
        return await agent.ask(job)
    except (Down, FatalError, InputError):
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        cause = str(error) if isinstance(error, BadReply) else f"{type(error).__name__}: {error}"
        transcript().info(encodable(traceback.format_exc()), source="crash")
        return Answer(status="crashed", error=encodable(one_line(cause))[:500])
