"""The routes."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from research_system.service.access import UPLOADS, User
from research_system.service.durable import ServerResources
from research_system.service.refusal import Refusal
from research_system.service.schemas import (
    TASK_ID,
    Accepted,
    Ask,
    AskWithFiles,
    Feedback,
    Problem,
    Quoted,
    QuotedPage,
    Reply,
    SpanTree,
    TaskEvidence,
    TaskList,
    TaskReport,
    TaskState,
    TaskSummary,
    TaskView,
)
from research_system.service.store import reading, waits
from research_system.service.store.tables import OPEN
from research_system.service.task_service import TaskService
from research_system.service.uploads import read_uploads
from research_system.text import encodable
from research_system.trace import Span
from research_system.views import brief_html, claim_views, find_quote, span_row

_PROBLEMS = {
    400: "The body cannot be read.",
    401: "The API key is missing or unknown.",
    403: "The key does not allow this.",
    404: "You have no such task.",
    408: "The body came too slowly.",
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
IdempotencyKey = Annotated[str | None, Header(pattern=r"^[ -~]{1,255}$")]
TaskId = Annotated[str, Path(json_schema_extra={"pattern": TASK_ID})]


def routes(service: TaskService, host: ServerResources) -> APIRouter:
    router = APIRouter(prefix="/v1/research", responses=problems(401, 403, 404, 408, 413, 422, 503))
    read = host.database.read

    def quoted(task_id: str) -> list[Quoted]:
        return [Quoted(**finding.model_dump()) for finding in read(reading.findings, task_id)]

    @router.post("", status_code=202, responses=problems(400, 409, 429))
    def research(
        ask: Ask,
        user: CurrentUser,
        idempotency_key: IdempotencyKey = None,
    ) -> Accepted:
        """Queue a task. The same `Idempotency-Key` and body give the same task again."""
        return Accepted(task_id=service.submit(user, ask, idempotency_key))

    @router.post(
        UPLOADS.removeprefix(router.prefix), status_code=202, responses=problems(400, 409, 429)
    )
    async def research_with_files(
        ask: AskWithFiles, user: CurrentUser, idempotency_key: IdempotencyKey = None
    ) -> Accepted:
        """The same, with documents that are searched beside the sources."""
        # First, so that a request that is refused anyway costs no reading.
        if earlier := await run_in_threadpool(service.check, user, ask, idempotency_key):
            return Accepted(task_id=earlier)
        files = await read_uploads(ask.files, user.limits.upload_bytes)
        task_id = await run_in_threadpool(service.submit, user, ask, idempotency_key, files)
        return Accepted(task_id=task_id)

    @router.get("")
    def earlier(
        user: CurrentUser,
        q: Annotated[
            str, Query(max_length=200, pattern=r"^[^\x00]*$", description="Words of the question.")
        ] = "",
        after: Annotated[str | None, Query(pattern=TASK_ID)] = None,
        limit: Annotated[int, Query(ge=1, le=100)] = 20,
    ) -> TaskList:
        """Your tasks, the latest first."""
        found = list(islice(service.tasks(user, q.split(), after), limit + 1))
        waiting = read(waits.waiting_among, [t.task_id for t in found if t.status == "running"])
        rows = (task._asdict() | {"is_waiting": task.task_id in waiting} for task in found[:limit])
        shown = list(map(TaskSummary.model_validate, rows))
        return TaskList(tasks=shown, more=len(found) > limit)

    @router.get("/{task_id}")
    def state(task_id: TaskId, user: CurrentUser) -> TaskState:
        task = service.task(user, task_id)
        wait = read(waits.unanswered, task_id) if task.status == "running" else None
        own = {
            "waiting": wait and wait.shown | {"kind": wait.kind},
            "is_waiting": bool(wait),
            "spent_usd": read(reading.spent_usd, task_id) if task.usd is None else task.usd,
            "files": read(reading.attachments, task_id),
        }
        return TaskState.model_validate(task._asdict() | own)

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

    @router.get("/{task_id}/evidence/{finding_id}")
    def page(task_id: TaskId, finding_id: str, user: CurrentUser) -> QuotedPage:
        """The page that a finding quotes, as the task read it."""
        service.task(user, task_id)
        quotes = {found.finding_id: found.quote for found in read(reading.findings, task_id)}
        if finding_id not in quotes or not (own := read(reading.page_of, task_id, finding_id)):
            raise Refusal(404, "The task has no such finding.")
        place = find_quote(quotes[finding_id], own.text)
        return QuotedPage(text=encodable(own.text), exact=place and encodable(place[0]))

    @router.get("/{task_id}/view", responses=problems(409))
    def view(task_id: TaskId, user: CurrentUser) -> TaskView:
        service.task(user, task_id, ended=True)
        stored, spans = read(reading.report, task_id), read(reading.spans, task_id)
        fetches = {
            s.details.get("page_hash"): s.span_id for s in reversed(spans) if s.kind == "tool"
        }
        findings = [
            found.model_dump() | {"fetch_span_id": fetches.get(found.page_hash)}
            for found in read(reading.findings, task_id)
        ]
        return TaskView(
            html=brief_html(stored.markdown, top_level=1),
            claims=claim_views(read(reading.claims, task_id), findings, stored.citations),
            spans=list(map(span_row, spans)),
        )

    @router.get("/{task_id}/trace", responses=problems(409))
    def trace(task_id: TaskId, user: CurrentUser) -> SpanTree:
        service.task(user, task_id, ended=True)
        return _tree(read(reading.spans, task_id))

    @router.post("/{task_id}/cancel")
    def cancel(task_id: TaskId, user: CurrentUser) -> TaskState:
        """No paid call starts after this has answered. The events still end with `done`."""
        service.cancel(user, task_id)
        return state(task_id, user)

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
