"""The claims drawn from a run or a comparison, with nothing that tells their arm or verdict."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evals.labels.order import draw_order
from evals.reading.cues import split_attribution
from evals.runs.folder import ClaimRow, Run, compared, load_run
from research_system.errors import InputError, describe
from research_system.files import digest, read_text, write_text

SIZE = 100


class Draw(BaseModel):
    """`labels/draw.json`. With the run, it fixes the claims, their ids and their order."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    run: str
    """The hash of the run's claims and evidence. A new judge leaves it as it is."""
    seed: int = Field(ge=0)
    size: int = Field(ge=1)


@dataclass(frozen=True)
class Item:
    """All that a labeller sees of a claim."""

    id: str
    claim: str
    context: tuple[str, ...]
    evidence: str


@dataclass(frozen=True)
class Sample:
    folder: Path
    runs: Mapping[str, Run]
    draw: Draw

    @cached_property
    def key(self) -> str:
        """What labels must have been made for."""
        return digest(self.draw.run, str(self.draw.seed))

    def id_of(self, row: ClaimRow) -> str:
        """The same for a claim's copies in other repeats and arms."""
        # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
        return "c" + digest(self.key, _content(row))[:12]

    @cached_property
    def order(self) -> list[tuple[str, str]]:
        """Each arm and id, as drawn. A claim with no evidence is unsupported by rule."""
        ids = {
            arm: [self.id_of(row) for row in run.claims if row.evidence]
            for arm, run in self.runs.items()
        }
        return list(draw_order(ids, self.draw.seed))

    @cached_property
    def pool(self) -> dict[str, Item]:
        """Every claim that can be drawn, by id, in the order of drawing."""
        rows = {self.id_of(row): row for run in self.runs.values() for row in run.claims}
        return {id: _item(id, rows[id]) for _, id in self.order}

    @property
    def items(self) -> list[Item]:
        return list(self.pool.values())[: self.draw.size]

    def reached(self, labelled: Collection[str]) -> list[tuple[str, str]]:
        """The order as far as labelling has come: a smaller draw, as random as the whole."""
        waiting, seen = set(labelled) & self.pool.keys(), set()
        for at, (_, id) in enumerate(self.order):
            if not waiting and id not in seen:
                return self.order[:at]
            waiting.discard(id)
            seen.add(id)
        return self.order

    def save(self) -> None:
        """Keep the draw. It can grow, and never shrinks."""
        kept = _read_draw(self.folder)
        if kept is None or kept.size < self.draw.size:
            _path(self.folder).parent.mkdir(exist_ok=True)
            write_text(_path(self.folder), self.draw.model_dump_json(indent=2) + "\n")


def load_runs(folder: Path) -> dict[str, Run]:
    """The arms of a comparison, or the one of a run."""
    if (folder / "manifest.json").is_file():
        run = load_run(folder)
        return {run.manifest.arm: run}
    if arms := compared(folder):
        return {arm: load_run(folder / arm) for arm in arms}
    raise InputError(f"{folder}: not a folder that `research run` or `research compare` made.")


def open_sample(
    folder: Path, runs: Mapping[str, Run], *, seed: int | None = None, size: int | None = None
) -> Sample:
    """The folder's draw, or a new one. Nothing is written until `save`."""
    fingerprint = digest(
        *sorted(
            digest(arm, str(row.repeat), _content(row))
            for arm, run in runs.items()
            for row in run.claims
        )
    )
    kept = _read_draw(folder)
    away = f"move {_path(folder).parent} elsewhere to start again"
    if kept and kept.run != fingerprint:
        raise InputError(f"{_path(folder)}: the claims were drawn from another run; {away}.")
    if kept and seed not in (None, kept.seed):
        raise InputError(
            f"{_path(folder)}: the claims were drawn with seed {kept.seed}, and labels hold for"
            f" that seed only; raise --size to draw more, or {away}."
        )
    draw = Draw(
        run=fingerprint,
        seed=kept.seed if kept else seed or 0,
        size=size or (kept.size if kept else SIZE),
    )
    return Sample(folder, runs, draw)


def _item(id: str, row: ClaimRow) -> Item:
    # As for the judge: "According to a.example (2026-01-02)" is ours, and in no evidence.
    return Item(id, split_attribution(row.claim)[1], tuple(row.context), row.evidence)


def _content(row: ClaimRow) -> str:
    return digest(row.id, row.claim, row.evidence, *row.context)


def _path(folder: Path) -> Path:
    return folder / "labels" / "draw.json"


def _read_draw(folder: Path) -> Draw | None:
    path = _path(folder)
    try:
        return Draw.model_validate_json(read_text(path)) if path.is_file() else None
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error
