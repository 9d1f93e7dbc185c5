"""Labels on disk: a file for each labeller, to which rows are only ever added."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from evals.labels.sample import Sample
from research_system.errors import InputError
from research_system.files import digest, read_jsonl

MAX_NAME = 80

LabellerKind = Literal["person", "model"]


@dataclass(frozen=True)
class Labeller:
    name: str
    kind: LabellerKind


Labels = dict[Labeller, dict[str, bool]]
"""By labeller and by the item's id: is the claim supported, or the fact covered?"""


class _Row(BaseModel):
    format_version: Literal[1] = 1
    draw: str
    labeller: str
    kind: LabellerKind
    id: str
    supported: bool


def read_labels(sample: Sample) -> Labels:
    """Of two labels that one labeller gave an item, the later counts."""
    labels: Labels = {}
    known: dict[str, Labeller] = {}
    for path in sorted((sample.home / "by").glob("[!.]*.jsonl")):
        for number, row in read_jsonl(path, _Row):
            if row.draw != sample.key or row.id not in sample.pool:
                raise InputError(
                    f"{path}, row {number}: the label is for another run, or for"
                    f" {sample.task.noun}s drawn with another seed; move the file elsewhere."
                )
            labeller = known.setdefault(row.labeller.casefold(), Labeller(row.labeller, row.kind))
            if labeller.kind != row.kind:
                raise InputError(
                    f"{path}, row {number}: {row.labeller} is a {row.kind} here and a"
                    f" {labeller.kind} in an earlier row; give each a name of its own."
                )
            labels.setdefault(labeller, {})[row.id] = row.supported
    return labels


def find_labeller(labels: Labels, name: str, kind: LabellerKind) -> Labeller:
    """The labeller of that name, in any case, or a new one."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"The labeller's name must have 1 to {MAX_NAME} printable characters.")
    for known in labels:
        if known.name.casefold() == name.casefold():
            if known.kind != kind:
                flag = "--by" if known.kind == "person" else "--by-model"
                raise InputError(
                    f"{known.name} has labelled as a {known.kind}; use {flag}, or another name."
                )
            return known
    return Labeller(name, kind)


def add_labels(sample: Sample, labeller: Labeller, labels: Mapping[str, bool]) -> None:
    """They are on the disk when this returns."""
    sample.save()
    path = _path(sample, labeller)
    path.parent.mkdir(exist_ok=True)
    rows = (
        _Row(draw=sample.key, labeller=labeller.name, kind=labeller.kind, id=id, supported=label)
        for id, label in labels.items()
    )
    text = "".join(row.model_dump_json() + "\n" for row in rows)
    if path.is_file() and path.read_bytes()[-1:] not in (b"", b"\n"):
        text = "\n" + text
    with path.open("ab") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def consensus(labels: Labels) -> tuple[list[Labeller], dict[str, float]]:
    """Whose labels count, and for each item the share of them that say yes.

    A model's labels count only where no person has labelled, so that no figure mixes the two.
    """
    counted = [labeller for labeller in labels if labeller.kind == "person"] or list(labels)
    votes: dict[str, list[bool]] = {}
    for labeller in counted:
        for id, label in labels[labeller].items():
            votes.setdefault(id, []).append(label)
    return counted, {id: sum(given) / len(given) for id, given in votes.items()}


def _path(sample: Sample, labeller: Labeller) -> Path:
    name = labeller.name.casefold()
    stem = "-".join([*re.findall("[a-z0-9]+", name), digest(name)[:6]])
    return sample.home / "by" / f"{stem}.jsonl"
