"""What the gate does otherwise where a run is of an agent other than the pipeline."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import unified_diff
from itertools import chain, count
from pathlib import Path

from evals.gate.changes import Change, FileChange, changes
from evals.gate.metrics import CLOCKED
from evals.gate.policy import Policy
from evals.runner.planned import PlannedRun
from evals.runs import Run
from evals.runs.agent_files import read_agent_files
from evals.runs.external import (
    OF_THE_GATEWAY,
    agent_notes,
    costs_differ_in_kind,
    is_capped,
    is_metered,
    spend_known,
    spend_note,
    used_tools,
)
from evals.runs.folder import load_manifest
from evals.runs.manifest import Manifest
from evals.runs.recording import ModelCalls
from research_system import InputError

_SPEND = ("usd", "tokens")
_OF_THE_RUN = re.compile(r"seed|(narrow_)?repeats|pass_recall|budget\.max_seconds")
_OF_TOOLS = re.compile(r"sources|(tools|web|prices\.search)\.")
_OF_A_SOLVER = re.compile(
    r"prices\.solver\.|model\.(name|version|api_\w+|\w+_price|temperature|reasoning_effort"
    r"|timeout_seconds|max_retries)"
)
_CAP = "budget.max_usd"
_INSTANT_SECONDS = 1.0


class _AgentChange(Change):
    def __str__(self) -> str:
        return f"the agent ({self.baseline} to {self.candidate})"


def unfinished(run: PlannedRun, *, named: bool) -> PlannedRun:
    """An agent can change in ways that no manifest shows, so a finished run is never reused."""
    if named and run.finished:
        raise InputError(
            f"{run.folder}: the agent may have changed since this run. Name a new folder with"
            " --out, or judge this one with --candidate."
        )
    later = (replace(run, folder=run.folder.with_name(f"{run.folder.name}-{n}")) for n in count(2))
    return next(
        own for own in chain([run], later) if named or not (own.finished or own.edited_files)
    )


def seen(run: Run) -> bool:
    """Whether the gate would have seen a change: in the agent's files, or in its requests."""
    agent = run.manifest.agent
    return agent is None or bool(agent.hash) or ModelCalls.of(run.scores).all_replayed


def changed_files(baseline: Path, candidate: Path) -> list[Change]:
    """Of the files that the candidate read. It may not have come to read all of the baseline's."""
    old, new = read_agent_files(baseline), read_agent_files(candidate)
    if old is None or not new:
        return []
    agent = load_manifest(candidate).agent
    found: list[Change] = []
    for name, now in new.items():
        was = old.get(name)
        if was and was.hash != now.hash:
            lines: list[str] = []
            if was.text is not None and now.text is not None:
                sides = was.text.splitlines(), now.text.splitlines()
                lines = list(unified_diff(*sides, lineterm="", n=1))[2:]
            found.append(FileChange("file", name, was.hash, now.hash, "\n".join(lines)))
        elif not was and agent and agent.kind != "command":
            found.append(FileChange("file", name, None, now.hash))
    return found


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
            held = is_capped(run) or (called and "solver" in run.manifest.prices)
            why = None if held else f"the gate cannot see whether {agent.name} heeds it"
        elif (is_metered(run) and OF_THE_GATEWAY.fullmatch(change.name)) or (
            called and _OF_A_SOLVER.match(change.name)
        ):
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
        if not is_capped(new):
            why["within_cap"] = f"{agent.name} is not held to the cap"
        if _sources(old) == {"reported"} and _sources(new) == {"measured"}:
            why["usd"] = "the baseline's is the agent's own figure, and this one is measured"
        if any(_is_untimed(run) for run in (old, new) if run.manifest.agent):
            why |= dict.fromkeys(CLOCKED, "an agent's replayed calls take no time")
        elif _has(new, "seconds") and new.scores["seconds"].quantile(0.95) < _INSTANT_SECONDS:
            why |= dict.fromkeys(CLOCKED, "times of under a second measure only the machine's load")
        if not _has(new, "quotes"):
            why["quotes_in_source"] = f"{agent.name} offers no quotes"
        if agent.kind == "reports":
            why |= dict.fromkeys(CLOCKED, "the time that the reports took is unknown")
    return why


def _sources(run: Run) -> set[object]:
    return set(run.scores.reindex(columns=["usd_source"])["usd_source"].dropna())


def _is_untimed(run: Run) -> bool:
    return is_metered(run) and bool(run.scores["seconds"].isna().any())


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
    if old.manifest.agent and not (is_capped(old) and is_capped(new)):
        yield spend_note(old, "the baseline")
    yield from agent_notes(new, "the candidate")
    if (agent := new.manifest.agent) is None or agent.kind == "reports":
        return
    if agent.kind == "endpoint":
        yield f"The gate cannot see what is deployed at {agent.name}, or whether that changed."
    else:
        which = "beside it" if agent.kind == "command" else "that it reads in this project"
        yield (
            f"The gate sees changes to the files of {agent.name} and those {which}, but not to its"
            " libraries, environment or services."
        )
        if old.manifest.agent and not old.manifest.agent.folder:
            yield "The baseline lists no files, so of those only a change to Python code is seen."
    if ModelCalls.of(new.scores).all_replayed:
        yield "Each request to a model is the same as one of the baseline's."
