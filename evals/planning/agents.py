"""A day's traffic of an agent other than the pipeline, from its calls through the gateway."""

import math
from pathlib import Path
from typing import Any

from evals.planning.model import ReportUsage
from evals.planning.traffic import Traffic, project
from evals.planning.workload import Shape
from evals.runs.answer import AgentAnswer
from evals.runs.folder import load_manifest
from evals.runs.traces import read_traces
from research_system import InputError
from research_system.budget import Price, Usage
from research_system.models.catalog import describe_endpoint
from research_system.settings import Settings, build_config


def forecast_agent(folder: Path, settings: Settings, traffic: Traffic) -> dict[str, Any]:
    """The figures of `project`. Only prices and speeds can vary: its steps are its own."""
    agent, price = load_manifest(folder).agent, _price(settings)
    assert agent
    if traffic.multi_share is not None or traffic.cache_hits is not None:
        raise InputError(f"--multi-share and --cache-hits do not apply to {agent.name}.")
    rows = [(row, row.answer) for row in read_traces(folder) if row.answer]
    tasks = [Shape(question_id=row.id, group=row.question.group) for row, _ in rows]
    figures = project(tasks, [_usage(answer, price, traffic) for _, answer in rows], traffic)
    notes = ["Another model will take other steps. These are the pilot's, at its prices."]
    return figures | {
        **dict.fromkeys(("multi_share", "cut_short", "peak_loops", "cache_hits", "fit_error")),
        "arm": agent.name,
        "notes": notes if price else [],
    }


def _price(settings: Settings) -> Price | None:
    for where, key, _ in settings:
        if key[0] != "model" or not key[-1].endswith(("name", "_price", "model")):
            raise InputError(
                f"{where}: only a run can show what {'.'.join(key)} does to your own agent. A plan"
                " can vary its model's name and prices."
            )
    model = build_config(settings).model
    return describe_endpoint(model).price if settings else None


def _usage(answer: AgentAnswer, price: Price | None, traffic: Traffic) -> ReportUsage:
    spans = [span for span in answer.trace if span.kind == "model"]
    calls = {
        span.span_id: Usage(span.input_tokens, span.output_tokens, span.details["cached_tokens"])
        for span in spans
    }
    usd = answer.usd if answer.usd is not None else 0.0 if answer.status == "crashed" else math.nan
    if price:
        writing = [span for span in spans if span.name != "embeddings"]
        others = (s for s in answer.trace if s.kind != "model" or s.name == "embeddings")
        usd = sum(span.usd for span in others)
        usd += sum(price.of(calls[span.span_id]).usd for span in writing)
    output = sum(call.output_tokens for call in calls.values())
    seconds = math.nan if answer.seconds is None else answer.seconds
    if traffic.call_seconds is not None and traffic.tokens_per_second:
        seconds = len(calls) * traffic.call_seconds + output / traffic.tokens_per_second
    return ReportUsage(
        input_tokens=sum(call.input_tokens for call in calls.values()),
        cached_tokens=sum(call.cached_tokens for call in calls.values()),
        output_tokens=output,
        calls=len(calls),
        usd=usd,
        seconds=seconds,
    )
