"""One run as one Inspect evaluation, from its plan to its finished folder."""

import ast
import gc
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.solver import Solver, TaskState, solver

from evals.arms.errors import Outage
from evals.judges.spending import SpendCap, judging_under
from evals.runner import logs
from evals.runner.executors.agent import AgentExecutor
from evals.runner.executors.base import Executor
from evals.runner.executors.live import LiveExecutor
from evals.runner.executors.replay import ReplayExecutor
from evals.runner.inspect_models import inspect_name
from evals.runner.planned import PlannedRun
from evals.runner.scorers.context import ScoringContext, scoring_in
from evals.runner.solver import Research, ResearchSolver
from evals.runner.spending import RunBudget
from evals.runner.stopping import EarlyStopper
from evals.runner.task import build_task
from evals.runs.folder import Run, load_run
from evals.runs.preparation import sample_metadata
from evals.runs.recording import ModelCalls, TaskKey
from evals.runs.writing import ScoredSample, write_rows, write_tapes
from research_system import FatalError
from research_system.masking import mask

RESUME = "Finished tasks are kept; repeat the command to resume."
# Inspect holds this many whole transcripts in memory between writes.
_LOG_BUFFER = 50

OnTask = Callable[[float], None]
"""Is told what each finished task cost."""


class Unfinished(FatalError):
    """The run ended before its last task. Those that it finished are in its journal."""

    def __init__(self, message: str, tasks: Sequence[ScoredSample], calls: ModelCalls) -> None:
        super().__init__(message)
        self.tasks = tasks
        """Those that were scored."""
        self.calls = calls
        """Of all that were finished."""


def evaluate(
    run: PlannedRun, concurrency: int, on_task: OnTask, executor: Executor | None = None
) -> Run:
    """Do the tasks that are left. Raises `Unfinished`, `Outage` or another `FatalError`."""
    if not run.finished:
        # What a user's scorer prints must not land in the output of --json.
        quiet = redirect_stdout(sys.stderr) if run.setup.scorers else nullcontext()
        with rarer_collections(), quiet:
            _Evaluation(run, executor or _executor_of(run), concurrency, on_task).complete()
    shutil.rmtree(run.journal.folder, ignore_errors=True)
    return load_run(run.folder)


def _executor_of(run: PlannedRun) -> Executor:
    if run.agent:
        return AgentExecutor(run.agent, run)
    if run.recordings:
        return ReplayExecutor(run)
    return LiveExecutor(run.manifest.mode, run.setup.stage, run.setup.config, run.setup.source)


class _Evaluation:
    def __init__(
        self, run: PlannedRun, executor: Executor, concurrency: int, on_task: OnTask
    ) -> None:
        self._run, self._executor, self._on_task = run, executor, on_task
        self._epochs = max(repeat for _, repeat in run.task_keys)
        self._at_once = run.manifest.suite.questions * self._epochs if run.looks else concurrency
        cap = SpendCap(run.max_total_usd, run.journal.spent(), run.journal.pay)
        self._budget = RunBudget(cap, run.no_calls)
        self._stopper = EarlyStopper(run.task_keys, run.looks, self._budget, concurrency)
        self._solver = ResearchSolver(
            executor, run.manifest.max_usd, run.journal, self._budget, sample_metadata(run.setup)
        )
        self._scored: set[TaskKey] = set()
        self._calls: Counter[str] = Counter()

    def complete(self) -> None:
        run, log = self._run, self._write_log()
        keys = [key for key in run.task_keys if key in self._scored]
        tasks = logs.scored_samples(log, keys, run.setup.suite.questions, run.journal)
        if len(keys) < run.tasks:
            so_far = list(tasks)
            if run.record:  # So that another run can replay what this one paid for.
                write_tapes(run.folder, so_far)
            why = self._stopper.reason or self._budget.shortfall(len(keys), run.tasks)
            raise Unfinished(why or RESUME, so_far, ModelCalls(**self._calls))
        try:
            self._solver.outages.check_end()
        except Outage as outage:
            raise Outage(f"{outage}\n{RESUME}") from None
        write_rows(run.folder, tasks, record=run.record)

    def _write_log(self) -> Path:
        run, config = self._run, self._run.setup.config
        log_dir = run.folder.resolve() / "logs"
        for earlier in sorted(log_dir.glob("*.eval")):
            (log_dir / "interrupted").mkdir(exist_ok=True)
            earlier.rename(log_dir / "interrupted" / earlier.name)
        task = build_task(
            run.setup,
            self._named_solver(),
            self._epochs,
            name=run.manifest.arm,
            cleanup=self._after_sample,
            early_stopping=self._stopper,
        )
        agent = run.agent
        # The pipeline's tasks may be done again after an outage, so their scores are not kept.
        kept = run.journal if agent else None
        context = ScoringContext(kept, self._executor.judge, self._budget)
        with self._executor.running(), scoring_in(context), judging_under(self._budget.cap):
            model = agent.model(config) if agent else inspect_name(config.model.name)
            written = inspect_ai.eval(
                task,
                model=model or "none/none",
                log_dir=str(log_dir),
                log_format="eval",
                display="none",
                max_samples=self._at_once,
                log_realtime=False,
                log_buffer=_LOG_BUFFER,
                log_header_only=True,
                score_display=False,
                ctl_server=False,
            )
        for log in log_dir.glob("*.eval") if _may_hold_secrets(run) else ():
            logs.mask_log(log)
        if not written or written[0].status == "cancelled":
            raise KeyboardInterrupt
        if written[0].error:
            raise _error_of(written[0].error.message)
        return Path(written[0].location)

    def _named_solver(self) -> Solver:
        """Register the solver under a name. The log shows that, and the arguments."""

        @solver(name="research")
        def named(arm: str, executor: str, config: dict[str, Any]) -> Solver:
            return self._solver

        manifest = self._run.manifest
        arm = manifest.agent.name if manifest.agent else manifest.arm
        return named(arm, self._executor.name, manifest.config)

    async def _after_sample(self, state: TaskState) -> None:
        question_id, stored, row = str(state.sample_id), state.store_as(Research), None
        try:
            done = stored.report or stored.answer
            calls = (span for span in (done.trace if done else ()) if span.kind == "model")
            self._calls.update("replayed" if c.details.get("replayed") else "live" for c in calls)
            if state.scores and not stored.unscored:
                row = logs.score_row(question_id, state)
                self._scored.add((question_id, state.epoch))
            if done:
                self._on_task(done.live_usd)
        finally:
            self._stopper.finish_sample((question_id, state.epoch), row)


def _may_hold_secrets(run: PlannedRun) -> bool:
    """All else is masked on its way to the log. The scorers need the judge's address whole."""
    judge = run.setup.judge.api_base or ""
    return mask(judge) != judge or bool(run.agent and run.agent.info.kind == "solver")


@contextmanager
def rarer_collections() -> Iterator[None]:
    """Collect garbage less often. At the default rate most time goes on the index and the log."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _error_of(logged: str) -> FatalError:
    """Rebuild the error that ended an evaluation. Inspect keeps only its repr."""
    name, message = "", logged
    with suppress(ValueError, SyntaxError):
        if match := re.fullmatch(r"(Outage|FatalError|InputError)\((.*)\)", logged, re.DOTALL):
            name, message = match[1], ast.literal_eval(match[2])
    return (Outage if name == "Outage" else FatalError)(f"{message}\n{RESUME}")
