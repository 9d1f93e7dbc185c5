"""Making a run the baseline: a few small files that diff well."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from evals.gate import agents, stages
from evals.gate.candidate import PATHS, defaults_of, find_suite, overridden
from evals.gate.evidence import missing_tasks, outage
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.gate.record import OpenedRun, read_record, write_record
from evals.labels.tasks import COVERAGE, SUPPORT
from evals.runs import recording
from evals.runs.table import as_text
from evals.suites.catalog import BUNDLED
from research_system.config import EMBEDDED_MODEL
from research_system.errors import InputError
from research_system.files import write_jsonl, write_text

_JUDGE_PATHS = ("card", "cache_dir")


def require_replaceable(folder: Path) -> None:
    used = folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir())
    if used and not read_record(folder).baseline:
        raise InputError(
            f"{folder}: --accept replaces only a baseline that it wrote, and this folder holds"
            " other files; name a new one with --baseline, and the run with --candidate."
        )


def accept(candidate: OpenedRun, folder: Path, policy: Policy, suite: str | None = None) -> None:
    """Files in `folder` other than the baseline's own are left as they are."""
    require_replaceable(folder)
    run = candidate.run
    pair_tables(run.scores, run.scores, policy.rules())
    if faults := [*missing_tasks("run", run), *outage("run", run, policy)[1]]:
        raise InputError(f"{candidate.folder}: it cannot be a baseline. {faults[0]}")

    def near(path: str | Path) -> str:
        return Path(
            os.path.relpath((candidate.folder / path).resolve(), folder.resolve())
        ).as_posix()

    manifest = run.manifest.model_copy(deep=True)
    for values, keys in ((manifest.config, PATHS), (manifest.judge.settings, _JUDGE_PATHS)):
        values |= {key: near(values[key]) for key in keys if values.get(key)}
    source = suite or find_suite(candidate)
    name = source if source in BUNDLED else "./" + near(Path(source).expanduser().resolve())
    manifest = manifest.model_copy(
        update={
            "suite": manifest.suite.model_copy(update={"name": name.replace("./../", "../", 1)}),
            "recordings": [],
            "agent": manifest.agent and agents.moved(manifest.agent, near),
        }
    )
    known: dict[str, Any] = {
        "baseline": True,
        "looked": False,
        "labelled": candidate.labelled(SUPPORT),
        "labelled_recall": candidate.labelled(COVERAGE),
    }
    if candidate.record.overridden is None:
        with suppress(InputError):  # A public suite's data may not be on this machine.
            known["overridden"] = overridden(run.manifest, defaults_of(source))
    scores = run.scores.drop(
        columns=["model_calls_replayed", "model_calls_fallback"], errors="ignore"
    )
    if EMBEDDED_MODEL in manifest.models.values():
        # Its times are never judged, and would change every row of every diff.
        known["machine"], scores = None, scores.assign(seconds=None)
    asked = {report.id: report.question for report in run.reports}

    tapes = candidate.folder / recording.NAME
    recorded = tapes.read_bytes() if tapes.is_file() else None
    lost = None
    with suppress(InputError):  # It stopped after triage, or its pages are not on this machine.
        lost = stages.counts_in(candidate.folder, source)
        known["diagnosed_by"] = candidate.record.diagnosed_by or stages.rules_hash()

    folder.mkdir(parents=True, exist_ok=True)
    # Until the scores are back, the folder reads as unfinished, never as half of each baseline.
    (folder / "scores.csv").unlink(missing_ok=True)
    write_record(folder, candidate.record.model_copy(update=known))
    write_text(folder / "manifest.json", manifest.model_dump_json(indent=2) + "\n")
    rows = ({"id": id, "question": text, "markdown": ""} for id, text in asked.items())
    write_jsonl(folder / "reports.jsonl", rows)
    write_jsonl(folder / "claims.jsonl", [])
    optional = {
        recording.NAME: recorded,
        stages.NAME: None if lost is None else _csv(lost).encode(),
    }
    for file, content in optional.items():
        if content:
            (folder / file).write_bytes(content)
        else:
            (folder / file).unlink(missing_ok=True)
    write_text(folder / "scores.csv", _csv(scores))


def _csv(scores: pd.DataFrame) -> str:
    safe = scores.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    return safe.rename(columns=as_text).to_csv(
        index=False, float_format="%.12g", lineterminator="\n"
    )
