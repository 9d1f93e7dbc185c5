"""CPU per model call: the pipeline against a bare Inspect solver that makes the same calls.

./run python benchmarks/overhead.py

The embedded model's replies are recorded once. Both solvers then get them from a table, at no
latency. The bare solver keeps its message ids from call to call, which is Inspect's cheapest way.
The pipeline's figure includes its searches, its ledger and its trace. Nothing is scored.
Both collect garbage at the rate of a real run.
"""

import gc
import statistics
import sys
import tempfile
import time

import inspect_ai
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, read_eval_log
from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, get_model, modelapi
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolChoice, ToolInfo

from evals.runner.evaluation import rarer_collections
from evals.runner.task import pipeline_task
from evals.runs.preparation import prepare
from research_system.config import Mode
from research_system.settings import flatten

QUESTIONS = 20
ROUNDS = 5
TARGET = 1.5
# No limit binds, so that the recording and the replay make the same calls.
SETTINGS = {
    "budget": {"max_usd": 5.0},
    "model": {"input_price": 1.0, "output_price": 5.0, "context_tokens": 16_000},
}

calls: dict[str, list[ModelEvent]] = {}
replies: dict[object, ModelOutput] = {}


def key(messages: list[ChatMessage], config: GenerateConfig) -> object:
    return config.seed, len(messages), messages[1].content, messages[-1].content


@modelapi(name="table")
class Table(ModelAPI):
    answered = 0

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        reply = replies[key(input, config)]
        Table.answered += 1
        return reply.model_copy()


@solver
def bare() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        for call in calls[str(state.sample_id)]:
            await get_model().generate(call.input, tools=call.tools, config=call.config)
        return state

    return solve


def evaluate(task: inspect_ai.Task, model: str, folder: str, other: Solver | None) -> EvalLog:
    return inspect_ai.eval(
        task,
        model=model,
        solver=other,
        score=False,
        display="none",
        log_dir=folder,
        log_realtime=False,
        log_header_only=True,
        max_samples=1,
        ctl_server=False,
    )[0]


def milliseconds_per_call(task: inspect_ai.Task, folder: str, other: Solver | None) -> float:
    # Or one solver would pay for collecting the garbage of the other.
    gc.collect()
    Table.answered, start = 0, time.process_time()
    with rarer_collections():
        evaluate(task, "table/replay", folder, other)
    spent = time.process_time() - start
    if Table.answered != sum(map(len, calls.values())):
        sys.exit("The replay did not make the recorded calls.")
    return 1000 * spent / Table.answered


def compare(arm: Mode, folder: str) -> float:
    setup = prepare("release", flatten("benchmark", SETTINGS), limit=QUESTIONS)
    task = pipeline_task(setup, arm, repeats=1)
    recorded = evaluate(task, "builtin/extractive", folder, None)
    for sample in read_eval_log(recorded.location, resolve_attachments="full").samples or ():
        own = [event for event in sample.events if isinstance(event, ModelEvent)]
        calls[str(sample.id)] = own
        replies.update({key(call.input, call.config): call.output for call in own})
    rounds = [
        [milliseconds_per_call(task, folder, other) for other in (None, bare())]
        for _ in range(ROUNDS)
    ]
    ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(
        f"{arm:<6} {Table.answered} calls: pipeline {ours:.2f} ms, bare {theirs:.2f} ms,"
        f" ratio {ours / theirs:.2f} (target {TARGET:g})"
    )
    return float(ours / theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(max(compare("single", scratch), compare("multi", scratch)) > TARGET)
