"""Which runs a command makes, and in which folders."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from evals.preparation import Setup, prepare
from evals.runs.describe import describe_run, material
from evals.runs.manifest import Manifest
from evals.runs.recording import find_recording, recording_hash
from evals.runs.replaying import Replay
from evals.runs.runner import PlannedRun, require_unused
from research_system import InputError
from research_system.config import Mode
from research_system.files import digest
from research_system.models.catalog import open_endpoints
from research_system.settings import Settings

Calls = Literal["record", "replay", "mixed"]

_ARMS: tuple[Mode, ...] = ("single", "multi")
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
) -> PlannedRun:
    """`recordings` are run folders, or their recordings. The first that has a call answers it."""
    if calls == "replay" and not recordings:
        raise InputError("--calls replay needs a recording; name one with --recording.")
    files = list(dict.fromkeys(map(find_recording, recordings))) * (calls != "record")
    no_calls = "that is what --calls replay means." if calls == "replay" else None
    manifest = describe_run(setup, arm, repeats, keyless=bool(files))
    if files and not no_calls:
        try:
            open_endpoints(setup.config)
        except InputError as no_key:
            # A fork has no key, and can still replay.
            no_calls = str(no_key)
    manifest = manifest.model_copy(update={"recordings": list(map(recording_hash, files))})
    label = "triage" if setup.stage == "triage" else arm
    folder = out or _default_folder(f"{label}-replay" if no_calls else label, manifest)
    return PlannedRun(folder, setup, manifest, record, Replay(files, no_calls) if files else None)


def plan_comparison(
    suite: str,
    settings: Settings,
    limit: int | None,
    repeats: int,
    out: Path | None,
    *,
    recordings: Sequence[Path] = (),
    calls: Calls = "mixed",
    record: bool = True,
) -> tuple[Path, list[PlannedRun]]:
    """The folder, and the single and multi runs in it. Each arm replays its own of a comparison."""
    setup = prepare(suite, NO_STEP_LIMITS + settings, limit=limit)
    runs = [
        plan_run(setup, arm, repeats, None, recordings=own, calls=calls, record=record)
        for arm in _ARMS
        for own in [[path / arm if (path / arm).is_dir() else path for path in recordings]]
    ]
    folder = out or _default_folder("compare", runs[0].manifest)
    if not (folder / "single/manifest.json").is_file():
        require_unused(folder)
    return folder, [replace(run, folder=folder / run.manifest.arm) for run in runs]


def _default_folder(label: str, manifest: Manifest) -> Path:
    """Named after the settings, so that the same command finds it again and another does not."""
    suite = re.sub(r"\W+", "-", Path(manifest.suite.name).resolve().name)
    return Path("runs") / f"{label}-{suite}-{digest(json.dumps(material(manifest)))[:8]}"
