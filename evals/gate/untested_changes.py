"""Changes on which a run is no evidence, because it never put them to use."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from evals.gate import agents
from evals.gate.changes import Change
from evals.grading.trace import live_calls
from evals.runs import Run
from evals.runs.describe import material
from evals.runs.traces import has_traces, read_traces
from research_system.config import EMBEDDED_MODEL

_OF_TRIAGE = re.compile(
    r"(triage|model|budget|roles\.triage|prices)\.|seed|(narrow_)?repeats|arm|pass_recall"
)
_SAMPLING = re.compile(r"(?:model|roles\.(\w+))\.(temperature|reasoning_effort)")
_ADDRESS = re.compile(r"(?:model|roles\.(\w+))\.(api_base|api_key_env)")
_FALLBACK = re.compile(r"(model|roles\.\w+)\.fallback\.")
_OF_THE_WEB = re.compile(r"web\.(api_base\.|user_agent)")
_ROUTES = {"workers": "multi", "plan": "multi", "single": "single"}


def unexercised(changes: Sequence[Change], baseline: Run, run: Run, folder: Path) -> Iterator[str]:
    if baseline.manifest.agent or run.manifest.agent:
        yield from agents.unexercised(changes, baseline, run)
        return
    embedded = set(run.manifest.models.values()) == {EMBEDDED_MODEL}
    edited = {str(c.candidate) for c in changes if c.kind == "prompt"}
    unread = edited if embedded else _never_sent(edited, folder)
    yield from _untried_fallbacks(changes, run)
    for change in changes:
        why = None
        if change.kind == "setting":
            why = _idle(change.name, baseline, run, folder)
        elif change.kind == "prompt" and str(change.candidate) in unread:
            why = "the run's traces show no call that sent it to a language model"
            why = f"{EMBEDDED_MODEL} reads no instructions" if embedded else why
        if why:
            yield f"The run is no evidence on the change to {change}: {why}."


def _untried_fallbacks(changes: Sequence[Change], run: Run) -> Iterator[str]:
    """One that was taken away needs no trial."""
    now = material(run.manifest)
    names = (now.get(f"{match[0]}name") for c in changes if (match := _FALLBACK.match(c.name)))
    for name in dict.fromkeys(filter(None, names)):
        yield (
            f"The run is no evidence on the change to the fallback {name}, which answers only in an"
            " outage. Gate it as the first model; then --accept this run."
        )


def _idle(key: str, baseline: Run, run: Run, folder: Path) -> str | None:
    manifest, section = run.manifest, key.partition(".")[0]
    if manifest.stage == "triage" and not _OF_TRIAGE.match(key):
        return "it stopped after triage"
    if match := _SAMPLING.fullmatch(key):
        used = {name for role, name in manifest.models.items() if match[1] in (None, role)}
        if used == {EMBEDDED_MODEL}:
            return f"{EMBEDDED_MODEL} does not read it"
        roles = [role for role in manifest.models if match[1] in (None, role)]
        if all(match[2] in manifest.unsent.get(role, ()) for role in roles):
            return "the model does not take it, so it was not sent"
    if (
        (match := _ADDRESS.fullmatch(key))
        and manifest.recordings
        and _never_called(folder, match[1])
    ):
        return "every call was replayed; try it with --calls record"
    if _OF_THE_WEB.match(key) and manifest.recordings and _never_online(folder):
        return "every call was replayed; try it with --calls record"
    # A setting can be the very reason that the candidate no longer takes a route.
    routes = {route for side in (baseline, run) for route in side.scores.get("route", ())}
    if section in _ROUTES and _ROUTES[section] not in routes:
        return f"no task took the {_ROUTES[section]} route"
    return None


def _never_sent(hashes: set[str], folder: Path) -> set[str]:
    """The prompts, by hash, that no answered call to a language model held."""
    left = set(hashes)
    for row in read_traces(folder) if left and has_traces(folder) else ():
        for span in row.report.trace if row.report else ():
            if span.kind == "model" and span.model != EMBEDDED_MODEL and not span.error:
                left -= {span.prompt_hash, *span.details.get("other_prompts", ())}
        if not left:
            break
    return left


def _never_online(folder: Path) -> bool:
    spans = (span for row in read_traces(folder) if row.report for span in row.report.trace)
    return all(span.details.get("replayed") for span in spans if span.kind == "web")


def _never_called(folder: Path, role: str | None) -> bool:
    reports = (row.report for row in read_traces(folder) if row.report)
    calls = (call for report in reports for call in live_calls(report))
    return not any(role in (None, call.details["role"]) for call in calls)
