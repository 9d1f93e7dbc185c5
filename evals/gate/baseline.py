"""Making a run the baseline: a few small files that diff well."""

import os
import shutil
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from evals.gate import agent_source, stages
from evals.gate.candidate import PATHS, defaults_of, find_suite, overridden
from evals.gate.evidence import missing_tasks, outage
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.gate.privacy import agent_files_to_keep, why_private
from evals.gate.record import RELEASES, OpenedRun, read_record, releases_in, write_record
from evals.labels.tasks import COVERAGE, SUPPORT
from evals.runs import Run, agent_files, recording
from evals.runs.contents import read_contents, write_contents
from evals.runs.describe import differences
from evals.runs.folder import load_manifest
from evals.runs.manifest import Manifest
from evals.runs.preparation import LIVE_WEB
from evals.runs.table import as_text
from evals.runs.texts import EVIDENCE, read_answers, text_folder, write_answers
from evals.suites.catalog import BUNDLED
from research_system.config import EMBEDDED_MODEL
from research_system.errors import InputError
from research_system.files import digest, read_text, write_jsonl, write_text

_JUDGE_PATHS = ("card", "cache_dir")
_FOR_HISTORY = ("manifest.json", "scores.csv")
_OF_A_RELEASE = ("gate.json", "contents.json", "reports.jsonl", "claims.jsonl", EVIDENCE)
_KEPT_APART = (
    "The reports and the recording quote the sources, and {why}. So they are kept on this machine,"
    " in {texts}. On another machine the gate cannot replay or regrade this baseline. To change"
    " that, add those files to the repository and accept the run again."
)
_NO_RELEASE = (
    "The gate also checks against the last release, which stays as it was. To make this run the"
    " release, accept it with --release."
)


def require_replaceable(folder: Path) -> None:
    used = folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir())
    if used and not read_record(folder).baseline:
        raise InputError(
            f"{folder}: --accept replaces only a baseline that it wrote, and this folder holds"
            " other files; name a new one with --baseline, and the run with --candidate."
        )


def accept(
    candidate: OpenedRun, folder: Path, policy: Policy, suite: str | None = None
) -> list[str]:
    """Gives what to tell the user. Files in `folder` other than the baseline's own are left."""
    require_replaceable(folder)
    if candidate.design == "first":
        raise InputError(
            f"{candidate.folder} has only the first stage of repeats. Repeat the command that made"
            " it, with --accept."
        )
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
    corpus = run.manifest.config.get("corpus")
    private = why_private(candidate, source, corpus and candidate.folder / corpus, folder)
    unread = [] if private else manifest.suite.unread
    of_suite = {"name": name.replace("./../", "../", 1), "unread": unread}
    files = agent_files_to_keep(candidate, folder)
    manifest = manifest.model_copy(
        update={
            "private_text": digest(run.manifest.model_dump_json()) if private else None,
            "suite": manifest.suite.model_copy(update=of_suite),
            "scorers": [s.model_copy(update={"source": near(s.source)}) for s in manifest.scorers],
            "recordings": [],
            "agent": manifest.agent and agent_source.moved(manifest.agent, near),
        }
    )
    known: dict[str, Any] = {
        "baseline": True,
        "looked": False,
        "design": "whole",
        "release": policy.release or _starts_anew(folder, run),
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
    table = _csv(scores)
    if is_again := _holds(folder, manifest, table):
        was = load_manifest(folder)
        key = private and (was.private_text or manifest.private_text)
        same = {"created": was.created, "commit": was.commit, "private_text": key}
        manifest = manifest.model_copy(update=same)
        known["release"] = policy.release or read_record(folder).release
    asked = {report.id: report.question for report in run.reports}
    answers, contents = read_answers(candidate.folder), read_contents(candidate.folder, run)
    tapes = text_folder(candidate.folder) / recording.NAME
    recorded = tapes.read_bytes() if tapes.is_file() else None
    lost = None
    with suppress(InputError):  # It stopped after triage, or its pages are not on this machine.
        lost = stages.counts_in(candidate.folder, source)
        known["diagnosed_by"] = candidate.record.diagnosed_by or stages.rules_hash()

    folder.mkdir(parents=True, exist_ok=True)
    if not is_again:
        _keep_release(folder)
    # Until the scores are back, the folder reads as unfinished, never as half of each baseline.
    for name in ("scores.csv", recording.NAME, EVIDENCE, stages.NAME, agent_files.NAME):
        (folder / name).unlink(missing_ok=True)
    write_record(folder, candidate.record.model_copy(update=known))
    write_text(folder / "manifest.json", manifest.model_dump_json(indent=2) + "\n")
    write_contents(folder, contents)
    if files is not None:
        agent_files.write_agent_files(folder, files)
    rows = ({"id": id, "question": "" if private else q, "markdown": ""} for id, q in asked.items())
    write_jsonl(folder / "reports.jsonl", rows)
    write_jsonl(folder / "claims.jsonl", [])
    (texts := text_folder(folder)).mkdir(parents=True, exist_ok=True)
    if answers:
        write_answers(texts, answers, asked)
    if recorded:
        (texts / recording.NAME).write_bytes(recorded)
    if lost is not None:
        write_text(folder / stages.NAME, _csv(lost))
    write_text(folder / "scores.csv", table)
    notes = [_KEPT_APART.format(why=private, texts=texts)] if private else []
    return notes if known["release"] else [*notes, _NO_RELEASE]


def _holds(folder: Path, manifest: Manifest, scores: str) -> bool:
    """Whether the baseline is this very run already. Accepting it again makes no new release."""
    file = folder / "scores.csv"
    is_same = file.is_file() and read_text(file) == scores
    return is_same and not differences(load_manifest(folder), manifest)


def _starts_anew(folder: Path, run: Run) -> bool:
    """Whether no earlier release is there that this run could be held to."""
    if not (folder / "scores.csv").is_file():
        return True
    old, new = load_manifest(folder), run.manifest

    def system(own: Manifest) -> tuple[object, ...]:
        is_live = own.suite.corpus_hash == LIVE_WEB.hash
        agent = own.agent and (own.agent.kind, own.agent.kind == "reports" or own.agent.name)
        return own.stage, agent, EMBEDDED_MODEL in own.models.values(), is_live

    is_lost = old.judge.version != new.judge.version and not read_answers(folder)
    return system(old) != system(new) or (is_lost and read_record(folder).release)


def _keep_release(folder: Path) -> None:
    """Move a baseline that is a release to `releases/`. Earlier ones keep only their scores."""
    if not ((folder / "scores.csv").is_file() and read_record(folder).release):
        return
    earlier = releases_in(folder)
    kept = folder / RELEASES / str(int(earlier[-1].name) + 1 if earlier else 1)
    kept.mkdir(parents=True, exist_ok=True)
    for name in (*_OF_A_RELEASE, *_FOR_HISTORY):
        if (folder / name).is_file():
            shutil.copy2(folder / name, kept)
    for release, name in product(earlier, _OF_A_RELEASE):
        (release / name).unlink(missing_ok=True)


def _csv(scores: pd.DataFrame) -> str:
    safe = scores.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    return safe.rename(columns=as_text).to_csv(
        index=False, float_format="%.12g", lineterminator="\n"
    )
