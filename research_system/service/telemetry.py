"""Prometheus metrics, and a finished task's spans for OpenTelemetry."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from research_system.service.store.progress import TaskResult
from research_system.trace import Span

_SECONDS = (1, 5, 15, 30, 60, 120, 180, 300, 450, 600, 900, 1800)
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
# The rest are questions, queries and quotes, which stay with the user.
_HARMLESS = ("role", "stop", "status", "route", "unit", "page_hash", "fallback_for")
_SPANS_WAITING = 50_000


class Telemetry:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        own: dict[str, Any] = {"namespace": "research", "registry": registry}
        self._open = Gauge("tasks_open", "Tasks on all servers.", ["status"], **own)
        self._loops = Gauge("agent_loops", "Agents that run on this server.", **own)
        self._ended = Counter("tasks_ended", "Tasks that ended.", ["status", "variant"], **own)
        self._seconds = Histogram(
            "task_seconds", "From request to report.", buckets=_SECONDS, **own
        )
        self._calls = Counter("model_calls", "Attempts.", ["model", "role", "outcome"], **own)
        self._usd = Counter("usd", "The cost of tasks that ended.", ["role"], **own)
        self._responses = Counter("responses", "HTTP responses.", ["status"], **own)
        self._traces: TracerProvider | None = None
        if any(map(os.environ.get, _ENDPOINTS)):
            name = os.environ.get("OTEL_SERVICE_NAME") or "research-system"
            self._traces = TracerProvider(resource=Resource.create({"service.name": name}))
            self._traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), _SPANS_WAITING))

    def close(self) -> None:
        if self._traces:
            self._traces.shutdown()

    def metrics(self, open_tasks: Mapping[str, int]) -> bytes:
        for status, count in open_tasks.items():
            self._open.labels(status).set(count)
        return generate_latest(self._registry)

    def responded(self, status: int) -> None:
        self._responses.labels(status).inc()

    @contextmanager
    def during(self, span: Span) -> Iterator[None]:
        outcome = "error"
        try:
            with self._loops.track_inprogress() if span.kind == "agent" else nullcontext():
                yield
            outcome = "ok"
        finally:
            if span.kind == "model":
                self._calls.labels(span.model, span.details["role"], outcome).inc()

    def ended(self, task: sa.Row[Any], ending: TaskResult) -> None:
        self._ended.labels(ending.status, task.variant or "").inc()
        if ending.status != "cancelled":
            self._seconds.observe(time.time() - task.created_at.timestamp())
        for role, usd in ending.usd_by_role.items():
            self._usd.labels(role).inc(usd)
        if self._traces and ending.spans:
            _export(self._traces.get_tracer("research_system"), task, ending)


def _export(tracer: trace.Tracer, task: sa.Row[Any], ending: TaskResult) -> None:
    """Sent at the end, so that a task that a crash split between servers is still one trace."""
    began = time.time() - ending.spans[0].seconds
    contexts: dict[int | None, Context] = {None: Context()}
    for span in ending.spans:
        attributes = {"research.task_id": task.task_id, "research.kind": span.kind}
        attributes |= {f"research.{name}": span.details.get(name) for name in _HARMLESS}
        attributes |= {"research.usd": span.usd or None, "research.prompt_hash": span.prompt_hash}
        if span.kind == "task":
            attributes |= {"research.status": ending.status, "research.variant": task.variant}
        elif span.kind == "model":
            attributes |= {
                "gen_ai.request.model": span.model,
                "gen_ai.usage.input_tokens": span.input_tokens,
                "gen_ai.usage.output_tokens": span.output_tokens,
            }
        sent = tracer.start_span(
            f"{span.kind} {span.name}",
            contexts[span.parent_id],
            attributes={name: value for name, value in attributes.items() if value is not None},
            start_time=round((began + span.start) * 1e9),
        )
        if span.error:
            sent.set_status(trace.StatusCode.ERROR)
        sent.end(round((began + span.start + span.seconds) * 1e9))
        contexts[span.span_id] = trace.set_span_in_context(sent, Context())
