"""The routes."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from sse_starlette import EventSourceResponse

from research_system.service.access import User
from research_system.service.durable import ServerResources
from research_system.service.refusal import Refusal
from research_system.service.schemas import (
    TASK_ID,
    Accepted,
    Ask,
    Feedback,
    Problem,
    Quoted,
    Reply,
    SpanTree,
    TaskEvidence,
    TaskReport,
    TaskState,
)
from research_system.service.store import reading, waits
from research_system.service.store.tables import OPEN
from research_system.service.task_service import TaskService
from research_system.trace import Span

_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The API key is missing or unknown.",
    403: "The key does not allow this.",
    404: "You have no such task.",
    409: "The task has not ended yet, or waits for no reply.",
    413: "The body is too long.",
    422: "The request is not valid.",
    429: "A limit is reached. See Retry-After.",
    503: "The database is not available. See Retry-After.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _PROBLEMS[status]} for status in statuses}


async def _user(
    request: Request,
    x_user: Annotated[str | None, Header(description="For a front end: whom it acts for.")] = None,
) -> User:
    """`Guard` has read the headers."""
    user: User = request.state.user
    return user


CurrentUser = Annotated[User, Depends(_user)]
TaskId = Annotated[str, Path(json_schema_extra={"pattern": TASK_ID})]


def routes(service: TaskService, host: ServerResources) -> APIRouter:
    router = APIRouter(prefix="/v1/research", responses=problems(401, 403, 404, 413, 422, 503))
    read = host.database.read

    def quoted(task_id: str) -> list[Quoted]:
        return [Quoted(**finding.model_dump()) for finding in read(reading.findings, task_id)]

    @router.post("", status_code=202, responses=problems(400, 409, 429))
    def research(
        ask: Ask,
        user: CurrentUser,
        idempotency_key: Annotated[str | None, Header(pattern=r"^[ -~]{1,255}$")] = None,
    ) -> Accepted:
        """Queue a task. The same `Idempotency-Key` and body give the same task again."""
        return Accepted(task_id=service.submit(user, ask, idempotency_key))

    @router.get("/{task_id}")
    def state(task_id: TaskId, user: CurrentUser) -> TaskState:
        task = service.task(user, task_id)
        wait = read(waits.unanswered, task_id) if task.status == "running" else None
        waiting = wait and wait.shown | {"kind": wait.kind}
        return TaskState.model_validate(task._asdict() | {"waiting": waiting})

    @router.get(
        "/{task_id}/events",
        response_class=Response,
        responses={
            200: {"content": {"text/event-stream": {}}},
            204: {"description": "`done` has been sent."},
        },
    )
    def events(
        task_id: TaskId, user: CurrentUser, last_event_id: Annotated[int, Header(ge=0)] = 0
    ) -> Response:
        """Server-sent events, from the first or from after `Last-Event-ID`, up to `done`."""
        ended = service.task(user, task_id).status not in OPEN
        latest = read(reading.latest_events, [task_id]).get(task_id, 0)
        if ended and last_event_id >= latest:
            # This is what tells a browser not to connect again.
            return Response(status_code=204)
        if last_event_id > latest:
            raise Refusal(422, f"Last-Event-ID is past the task's latest event, {latest}.")
        return EventSourceResponse(host.listeners.stream(task_id, last_event_id), send_timeout=30)

    @router.get("/{task_id}/report", responses=problems(409))
    def report(task_id: TaskId, user: CurrentUser) -> TaskReport:
        task = service.task(user, task_id, ended=True)
        return TaskReport(
            **read(reading.report, task_id)._asdict(),
            status=task.status,
            mode=task.route,
            cost_usd=task.usd,
            claims=read(reading.claims, task_id),
            findings=quoted(task_id),
        )

    @router.get("/{task_id}/evidence")
    def evidence(task_id: TaskId, user: CurrentUser) -> TaskEvidence:
        """The findings of the agents that have finished so far."""
        service.task(user, task_id)
        return TaskEvidence(findings=quoted(task_id))

    @router.get("/{task_id}/trace", responses=problems(409))
    def trace(task_id: TaskId, user: CurrentUser) -> SpanTree:
        service.task(user, task_id, ended=True)
        return _tree(read(reading.spans, task_id))

    @router.post("/{task_id}/cancel")
    def cancel(task_id: TaskId, user: CurrentUser) -> TaskState:
        """No paid call starts after this has answered. The events still end with `done`."""
        return TaskState.model_validate(service.cancel(user, task_id)._asdict())

    @router.post("/{task_id}/reply", responses=problems(400, 409))
    def reply(task_id: TaskId, given: Reply, user: CurrentUser) -> Accepted:
        """Answer the task's question, or accept or edit its plan."""
        service.reply(user, task_id, given)
        return Accepted(task_id=task_id)

    @router.post("/{task_id}/feedback", responses=problems(400, 409))
    def feedback(task_id: TaskId, given: Feedback, user: CurrentUser) -> Accepted:
        service.feedback(user, task_id, given)
        return Accepted(task_id=task_id)

    return router


def _tree(spans: Sequence[Span]) -> SpanTree:
    """A task that never ran is a root alone."""
    spans = spans or [Span(span_id=0, kind="task", name="research", start=0, details={})]
    nodes = [SpanTree(**dict(span), children=[]) for span in spans]
    for node in nodes[1:]:
        nodes[node.parent_id or 0].children.append(node)
    return nodes[0]
