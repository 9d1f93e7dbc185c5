"""The claims or facts drawn from a run or a comparison, without their arm or verdict."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evals.labels.items import Judged
from evals.labels.order import chances, draw_order
from evals.labels.tasks import SUPPORT, LabelTask
from evals.runs.folder import Run
from research_system.errors import InputError, describe
from research_system.files import digest, read_text, write_text

SIZE = 100

_DRAW = "draw.json"


class Draw(BaseModel):
    """`draw.json`. With the run, it fixes the items, their ids and their order."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    run: str
    """The hash of the run's items and their evidence. A new judge leaves it as it is."""
    seed: int = Field(ge=0)
    size: int = Field(ge=1)


@dataclass(frozen=True)
class LabelItem:
    """A claim with its evidence, or a fact with its report, as a labeller gets it."""

    id: str
    claim: str
    context: tuple[str, ...]
    evidence: str
    details: Mapping[str, Any]


@dataclass(frozen=True)
class Sample:
    folder: Path
    runs: Mapping[str, Run]
    task: LabelTask
    judged: Mapping[str, list[Judged]]
    """By arm."""
    draw: Draw

    @property
    def home(self) -> Path:
        """The folder of the draw and its labels."""
        return self.folder / self.task.folder

    @cached_property
    def key(self) -> str:
        """What labels must have been made for."""
        return digest(self.draw.run, str(self.draw.seed))

    def id_of(self, row: Judged) -> str:
        """The same for an item's copies in other repeats and arms."""
        # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
        return self.task.noun[0] + digest(self.key, row.content)[:12]

    @cached_property
    def _sizes(self) -> dict[str, dict[str, float]]:
        """By arm and id, how likely an item is to be drawn. One with no evidence never is."""
        sizes: dict[str, dict[str, float]] = {arm: {} for arm in self.judged}
        for arm, own in sizes.items():
            for row in (row for row in self.judged[arm] if row.evidence):
                id = self.id_of(row)
                own[id] = own.get(id, 0) + row.weight if self.task.by_weight else 1.0
        return sizes

    @cached_property
    def order(self) -> list[tuple[str, str]]:
        """Each arm and id, as drawn."""
        return list(draw_order(self._sizes, self.draw.seed))

    def chances(self, arm: str, drawn: Collection[str]) -> dict[str, float]:
        """For each of an arm's first ids, the chance that it had to be drawn."""
        return chances(self._sizes[arm], drawn, self.draw.seed)

    @cached_property
    def pool(self) -> dict[str, LabelItem]:
        """Every item that can be drawn, by id, in the order of drawing."""
        rows = {self.id_of(row): row for own in self.judged.values() for row in own}
        return {
            id: LabelItem(id, row.claim, row.context, row.evidence, row.details)
            for _, id in self.order
            for row in [rows[id]]
        }

    @property
    def items(self) -> list[LabelItem]:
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
        kept = _read_draw(self.home / _DRAW)
        if kept is None or kept.size < self.draw.size:
            self.home.mkdir(parents=True, exist_ok=True)
            write_text(self.home / _DRAW, self.draw.model_dump_json(indent=2) + "\n")


def has_draw(folder: Path, task: LabelTask) -> bool:
    """Whether labelling has begun."""
    return any((folder / task.folder / name).exists() for name in (_DRAW, "by"))


def open_sample(
    folder: Path,
    runs: Mapping[str, Run],
    task: LabelTask = SUPPORT,
    *,
    seed: int | None = None,
    size: int | None = None,
) -> Sample:
    """The folder's draw, or a new one. Nothing is written until `save`."""
    judged = {
        arm: task.read(folder / arm if len(runs) > 1 else folder, run) for arm, run in runs.items()
    }
    fingerprint = digest(
        *sorted(digest(arm, str(row.repeat), row.content) for arm in judged for row in judged[arm])
    )
    path = folder / task.folder / _DRAW
    kept = _read_draw(path)
    drawn = f"{path}: the {task.noun}s were drawn"
    away = f"move that file and {path.parent / 'by'} elsewhere to start again"
    if kept and kept.run != fingerprint:
        raise InputError(f"{drawn} from another run; {away}.")
    if kept and seed not in (None, kept.seed):
        raise InputError(
            f"{drawn} with seed {kept.seed}, and labels hold for that seed only; raise --size to"
            f" draw more, or {away}."
        )
    draw = Draw(
        run=fingerprint,
        seed=kept.seed if kept else seed or 0,
        size=size or (kept.size if kept else SIZE),
    )
    return Sample(folder, runs, task, judged, draw)


def _read_draw(path: Path) -> Draw | None:
    try:
        return Draw.model_validate_json(read_text(path)) if path.is_file() else None
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error
