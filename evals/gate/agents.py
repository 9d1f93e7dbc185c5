"""What the gate does otherwise where a run is of an agent other than the pipeline."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from evals.arms.spec import Arm, is_endpoint, open_arm
from evals.gate.changes import Change, changes
from evals.gate.metrics import CLOCKED
from evals.gate.policy import Policy
from evals.gate.record import OpenedRun
from evals.runner.planned import PlannedRun
from evals.runs import Run
from evals.runs.external import (
    agent_notes,
    costs_differ_in_kind,
    spend_known,
    spend_note,
    used_tools,
)
from evals.runs.manifest import AgentInfo, Manifest
from research_system import InputError

_SPEND = ("usd", "tokens")
_OF_THE_RUN = re.compile(r"seed|(narrow_)?repeats|pass_recall|budget\.max_seconds")
_OF_TOOLS = re.compile(r"sources|(tools|web|prices\.search)\.")
_OF_A_SOLVER = re.compile(
    r"prices\.solver\.|model\.(name|version|api_\w+|\w+_price|temperature|reasoning_effort"
    r"|timeout_seconds|max_retries)"
)
_CAP = "budget.max_usd"


class _AgentChange(Change):
    def __str__(self) -> str:
        return f"the agent ({self.baseline} to {self.candidate})"


def arm_of(baseline: OpenedRun) -> Arm:
    """The arm that the baseline names, as it is today. This imports its code."""
    manifest = baseline.run.manifest
    if (agent := manifest.agent) is None:
        return manifest.mode
    if agent.kind == "reports":
        raise InputError(
            f"{baseline.folder}: it grades {agent.name}, so there is nothing to run. Grade the new"
            " reports with `research score` and give that as --candidate, or give an --arm."
        )
    source = agent.source
    try:
        return open_arm(str(baseline.folder / source) if _is_file(agent) else source)
    except InputError as error:
        raise InputError(f"{error} The baseline names that agent; --arm names another.") from error


def moved(agent: AgentInfo, near: Callable[[str], str]) -> AgentInfo:
    """With its path as `near` gives it."""
    if agent.kind == "reports":
        return agent.model_copy(update={"source": near(agent.source)})
    path, _, name = agent.source.rpartition(":")
    return agent.model_copy(update={"source": f"{near(path)}:{name}"}) if _is_file(agent) else agent


def _is_file(agent: AgentInfo) -> bool:
    return not is_endpoint(agent.source) and agent.source.rpartition(":")[0].endswith(".py")


def unfinished(run: PlannedRun, *, named: bool) -> PlannedRun:
    """An agent can change in ways that no manifest shows, so a finished run is never reused."""
    if named and run.finished:
        raise InputError(
            f"{run.folder}: the agent may have changed since this run. Name a new folder with"
            " --out, or judge this one with --candidate."
        )
    later = (replace(run, folder=run.folder.with_name(f"{run.folder.name}-{n}")) for n in count(2))
    return next(other for other in later if not other.finished) if run.finished else run


def seen(manifest: Manifest) -> bool:
    """Whether a manifest that is unchanged stands for code that is unchanged."""
    return manifest.agent is None or bool(manifest.agent.hash)


def what_changed(old: Manifest, new: Manifest) -> list[Change]:
    found = changes(old, new)
    if not (old.agent or new.agent):
        return found
    found = [
        change
        for change in found
        if not re.match(r"agent(\.(kind|name|hash|missing))?$|arm$", change.name)
    ]
    if _replaced(old, new):
        # With another system, its prompts, models and limits are not changes of their own.
        shared = (_OF_THE_RUN, _OF_TOOLS, re.compile(f"code|{_CAP}"))
        found = [c for c in found if c.kind != "prompt" and any(p.match(c.name) for p in shared)]
    before, now = _system(old), _system(new)
    return [_AgentChange("code", "agent", before, now)] * (before != now) + found


def _replaced(old: Manifest, new: Manifest) -> bool:
    return (old.agent and old.agent.kind) != (new.agent and new.agent.kind)


def _system(manifest: Manifest) -> str:
    agent = manifest.agent
    return f"{agent.name} {agent.hash}".strip() if agent else f"the pipeline's {manifest.arm}"


def unexercised(changed: Sequence[Change], baseline: Run, run: Run) -> Iterator[str]:
    if (agent := run.manifest.agent) is None or _replaced(baseline.manifest, run.manifest):
        return
    called = agent.kind == "solver" and spend_known(run, "model_calls")
    for change in (c for c in changed if c.kind == "setting" and not _OF_THE_RUN.match(c.name)):
        why: str | None = f"it does not reach {agent.name}"
        if _OF_TOOLS.match(change.name):
            why = None if used_tools(run) else f"{agent.name} never used the tools"
        elif change.name == _CAP:
            held = called and "solver" in run.manifest.prices
            why = None if held else f"the gate cannot see whether {agent.name} heeds it"
        elif called and _OF_A_SOLVER.match(change.name):
            why = None
        if why:
            yield f"The run is no evidence on the change to {change}: {why}."


def unknown(old: Run, new: Run) -> dict[str, str]:
    """Why some metrics cannot be judged. Left alone, they would block or pass on empty cells."""
    why = {}
    for column in _SPEND:
        for side, run in (("baseline", old), ("candidate", new)):
            # Against a baseline with no value at all, the candidate's floors can still be judged.
            if not spend_known(run, column) and (run is new or _has(run, column)):
                why[column] = f"the {side}'s is unknown, so budgets were not equal"
    if costs_differ_in_kind(old, new):
        why.setdefault("usd", "the embedded model's prices are nominal, and the agent's are not")
    if agent := new.manifest.agent:
        why["route_correct"] = f"{agent.name} has no triage"
        why["within_cap"] = f"{agent.name} is not held to the cap"
        if not _has(new, "quotes"):
            why["quotes_in_source"] = f"{agent.name} offers no quotes"
        if agent.kind == "reports":
            why |= dict.fromkeys(CLOCKED, "the time that the reports took is unknown")
    return why


def _has(run: Run, column: str) -> bool:
    return column in run.scores and bool(run.scores[column].notna().any())


def lacking(old: Run, new: Run, policy: Policy) -> Iterator[str]:
    """An agent must not get past a guard on its cost by no longer reporting it."""
    gated = {rule.name for rule in policy.rules()}
    same = old.manifest.agent and not _replaced(old.manifest, new.manifest)
    for column in (column for column in _SPEND if same and column in gated):
        if spend_known(old, column) and not spend_known(new, column):
            yield f"The baseline's {column} is known, and the candidate's no longer is."


def notes(old: Run, new: Run) -> Iterator[str]:
    if old.manifest.agent:
        yield spend_note(old, "the baseline")
    yield from agent_notes(new, "the candidate")
    if (agent := new.manifest.agent) is None:
        return
    if agent.kind == "endpoint":
        yield f"The gate cannot see what is deployed at {agent.name}, or whether that changed."
    elif agent.kind != "reports":
        yield (
            f"The gate sees changes to the Python files of {agent.name} ({agent.files:,}), but not"
            " to its other files, libraries or services."
        )
