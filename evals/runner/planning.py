"""Which runs a command makes, and in which folders."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import urlsplit

from evals.arms.agent import Agent
from evals.arms.gateway.routes import needless_keys, stand_in_keys
from evals.arms.inspect_solver import price_of
from evals.arms.spec import Arm
from evals.runner.judging import with_judge
from evals.runner.planned import PlannedRun, require_unused
from evals.runs.describe import describe_agent, describe_run, material
from evals.runs.folder import DEFAULT_ARMS, compared
from evals.runs.manifest import Manifest
from evals.runs.preparation import Setup, prepare
from evals.runs.recording import NAME as RECORDING
from evals.runs.recording import find_recording, recording_hash
from evals.runs.texts import text_folder
from research_system import InputError
from research_system.config import Mode, ModelConfig
from research_system.files import digest
from research_system.models.catalog import open_endpoints
from research_system.settings import Settings
from research_system.tools.web import check_web

Calls = Literal["record", "replay", "mixed"]

# Folders and keys of a comparison, which no agent may be named after.
_TAKEN = {*get_args(Mode), "plots", "labels", "difference", "none"}
# At equal budget only money may stop an arm. The cap and the clock still end every task.
NO_STEP_LIMITS: Settings = [
    ("compare", ("single", "max_steps"), 1_000),
    ("compare", ("workers", "max_steps"), 1_000),
]


def plan_run(
    setup: Setup,
    arm: Mode,
    repeats: int,
    out: Path | None,
    *,
    recordings: Sequence[Path] = (),
    calls: Calls = "mixed",
    record: bool = True,
    remote: bool = False,
) -> PlannedRun:
    """`recordings` are run folders, or their recordings. The first that has a call answers it.

    A `remote` run's keys are looked for on the workers of its cluster, not here.
    """
    files, no_calls = _to_replay(recordings, calls)
    setup = with_judge(setup, [(setup, arm)])
    manifest = describe_run(setup, arm, repeats, keyless=remote or bool(files))
    if files and not (no_calls or remote):
        try:
            open_endpoints(setup.config)
            check_web(setup.config)
        except InputError as no_key:
            # A fork has no key, and can still replay.
            no_calls = str(no_key)
    manifest = manifest.model_copy(update={"recordings": list(map(recording_hash, files))})
    label = "triage" if setup.stage == "triage" else arm
    folder = out or _default_folder(f"{label}-replay" if no_calls else label, manifest)
    return PlannedRun(folder, setup, manifest, record, files, no_calls)


def _to_replay(recordings: Sequence[Path], calls: Calls) -> tuple[list[Path], str | None]:
    """The files, and why no live call may be made, if none may."""
    if calls == "replay" and not recordings:
        raise InputError("--calls replay needs a recording; name one with --recording.")
    kept = (
        text_folder(path) if (path / "manifest.json").is_file() else path for path in recordings
    )
    files = list(dict.fromkeys(map(find_recording, kept)))
    no_calls = "that is what --calls replay means." if calls == "replay" else None
    return [] if calls == "record" else files, no_calls


def plan_agent(
    setup: Setup,
    agent: Agent,
    repeats: int,
    out: Path | None,
    *,
    recordings: Sequence[Path] = (),
    calls: Calls = "mixed",
    record: bool = True,
) -> PlannedRun:
    if setup.stage != "full":
        raise InputError(f"{agent.info.name} has no triage to stop after; only the pipeline has.")
    files, no_calls = _to_replay(recordings, calls)
    setup = with_judge(setup, [(setup, agent)])
    with stand_in_keys(needless_keys(ModelConfig(), replaying=bool(files))):
        price = price_of(setup.config.model) if agent.model(setup.config) else None
    manifest = describe_agent(setup, agent.info, repeats, price)
    manifest = manifest.model_copy(update={"recordings": list(map(recording_hash, files))})
    folder = out or _default_folder(_names(agent)[0] + "-replay" * bool(no_calls), manifest)
    return PlannedRun(folder, setup, manifest, record, files, no_calls, agent=agent)


def plan_comparison(
    suite: str,
    settings: Settings,
    limit: int | None,
    repeats: int,
    out: Path | None,
    *,
    arms: tuple[Arm, Arm] = ("single", "multi"),
    recordings: Sequence[Path] = (),
    calls: Calls = "mixed",
    record: bool = True,
    remote: bool = False,
) -> tuple[Path, list[PlannedRun]]:
    """The folder, and the baseline's and candidate's runs in it. Each replays its own arm."""
    setup = prepare(suite, NO_STEP_LIMITS + settings, limit=limit)
    setup = with_judge(setup, [(setup, arm) for arm in arms])
    choices = (*zip(*map(_names, arms), strict=True), ("baseline", "candidate"))
    labels = next(pair for pair in choices if pair[0].casefold() != pair[1].casefold())
    runs, plan = [], partial(plan_run, calls=calls, record=record, remote=remote)
    for arm, label in zip(arms, labels, strict=True):
        own = [path / label if (path / label).is_dir() else path for path in recordings]
        if isinstance(arm, Agent):
            # One that made no call through the gateway left none.
            own = [path for path in own if not path.is_dir() or (path / RECORDING).is_file()]
            runs.append(
                plan_agent(setup, arm, repeats, None, recordings=own, calls=calls, record=record)
            )
        else:
            runs.append(plan(setup, arm, repeats, None, recordings=own))
    # The default arms differ only in their names, so one manifest tells the comparison apart.
    telling = runs[:1] if labels == DEFAULT_ARMS else runs
    folder = out or _default_folder("compare", *(run.manifest for run in telling))
    kept = compared(folder)
    if not any((folder / own).is_file() for own in ("comparison.json", "single/manifest.json")):
        require_unused(folder)
    elif kept != labels:
        raise InputError(
            f"{folder}: it compares {kept[0]} and {kept[1]}; name a new folder with --out."
        )
    pairs = zip(runs, labels, strict=True)
    return folder, [replace(run, folder=folder / label, label=label) for run, label in pairs]


def _names(arm: Arm) -> tuple[str, str]:
    """What to call an arm and its folder, and what if the other arm has that name too."""
    if not isinstance(arm, Agent):
        return arm, arm
    if arm.info.kind == "endpoint":
        first, second = "endpoint", urlsplit(arm.info.name).path
    elif arm.info.kind == "command":
        words = [Path(word).stem for word in arm.info.name.partition(":")[2].split()]
        first, second = words[:2][-1], words[-1]
    else:
        where, _, second = arm.info.name.partition(":")
        first = where.removesuffix(".jsonl").removesuffix(".py").rpartition(".")[2]
    plain = (re.sub(r"\W+", "-", name).strip("-")[:24] or "agent" for name in (first, second))
    one, other = (f"my-{word}" if word.casefold() in _TAKEN else word for word in plain)
    return one, other


def _default_folder(label: str, *manifests: Manifest) -> Path:
    """Named after the settings, so that the same command finds it again and another does not."""
    suite = re.sub(r"\W+", "-", Path(manifests[0].suite.name).resolve().name)
    settings = digest(*(json.dumps(material(manifest)) for manifest in manifests))
    return Path("runs") / f"{label}-{suite}-{settings[:8]}"
