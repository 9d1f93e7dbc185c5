"""What users may ask for: a task, its end, and a say on its report."""

import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, get_args

import sqlalchemy as sa

from research_system.documents.kinds import KINDS
from research_system.errors import InputError
from research_system.files import digest
from research_system.pipeline.plan import SubQuestion, runnable
from research_system.pipeline.run import check_options
from research_system.service.access import User
from research_system.service.execution import TaskRunner
from research_system.service.quotas import RETRY_SECONDS, require_room
from research_system.service.refusal import Refusal
from research_system.service.release import Effort, Release
from research_system.service.schemas import MAX_FILES, TASK_ID, Ask, Feedback, Options, Reply
from research_system.service.settings import ServiceSettings
from research_system.service.store import progress, reading, tables, waits
from research_system.service.store.database import Database, add_new, insert
from research_system.service.store.tables import OPEN, tasks
from research_system.service.uploads import Upload
from research_system.text import one_line

Assign = Callable[[str, str, Mapping[str, float]], str]
"""From a user, an experiment and its weights to the user's arm."""

_LISTED = 101
_REPLY_KEYS = {"clarification": "answer", "plan": "steps"}


class TaskService:
    def __init__(
        self,
        database: Database,
        executor: TaskRunner,
        settings: ServiceSettings,
        arms: Mapping[str | None, Release],
        assign: Assign,
    ) -> None:
        """With no experiment, the one arm is named None."""
        self._database = database
        self._executor = executor
        self._settings = settings
        self._arms = arms
        self._assign = assign
        with database.writing(alone=True) as connection:
            # An id leaves out where the corpus lies, so keep its latest place.
            new = insert(connection, tables.releases)
            latest = {"config": new.excluded.config}
            for release in arms.values():
                upsert = new.on_conflict_do_update(index_elements=["release_id"], set_=latest)
                connection.execute(upsert, release.record)
            self._register_experiment(connection)

    def task(self, user: User, task_id: str, *, ended: bool = False) -> sa.Row[Any]:
        """Another user's task, or a wider key's, reads exactly as one that does not exist."""
        read, possible = self._database.read, re.fullmatch(TASK_ID, task_id)
        task = read(reading.task_of, user.user_id, task_id) if possible else None
        if not (task and user.may_read(task)):
            raise Refusal(404, "You have no such task.")
        if ended and task.status in OPEN:
            raise Refusal(409, f"The task is still {task.status}.", retry_after=1)
        return task

    def tasks(self, user: User, words: Sequence[str], after: str | None) -> Iterator[sa.Row[Any]]:
        """Those that the user may read, the latest first."""
        last = self.task(user, after) if after else None
        while rows := self._database.read(reading.tasks_of, user.user_id, words, last, _LISTED):
            yield from filter(user.may_read, rows)
            last = rows[-1]

    def options(self, user: User) -> Options:
        release = self._arms[self._arm(user)]
        return Options(
            user=user.user_id,
            has_keys=bool(self._settings.keys),
            sources=release.source_names(user.sources),
            is_live=release.config.live,
            max_usd={
                effort: min(release.cap_usd(effort, None), user.daily_usd)
                for effort in get_args(Effort)
            },
            file_types=list(KINDS),
            reply_seconds=self._settings.server.reply_seconds,
            upload_bytes=user.limits.upload_bytes,
            notes=release.notes,
        )

    def check(self, user: User, ask: Ask, key: str | None) -> str | None:
        """Raises what `submit` would now. Gives the task that this request has made already."""
        if earlier := self._database.read(_repeated, user, key, _hash_of(ask)):
            return earlier
        self._database.read(self._require_room, user, self._describe(user, ask))
        return None

    def submit(self, user: User, ask: Ask, key: str | None, files: Sequence[Upload] = ()) -> str:
        request_hash = _hash_of(ask)
        # First, so that a retry gets its answer even where the task would be refused by now.
        if earlier := self._database.read(_repeated, user, key, request_hash):
            return earlier
        row = self._describe(user, ask)
        row |= {"idempotency_key": key, "request_hash": request_hash}
        attached = self._attached(ask, files, self._arms[row["variant"]])
        with self._database.writing(alone=True) as connection:
            if earlier := _repeated(connection, user, key, request_hash):
                return earlier
            self._require_room(connection, user, row)
            connection.execute(sa.insert(tasks), row)
            about = {page.url: file for page, file in attached}
            progress.keep_pages(connection, row["task_id"], (page for page, _ in attached), about)
            self._executor.enqueue(connection, row["task_id"])
        self._executor.wake()
        return str(row["task_id"])

    def cancel(self, user: User, task_id: str) -> None:
        """No call starts once this returns. Cancelling a task that has ended changes nothing."""
        self.task(user, task_id)
        with self._database.writing() as connection:
            task = connection.execute(
                sa.update(tasks)
                .where(tasks.c.task_id == task_id, tasks.c.status.in_(OPEN))
                .values(cancel_requested=True)
                .returning(tasks)
            ).first()
            if task and task.status == "queued":
                ending = progress.TaskResult.empty(task.question, cancelled=True)
                progress.end(connection, task_id, ending)
        if task and task.status == "queued":
            self._executor.ended(task, ending)
            self._executor.dequeue(task_id)
        elif task:
            self._executor.stop_unwanted()

    def reply(self, user: User, task_id: str, given: Reply) -> None:
        is_running = self.task(user, task_id).status == "running"
        no_wait = Refusal(409, "The task is not waiting for a reply.")
        if not (is_running and (wait := self._database.read(waits.unanswered, task_id))):
            raise no_wait
        said, wanted = given.model_dump(exclude_none=True), _REPLY_KEYS[wait.kind]
        if said.keys() - {wanted}:
            raise Refusal(422, f"The task is waiting for a {wait.kind}; give {wanted}, or nothing.")
        if given.steps is not None:
            proposed = list(map(SubQuestion.model_validate, wait.shown["steps"]))
            with _refusing_bad_input():
                runnable(given.steps, proposed, wait.shown["max_steps"])
        with self._database.writing() as connection:
            if not waits.answer(connection, task_id, wait.kind, said):
                raise no_wait

    def feedback(self, user: User, task_id: str, given: Feedback) -> None:
        self.task(user, task_id, ended=True)
        with self._database.writing() as connection:
            if given.citation is not None:
                if given.citation > (last := len(reading.report(connection, task_id).citations)):
                    raise Refusal(422, f"citation is too high; the report has {last} references.")
                click = {"citation": given.citation, "clicked_at": datetime.now(UTC)}
                add_new(connection, tables.clicks, [click | {"task_id": task_id}])
            if given.rating is not None:
                rate = sa.update(tasks).where(tasks.c.task_id == task_id)
                connection.execute(rate.values(rating=given.rating))

    def _require_room(self, connection: sa.Connection, user: User, row: Mapping[str, Any]) -> None:
        if reading.open_tasks(connection)["queued"] >= self._settings.server.queued:
            raise Refusal(429, "The queue is full.", retry_after=RETRY_SECONDS)
        require_room(connection, user, row["cap_usd"], row["created_at"])

    def _arm(self, user: User) -> str | None:
        if not (experiment := self._settings.experiment):
            return None
        return self._assign(user.user_id, experiment.name, experiment.weights)

    def _attached(self, ask: Ask, files: Sequence[Upload], release: Release) -> list[Upload]:
        """The task's files, and those of the task that it builds on. A name is its later file's."""
        earlier = ask.follows or ask.updates
        kept = self._database.read(reading.attached_pages, earlier) if earlier else []
        own = {about["name"]: (page, about) for page, about in (*kept, *files)}
        if len(own) > MAX_FILES:
            raise Refusal(422, f"With the earlier task's, there are more than {MAX_FILES} files.")
        return [(release.placed(page), about) for page, about in own.values()]

    def _describe(self, user: User, ask: Ask) -> dict[str, Any]:
        experiment, effort, arm = self._settings.experiment, ask.effort or "medium", self._arm(user)
        release = self._arms[arm]
        cap_usd = release.cap_usd(effort, ask.max_usd)
        if cap_usd > user.daily_usd:
            raise Refusal(422, f"Give a max_usd within your {user.daily_usd:g} USD a day.")
        options = {"clarify": bool(ask.clarify), "review": bool(ask.review_plan)}
        with _refusing_bad_input():
            check_options(ask.mode or "auto", **options, update=bool(ask.updates))
        sources = ask.sources or []
        if ask.updates:
            earlier = self._to_update(user, ask, ask.updates)
            sources = sources or earlier.sources
        release.for_task(effort, cap_usd, sources, user.sources)
        if ask.follows:
            self.task(user, ask.follows, ended=True)
        return {
            "task_id": uuid.uuid4().hex,
            "user_id": user.user_id,
            "question": ask.question,
            "mode": ask.mode or "auto",
            "effort": effort,
            "cap_usd": cap_usd,
            "sources": sources,
            "allowed_sources": user.sources,
            "follows": ask.follows,
            "updates": ask.updates,
            "clarify": options["clarify"],
            "review_plan": options["review"],
            "release_id": release.record["release_id"],
            "experiment": experiment and experiment.name,
            "variant": arm,
            "status": "queued",
            "attempt": 0,
            "cancel_requested": False,
            "created_at": datetime.now(UTC),
        }

    def _to_update(self, user: User, ask: Ask, task_id: str) -> sa.Row[Any]:
        earlier = self.task(user, task_id, ended=True)
        if ask.follows or one_line(earlier.question) != one_line(ask.question):
            raise Refusal(
                422, "An update has the question of the task that it updates, and no follows."
            )
        if not any(claim.finding_ids for claim in self._database.read(reading.claims, task_id)):
            raise Refusal(422, "That task cites nothing to check again. Ask the question anew.")
        return earlier

    def _register_experiment(self, connection: sa.Connection) -> None:
        if not (experiment := self._settings.experiment):
            return
        name, known = experiment.name, tables.experiments
        add_new(connection, known, [{"name": name, "weights": experiment.weights}])
        weights = connection.scalar(sa.select(known.c.weights).where(known.c.name == name))
        if weights != experiment.weights:
            raise InputError(
                f"The experiment {name} began with the weights {weights}. Others would move users"
                " between arms and spoil its analysis; give the experiment a new name."
            )


@contextmanager
def _refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Refusal(422, str(error)) from None


def _hash_of(ask: Ask) -> str:
    return digest(ask.model_dump_json(exclude_none=True))


def _repeated(
    connection: sa.Connection, user: User, key: str | None, request_hash: str
) -> str | None:
    """The task that this user's idempotency key has made already."""
    if key is None:
        return None
    same = sa.select(tasks).where(tasks.c.user_id == user.user_id, tasks.c.idempotency_key == key)
    task = connection.execute(same).first()
    if task and task.request_hash != request_hash:
        raise Refusal(422, "This Idempotency-Key was sent before with another body.")
    return task.task_id if task else None
