"""A finished run, as it is kept on disk."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from evals.grading.sources import CitedText
from evals.runs.manifest import FORMAT_VERSION, Manifest
from evals.runs.table import read_scores
from research_system.errors import InputError, describe
from research_system.files import read_jsonl, read_text, write_text
from research_system.pipeline.steps import Step

T = TypeVar("T", bound=BaseModel)
ArmName = Annotated[str, Field(pattern=r"^\w[\w-]*$")]

MAX_REPEATS = 100
DEFAULT_ARMS = ("single", "multi")


class ReportRow(BaseModel):
    """One row of `reports.jsonl`."""

    id: str
    repeat: int = 1
    question: str = ""
    markdown: str
    triage_steps: list[Step] | None = None
    """The sub-questions that triage listed; None where it failed."""
    error: str | None = None
    """Why an agent other than the pipeline gave no whole report."""
    sources: list[CitedText] = []
    """The texts that the report brought with it. Left out of the file where there are none."""
    departure: str = ""
    """How an agent's first live call differs from the recording. Left out where it is empty."""


class ClaimRow(BaseModel):
    """One row of `claims.jsonl`: a cited claim, what the judge was shown, and what it said."""

    id: str
    repeat: int = 1
    number: int
    """Its place among the cited claims of its report, from 1."""
    claim: str
    context: list[str] = []
    urls: list[str] = []
    evidence: str
    """Empty where the citation leads to no page. The judge was then not asked."""
    supported: bool | None
    score: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    scores: pd.DataFrame
    reports: list[ReportRow]
    claims: list[ClaimRow] = field(default_factory=list)


class _Comparison(BaseModel):
    format_version: Literal[1] = 1
    arms: tuple[ArmName, ArmName]


def compared(folder: Path) -> tuple[str, ...]:
    """The arms of a comparison, baseline first, each the name of its run's folder. Else none."""
    path = folder / "comparison.json"
    if (folder / "manifest.json").exists():
        return ()
    if not path.is_file():
        return DEFAULT_ARMS if any((folder / arm).is_dir() for arm in DEFAULT_ARMS) else ()
    try:
        return _Comparison.model_validate_json(read_text(path)).arms
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error


def write_compared(folder: Path, baseline: str, candidate: str) -> None:
    content = _Comparison(arms=(baseline, candidate)).model_dump_json()
    write_text(folder / "comparison.json", content + "\n")


def refuse_comparison(folder: Path) -> None:
    if arms := compared(folder):
        raise InputError(
            f"{folder}: this is a comparison; name its {arms[0]}/ or {arms[1]}/ folder."
        )


def load_manifest(folder: Path) -> Manifest:
    path = folder / "manifest.json"
    if not path.is_file():
        raise InputError(f"{folder}: not a run folder; it has no manifest.json.")
    try:
        content = json.loads(read_text(path))
        if isinstance(content, dict) and content.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{path}: the format version is {content.get('format_version')}, and this release"
                f" reads {FORMAT_VERSION}; upgrade research-system."
            )
        return Manifest.model_validate(content)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, row {error.lineno}: not valid JSON.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error


def load_run(folder: str | Path) -> Run:
    """Read a run folder. Raises `InputError` for one that is unfinished or damaged."""
    folder = Path(folder)
    manifest = load_manifest(folder)
    if not (folder / "scores.csv").is_file():
        raise InputError(f"{folder}: the run is not finished; repeat its command to resume it.")
    return Run(
        manifest,
        read_scores(folder / "scores.csv").reset_index(drop=True),
        _rows(folder / "reports.jsonl", ReportRow),
        _rows(folder / "claims.jsonl", ClaimRow),
    )


def run_folders(folder: str | Path) -> dict[str, Path]:
    """The folders of a comparison's arms, baseline first, or that of one run. Keys are arms."""
    folder = Path(folder)
    if (folder / "manifest.json").is_file():
        return {load_manifest(folder).arm: folder}
    if arms := compared(folder):
        return {arm: folder / arm for arm in arms}
    raise InputError(f"{folder}: not a folder that `research run` or `research compare` made.")


def load_runs(folder: str | Path) -> dict[str, Run]:
    """Read each run in `run_folders`."""
    return {arm: load_run(own) for arm, own in run_folders(folder).items()}


def _rows(path: Path, model: type[T]) -> list[T]:
    return [record for _, record in read_jsonl(path, model)]
