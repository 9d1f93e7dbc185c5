"""A server's background round: its heartbeat, cancellations, and the tasks of servers that died.

DBOS resumes a dead server's workflows when it is told which server that is. This finds out.
"""

import logging
import threading
import time

import sqlalchemy as sa
from dbos import DBOS, WorkflowStatus

from research_system.service.durable import ServerResources
from research_system.service.execution import TaskRunner
from research_system.service.store.database import insert
from research_system.service.store.tables import servers

_ROUND_SECONDS = 0.25
_BEATS_PER_TAKEOVER = 5

_log = logging.getLogger("research_system.service")


class Heartbeat:
    def __init__(
        self, host: ServerResources, executor: TaskRunner, takeover_seconds: float
    ) -> None:
        """Make it before the executor starts, or others would take the server for dead."""
        self._database = host.database
        self._listeners = host.listeners
        self._executor = executor
        self._takeover_seconds = takeover_seconds
        self._seen: dict[str, tuple[int, float]] = {}
        """Each server's beat, and when that was first seen. No two clocks are compared."""
        self._idle: dict[str, float] = {}
        self._leaving = threading.Event()
        self._draining = False
        self._thread = threading.Thread(target=self._rounds, name="watch", daemon=True)
        if self._database.file:
            # This server holds the file's lock, so no other is alive.
            with self._database.writing() as connection:
                connection.execute(sa.delete(servers))
        self._beat()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def drain(self) -> None:
        """Go on beating, but take over no more."""
        self._draining = True

    def stop(self) -> None:
        """Leave, so that the other servers take over at once."""
        self._leaving.set()
        self._thread.join()
        self._forget([self._executor.server_id])

    def _rounds(self) -> None:
        due = 0.0
        while not self._leaving.wait(_ROUND_SECONDS):
            try:
                if beating := time.monotonic() >= due:
                    due = time.monotonic() + self._takeover_seconds / _BEATS_PER_TAKEOVER
                    self._beat()
                    if not self._draining:
                        pending = _workflows("PENDING")
                        self._take_over(pending)
                        self._requeue_dropped(pending)
                        self._executor.make_room([w.workflow_id for w in pending])
                        self._executor.wake()
                        self._drop_checkpoints()
                # On SQLite there is no other server whose changes could be missed.
                if beating or not self._database.file:
                    self._executor.stop_unwanted()
                    self._listeners.poll()
            except Exception as error:
                # While the database is away, nobody can beat. That must not count as silence.
                self._seen.clear()
                _log.warning("The background round failed: %s", str(error).partition("\n")[0])
                self._leaving.wait(1)

    def _beat(self) -> None:
        with self._database.writing() as connection:
            first = insert(connection, servers).values(server_id=self._executor.server_id, beat=0)
            again = {"beat": servers.c.beat + 1}
            connection.execute(
                first.on_conflict_do_update(index_elements=["server_id"], set_=again)
            )

    def _take_over(self, pending: list[WorkflowStatus]) -> None:
        with self._database.engine.connect() as connection:
            beats = dict(connection.execute(sa.select(servers.c.server_id, servers.c.beat)).all())
        now, earlier = time.monotonic(), self._seen
        self._seen = {
            name: earlier[name] if name in earlier and earlier[name][0] == beat else (beat, now)
            for name, beat in beats.items()
        }
        silent = [n for n, (_, since) in self._seen.items() if now - since > self._takeover_seconds]
        alive = beats.keys() - silent | {self._executor.server_id}
        # Were one of them only slow, `progress.hold` would still keep it from spending twice.
        if dead := {w.executor_id for w in pending if w.executor_id} - alive:
            _log.warning("Tasks to resume: %d.", len(DBOS.recover_workflows(sorted(dead))))
        if silent:
            self._forget(silent)

    def _requeue_dropped(self, pending: list[WorkflowStatus]) -> None:
        """Workflows that DBOS takes to be running here, and that a database fault broke off."""
        executor, now = self._executor, time.monotonic()
        own = {w.workflow_id for w in pending if w.executor_id == executor.server_id}
        self._idle = {task: self._idle.get(task, now) for task in own - set(executor.at_work)}
        for task_id, since in list(self._idle.items()):
            if now - since > self._takeover_seconds:
                executor.requeue(task_id)
                del self._idle[task_id]

    def _drop_checkpoints(self) -> None:
        """Those of tasks that have ended. The store has all that they hold."""
        if done := _workflows("SUCCESS", "CANCELLED", limit=200):
            DBOS.delete_workflows([workflow.workflow_id for workflow in done])

    def _forget(self, server_ids: list[str]) -> None:
        with self._database.writing() as connection:
            connection.execute(sa.delete(servers).where(servers.c.server_id.in_(server_ids)))


def _workflows(*statuses: str, limit: int | None = None) -> list[WorkflowStatus]:
    return DBOS.list_workflows(
        status=list(statuses), limit=limit, load_input=False, load_output=False
    )
