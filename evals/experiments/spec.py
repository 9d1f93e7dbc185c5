"""An experiment's file: its arms, and the comparisons that were declared before it ran."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evals.reporting.metrics import OUTCOMES, ShownMetric
from evals.stats.metrics import SHARES
from evals.suites.catalog import BUNDLED
from research_system.config import Count, Mode, Positive
from research_system.errors import InputError, describe
from research_system.files import digest
from research_system.settings import Settings, flatten, read_toml, settings_in

FORMAT_VERSION = 1
METRICS = OUTCOMES | {"route_correct": ShownMetric("Routing accuracy", "higher")}
MAX_ARMS = 40
MAX_TESTS = 120
"""The bootstrap's smallest p-value is 0.0002, so many more could never be significant."""

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_RULERS = ("judge", "pass_recall", "scorers")

SweepValue = bool | int | float | str


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _Arm(_Section):
    mode: Mode = "auto"
    agent: str | None = None
    key_env: str | None = None
    against: str | list[str] | None = None
    settings: dict[str, Any] = {}


class Sweep(_Section):
    setting: str
    values: list[SweepValue] = Field(min_length=2)


class File(_Section):
    format_version: Literal[1]
    title: str = ""
    description: str = ""
    suite: str = "release"
    limit: Count | None = None
    repeats: Annotated[Count, Field(le=100)] = 3
    metric: str = "fact_recall"
    margin: Positive | None = None
    slices: list[Literal["overall", "broad", "narrow"]] = Field(["overall"], min_length=1)
    settings: dict[str, Any] = {}
    sweep: Sweep | None = None
    arms: dict[str, _Arm] = Field(min_length=2)


@dataclass(frozen=True)
class ExperimentArm:
    """One run: a named arm, at one value of the sweep."""

    name: str
    value: SweepValue | None
    mode: Mode
    against: tuple[str, ...]
    settings: Settings
    written: dict[str, Any]
    """Its own settings as the file has them, so with no path of this machine."""
    agent: str | None = None
    """What runs in place of the pipeline, as `--arm` names it."""
    key_env: str | None = None

    @property
    def label(self) -> str:
        return self.name if self.value is None else f"{self.name} at {self.value}"

    @property
    def folder(self) -> str:
        if self.value is None:
            return self.name
        plain = isinstance(self.value, int | float)
        return f"{self.name}@{self.value if plain else digest(str(self.value))[:8]}"


@dataclass(frozen=True)
class Experiment:
    path: Path
    file: File
    suite: str
    margin: float
    settings: Settings
    arms: list[ExperimentArm]

    @property
    def slices(self) -> list[str]:
        return list(dict.fromkeys(self.file.slices))

    @property
    def pairs(self) -> list[tuple[ExperimentArm, ExperimentArm]]:
        """Baseline and candidate, always at the same value of the sweep."""
        arms = {(arm.name, arm.value): arm for arm in self.arms}
        return [(arms[name, arm.value], arm) for arm in self.arms for name in arm.against]


def read_experiment(path: Path) -> Experiment:
    """Raises `InputError` with the file, the key and the cause."""
    content = read_toml(path)
    if (version := content.get("format_version")) != FORMAT_VERSION:
        fix = "add format_version = 1 at its top" if version is None else "this release reads 1"
        given = "missing" if version is None else repr(version)
        raise InputError(f"{path}: format_version is {given}; {fix}.")
    try:
        file = File.model_validate(content)
    except ValidationError as error:
        stray = error.errors()[0]["type"] == "extra_forbidden"
        hint = " A setting of the pipeline goes under `settings`." if stray else ""
        raise InputError(f"{path}: {describe(error)}.{hint}") from error
    if file.metric not in METRICS:
        raise InputError(f"{path}: metric is {file.metric!r}; use one of {', '.join(METRICS)}.")
    if file.metric not in SHARES and file.margin is None:
        raise InputError(
            f"{path}: give the margin, the smallest gain in {file.metric} that counts."
        )
    if file.metric in SHARES and (file.margin or 0) >= 1:
        raise InputError(f"{path}: {file.metric} is a share; write a margin of 5% as 0.05.")
    values: list[SweepValue | None] = list(file.sweep.values) if file.sweep else [None]
    if len(set(values)) < len(values):
        raise InputError(f"{path}: sweep.values has a value twice.")
    if len(values) * len(file.arms) > MAX_ARMS:
        raise InputError(f"{path}: arms times sweep.values may be at most {MAX_ARMS}.")
    if len({name.lower() for name in file.arms}) < len(file.arms):
        raise InputError(f"{path}: two arms' names differ only in case; rename one.")
    suite = (
        file.suite if file.suite in BUNDLED else str(path.parent / Path(file.suite).expanduser())
    )
    arms = [_arm(path, file, name, value) for value in values for name in file.arms]
    shared = settings_in(path, str(path), file.settings)
    experiment = Experiment(path, file, suite, file.margin or 0.05, shared, arms)
    if not 0 < len(experiment.pairs) * len(experiment.slices) <= MAX_TESTS:
        raise InputError(f"{path}: comparisons times slices must be from 1 to {MAX_TESTS}.")
    return experiment


def _arm(path: Path, file: File, name: str, value: SweepValue | None) -> ExperimentArm:
    where, given, names = f"{path}, arms.{name}", file.arms[name], list(file.arms)
    if not _NAME.fullmatch(name):
        raise InputError(f"{where}: a name is up to 40 of a to z, digits, - and _.")
    if given.agent and "mode" in given.model_fields_set:
        raise InputError(f"{where}: mode is the pipeline's; give a mode or an agent, not both.")
    if given.key_env and not given.agent:
        raise InputError(f"{where}: key_env is for an agent that is an HTTP endpoint.")
    earlier = names[: names.index(name)]
    against = [given.against] if isinstance(given.against, str) else given.against
    against = earlier[:1] if against is None else against
    if unknown := [other for other in against if other not in earlier]:
        raise InputError(f"{where}: against is {unknown[0]!r}; name an arm above this one.")
    settings = settings_in(path, where, given.settings)
    if file.sweep:
        swept = settings_in(path, f"{path}, sweep", {file.sweep.setting: value})
        if any(key == swept[0][1] for _, key, _ in settings):
            raise InputError(f"{where}: it sets {file.sweep.setting}, which the sweep varies.")
        settings += swept
    for place, key, _ in settings:
        if key[0] in _RULERS:
            raise InputError(
                f"{place}: every arm must be scored alike; move {'.'.join(key)} to [settings]."
            )
    written = {".".join(key): own for _, key, own in flatten("", given.settings)}
    return ExperimentArm(
        name,
        value,
        given.mode,
        tuple(dict.fromkeys(against)),
        settings,
        written,
        given.agent,
        given.key_env,
    )
