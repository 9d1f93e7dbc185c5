"""`gate.json`: what the gate knows of a run beyond its manifest."""

import os
import platform
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from evals.gate.release import LabelledScore, read_labelled
from evals.gate.rule import Design
from evals.labels.tasks import COVERAGE, SUPPORT, LabelTask
from evals.runs import Run, load_run
from evals.runs.folder import refuse_comparison
from evals.runs.table import read_scores
from research_system.errors import InputError, describe
from research_system.files import digest, read_text, write_text

NAME = "gate.json"
RELEASES = "releases"


class GateRecord(BaseModel):
    format_version: Literal[1] = 1
    baseline: bool = False
    """Whether `--accept` wrote the folder, and so may write it again."""
    machine: str | None = None
    """A hash of the one machine that ran every task."""
    looked: bool = False
    """Whether the run could have been stopped early, which used some of the false alarms."""
    design: Design = "whole"
    """Whether it is the first stage of a gate's run, or was extended after one."""
    release: bool = True
    """For a baseline, whether it is also the last release."""
    overridden: dict[str, Any] | None = None
    """The settings that the run was given, each with the default that it replaced."""
    labelled: LabelledScore | None = None
    labelled_recall: LabelledScore | None = None
    """Citation precision and fact recall as people's labels corrected them."""
    diagnosed_by: str | None = None
    """A hash of the rules that made `stages.csv`."""


@dataclass(frozen=True)
class OpenedRun:
    folder: Path
    run: Run
    record: GateRecord

    @property
    def design(self) -> Design:
        is_only_looked = self.record.looked and self.record.design == "whole"
        return "looked" if is_only_looked else self.record.design

    def labelled(self, task: LabelTask) -> LabelledScore | None:
        """From the run's labels, or as it was when the run was accepted."""
        kept = {SUPPORT: self.record.labelled, COVERAGE: self.record.labelled_recall}
        return read_labelled(self.folder, task) or kept[task]


def releases_in(baseline: Path) -> list[Path]:
    """The releases that were the baseline before it, oldest first."""
    found = (path.parent for path in baseline.glob(f"{RELEASES}/*/scores.csv"))
    return sorted((path for path in found if path.name.isdecimal()), key=lambda p: int(p.name))


def open_run(folder: Path) -> OpenedRun:
    refuse_comparison(folder)
    run = load_run(folder)
    # Read again for the file's row numbers, which errors name.
    scores = read_scores(folder / "scores.csv")
    scores.attrs["name"] = str(folder / "scores.csv")
    return OpenedRun(folder, Run(run.manifest, scores, run.reports), read_record(folder))


def read_record(folder: Path) -> GateRecord:
    path = folder / NAME
    try:
        return GateRecord.model_validate_json(read_text(path)) if path.is_file() else GateRecord()
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error


def write_record(folder: Path, record: GateRecord) -> None:
    write_text(folder / NAME, record.model_dump_json(indent=2) + "\n")


def this_machine() -> str:
    return digest(platform.node(), platform.machine(), str(os.cpu_count()), str(uuid.getnode()))
