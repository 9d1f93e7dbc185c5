"""What a run's tasks did, reduced from their traces to a few numbers for each loop."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from statistics import fmean

import numpy as np
from scipy.optimize import nnls

from evals.planning.loops import Loop, Tokens
from research_system.config import EMBEDDED_MODEL
from research_system.report import Report
from research_system.trace import Span

_WRITE_UP = ("condense", "synthesize", "verify")


@dataclass(frozen=True)
class Speed:
    """The seconds of a call."""

    fixed: float
    per_output_token: float
    per_input_token: float = 0.0

    def of(self, call: Tokens) -> float:
        read = self.per_input_token * (call.input - call.cached)
        return self.fixed + self.per_output_token * call.output + read


@dataclass(frozen=True)
class Shape:
    """One task."""

    calls: Sequence[tuple[str, Tokens]] = ()
    """Those outside any loop that come out of the money for research, with their roles."""
    single: Loop | None = None
    waves: Sequence[Sequence[Loop]] = ()
    """Workers. Those of one wave run side by side."""
    to_multi: bool = False
    """Whether triage chose multi, whatever ran."""
    question_id: str = ""
    group: str | None = None
    write_up: Sequence[tuple[str, Tokens]] = ()
    """The calls that write and verify the report."""

    @property
    def loops(self) -> list[Loop]:
        return [*filter(None, [self.single]), *chain(*self.waves)]


@dataclass(frozen=True)
class Workload:
    tasks: Sequence[Shape]
    cache_hits: float = 0.0
    """Of the input that a loop sent again, the share that was billed as cached."""
    speeds: Mapping[str, Speed] = field(default_factory=dict)
    """By role, for those that a real model played."""


def fit(reports: Iterable[tuple[str, str | None, Report]]) -> Workload:
    """From the question id, group and report of each task."""
    tasks, cached, resent = [], 0, 0
    timed = defaultdict(list)
    for question_id, group, report in reports:
        calls: list[tuple[str, Tokens]] = []
        write_up: list[tuple[str, Tokens]] = []
        single = None
        waves: list[list[Loop]] = []
        children = defaultdict(list)
        for span in report.trace:
            children[span.parent_id].append(span)
        spawned = False
        for span in report.trace:
            spawned = spawned or (span.kind, span.name) == ("decision", "spawn")
            if span.kind == "agent" and (stretches := _stretches(children[span.span_id])):
                loop = _loop(stretches, span.details.get("stop"))
                if span.name == "a":
                    single = loop
                else:
                    waves += [[]] if spawned or not waves else []
                    waves[-1].append(loop)
                    spawned = False
                for before, call in chain(*map(pairwise, stretches)):
                    resent += min(before.input_tokens, call.input_tokens)
                cached += sum(_cached(call) for call in chain(*stretches))
            elif span.kind == "model":
                role = span.details["role"]
                if span.name != "agent" and span.input_tokens:
                    tokens = Tokens(span.input_tokens, span.output_tokens, _cached(span))
                    (write_up if span.name in _WRITE_UP else calls).append((role, tokens))
                if span.model != EMBEDDED_MODEL and not span.error:
                    read = span.input_tokens - _cached(span)
                    timed[role].append((1, span.output_tokens, read, span.seconds))
        tasks.append(
            Shape(
                calls, single, waves, report.triage_route == "multi", question_id, group, write_up
            )
        )
    speeds = {role: _speed(np.array(rows, dtype=float)) for role, rows in timed.items()}
    return Workload(tasks, min(cached / resent, 1.0) if resent else 0.0, speeds)


def _cached(call: Span) -> int:
    return min(int(call.details.get("cached_tokens", 0)), call.input_tokens)


def _stretches(spans: Sequence[Span]) -> list[list[Span]]:
    """An agent's billed calls, cut where it compacted."""
    stretches: list[list[Span]] = [[]]
    for span in spans:
        if (span.kind, span.name) == ("decision", "compact"):
            stretches.append([])
        elif span.kind == "model" and span.input_tokens:
            stretches[-1].append(span)
    return list(filter(None, stretches))


def _loop(stretches: list[list[Span]], stop: str | None) -> Loop:
    """`growth` is the one that gives back the tokens that were sent."""
    calls = list(chain(*stretches))
    added = sum(call.input_tokens - own[0].input_tokens for own in stretches for call in own)
    times = sum(len(own) * (len(own) - 1) // 2 for own in stretches)
    restarts = [own[0].input_tokens for own in stretches[1:]]
    return Loop(
        steps=len(calls),
        prefix=calls[0].input_tokens,
        growth=max(added / times, 0.0) if times else 0.0,
        output=fmean(call.output_tokens for call in calls),
        restart=fmean(restarts) if restarts else None,
        stop=stop,
    )


def _speed(rows: "np.ndarray[tuple[int, ...], np.dtype[np.float64]]") -> Speed:
    return Speed(*map(float, nnls(rows[:, :3], rows[:, 3])[0]))
