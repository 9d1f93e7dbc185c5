"""Which runs a command makes, and in which folders."""

import json
import re
from pathlib import Path

from evals.preparation import Setup, prepare
from evals.runs.describe import describe_run, material
from evals.runs.manifest import Manifest
from evals.runs.runner import PlannedRun, require_unused
from research_system.config import Mode
from research_system.files import digest
from research_system.settings import Settings

_ARMS: tuple[Mode, ...] = ("single", "multi")
# At equal budget only money may stop an arm. The cap and the clock still end every task.
NO_STEP_LIMITS: Settings = [
    ("compare", ("single", "max_steps"), 1_000),
    ("compare", ("workers", "max_steps"), 1_000),
]


def plan_run(setup: Setup, arm: Mode, repeats: int, out: Path | None) -> PlannedRun:
    manifest = describe_run(setup, arm, repeats)
    label = "triage" if setup.stage == "triage" else arm
    return PlannedRun(out or _default_folder(label, manifest), setup, manifest)


def plan_comparison(
    suite: str, settings: Settings, limit: int | None, repeats: int, out: Path | None
) -> tuple[Path, list[PlannedRun]]:
    """The folder, and the single and multi runs in it."""
    setup = prepare(suite, NO_STEP_LIMITS + settings, limit=limit)
    manifest = describe_run(setup, "single", repeats)
    folder = out or _default_folder("compare", manifest)
    if not (folder / "single/manifest.json").is_file():
        require_unused(folder)
    runs = [PlannedRun(folder / a, setup, manifest.model_copy(update={"arm": a})) for a in _ARMS]
    return folder, runs


def _default_folder(label: str, manifest: Manifest) -> Path:
    """Named after the settings, so that the same command finds it again and another does not."""
    suite = re.sub(r"\W+", "-", Path(manifest.suite.name).resolve().name)
    return Path("runs") / f"{label}-{suite}-{digest(json.dumps(material(manifest)))[:8]}"
