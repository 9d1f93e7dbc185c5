"""The queue and the workflow that runs a task, both on DBOS."""

import asyncio
import gc
import itertools
import logging
import uuid
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, EnqueueOptions

from research_system.config import Config
from research_system.prompts import Prompts
from research_system.service.admission import Admission
from research_system.service.attempt import earlier_report, earlier_task, execute_runs, given_up
from research_system.service.dialogue import Dialogue
from research_system.service.durable import DurableTask, ServerResources
from research_system.service.release import Release
from research_system.service.settings import Capacity
from research_system.service.store import progress, reading, waits
from research_system.service.store.database import STALL_SECONDS
from research_system.service.store.progress import AttemptId, Charges, TaskResult
from research_system.tools.web import extraction

_APP = "research-system"
_QUEUE = _WORKFLOW = "research"
# The version of checkpoints. DBOS's default, a hash of the code, would strand tasks at an upgrade.
_VERSION = "1"
_MAX_ATTEMPTS = 20
"""A task that takes its server down with it must not do so for ever."""
_COLLECT_EVERY = 100
"""Tasks. One that has ended keeps its pages in reference cycles. The collector goes by objects and
not by bytes, and would let a gigabyte of them gather."""

_log = logging.getLogger("research_system.service")


class TaskRunner:
    def __init__(
        self, host: ServerResources, capacity: Capacity, arms: Mapping[str | None, Release]
    ) -> None:
        self.server_id = uuid.uuid4().hex
        self._host = host
        self._capacity = capacity
        self._arms = arms
        self._running: dict[AttemptId, tuple[asyncio.AbstractEventLoop, DurableTask]] = {}
        self._admission = Admission(
            capacity.running,
            capacity.max_lag_seconds,
            host.database.await_turn,
            extraction.await_turn,
        )
        self._endings = itertools.count(1)
        self.at_work: list[str] = []
        """The task of each workflow that runs here."""

    def start(self) -> None:
        """Call it outside an event loop: tasks then get their own, apart from the API's."""
        database = self._host.database
        config: DBOSConfig = {
            "name": _APP,
            "system_database_url": database.url.render_as_string(hide_password=False),
            "application_version": _VERSION,
            "executor_id": self.server_id,
            "log_level": "ERROR",
            "sys_db_pool_size": 10,
            "sys_db_idle_transaction_timeout_sec": STALL_SECONDS,
            "max_executor_threads": 16,
            "use_listen_notify": False,
        }
        DBOS(config=config)

        @DBOS.workflow(name=_WORKFLOW)
        async def research(task_id: str) -> None:
            self.at_work.append(task_id)
            try:
                async with self._admission.turn():
                    await self._run(task_id)
            finally:
                self.at_work.remove(task_id)

        DBOS.launch()
        self._queue = DBOS.register_queue(
            _QUEUE,
            worker_concurrency=self._capacity.running,
            polling_interval_sec=0.5,
            on_conflict="always_update",
        )
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=_APP,
            retry_connection_errors=False,
        )

    def stop(self) -> None:
        """Take no more tasks, and give those that run some time to end. The rest will resume."""
        self._admission.close()
        seconds = self._capacity.drain_seconds if self._running else 0
        if seconds:
            _log.warning("Waiting up to %d s for %d tasks.", seconds, len(self._running))
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=seconds)

    def enqueue(self, connection: sa.Connection, task_id: str) -> None:
        """In the transaction that stores the task, so that neither exists without the other."""
        options: EnqueueOptions = {
            "workflow_name": _WORKFLOW,
            "queue_name": _QUEUE,
            "workflow_id": task_id,
            "app_version": _VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, task_id)

    def dequeue(self, task_id: str) -> None:
        """For a task that has ended. A workflow that has begun finds that out by itself."""
        if (workflow := DBOS.get_workflow_status(task_id)) and workflow.status == "ENQUEUED":
            DBOS.cancel_workflow(task_id)

    def make_room(self, taken: Sequence[str]) -> None:
        """Add a place for each of these tasks that waits for its user.

        No more than that, since a task that one server has taken cannot start on another.
        """
        places = self._capacity.running + len(self._host.database.read(waits.waiting_among, taken))
        if self._queue.worker_concurrency != places:
            self._queue.set_worker_concurrency(places)

    def wake(self) -> None:
        DBOS.wake_queue(_QUEUE)

    def stop_unwanted(self) -> None:
        """Break off the calls in flight of tasks that were cancelled, or that another has taken."""
        if running := self._running.copy():
            wanted = self._host.database.read(reading.attempts, [a.task_id for a in running])
            for attempt, (loop, task) in running.items():
                if wanted.get(attempt.task_id) != attempt.number:
                    loop.call_soon_threadsafe(task.stopped.set)

    def requeue(self, task_id: str) -> None:
        DBOS.resume_workflow(task_id, queue_name=_QUEUE)

    def ended(self, row: sa.Row[Any], ending: TaskResult) -> None:
        self._host.listeners.wake(row.task_id)
        self._host.telemetry.ended(row, ending)
        if next(self._endings) % _COLLECT_EVERY == 0:
            gc.collect()

    async def _run(self, task_id: str) -> None:
        database = self._host.database
        if not (row := await database.write(progress.begin, task_id)):
            return
        attempt = AttemptId(task_id, row.attempt)
        spent = await database.write(progress.spent, task_id) if row.attempt > 1 else {}
        try:
            if row.attempt > _MAX_ATTEMPTS:
                raise RuntimeError(f"It was interrupted {_MAX_ATTEMPTS} times.")
            ending = await self._attempt(row, attempt, spent)
            stored = bool(ending and await database.write(progress.finish, attempt, ending))
        except Exception:
            _log.exception("Task %s failed.", task_id)
            ending = given_up(row, await database.write(progress.spent, task_id))
            stored = await database.write(progress.finish, attempt, ending)
        if not (ending and stored):
            # The one way out that leaves the workflow pending, for its new owner or for `Watch`.
            raise asyncio.CancelledError
        await asyncio.to_thread(self.ended, row, ending)

    async def _attempt(
        self, row: sa.Row[Any], attempt: AttemptId, spent: Charges
    ) -> TaskResult | None:
        release = self._arms.get(row.variant)
        if not release or release.record["release_id"] != row.release_id:
            release = await self._earlier_release(row)
        config, resources = await asyncio.to_thread(
            release.for_task, row.effort, row.cap_usd, row.sources, row.allowed_sources
        )
        host = self._host
        attached = await host.database.write(reading.attached_pages, row.task_id)
        config, resources = release.with_files(config, resources, [page for page, _ in attached])
        if attached:
            await asyncio.to_thread(resources.corpus.prepare, config.tools.embeddings)
        task = DurableTask(row.question, config, resources, host=host, attempt=attempt, spent=spent)
        if row.follows:
            task.earlier = await host.database.write(earlier_task, row.follows, task, resources)
        if row.updates:
            task.updates = await host.database.write(earlier_report, row.updates, task)
        dialogue = Dialogue(task, host, attempt, self._capacity.reply_seconds, self._admission)
        task.ask_user = dialogue.ask_back if row.clarify else None
        task.review_plan = dialogue.review_plan if row.review_plan else None
        self._running[attempt] = asyncio.get_running_loop(), task
        try:
            return await execute_runs(task, row)
        finally:
            del self._running[attempt]

    async def _earlier_release(self, row: sa.Row[Any]) -> Release:
        """The settings and prompts that accepted the task, on this server's pages if it has any."""
        stored = await self._host.database.write(reading.release, row.release_id)
        config = Config.model_validate(stored.config)
        today = (self._arms.get(row.variant) or next(iter(self._arms.values()))).config
        if not (today.live or config.live):
            config = config.model_copy(update={"corpus": today.corpus})
        prompts = tuple(stored.prompts.items())
        return await asyncio.to_thread(_open_release, config.model_dump_json(), prompts)


@lru_cache(maxsize=8)
def _open_release(config: str, prompts: tuple[tuple[str, str], ...]) -> Release:
    return Release(Config.model_validate_json(config), Prompts.of(dict(prompts)))
