"""The policy: which metrics are gated, and how much of each may be lost."""

import difflib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from evals.gate.metrics import METRICS, P95, Metric
from research_system.errors import InputError, describe
from research_system.settings import read_toml

FORMAT_VERSION = 1
KINDS = ("broad", "narrow")

RuleRole = Literal["primary", "guard", "floor"]


@dataclass(frozen=True)
class Margin:
    size: float
    relative: bool = False
    """Whether `size` is a share of the baseline's value."""


def _margin(given: object) -> Margin:
    if isinstance(given, Margin):
        return given
    if isinstance(given, str) and re.fullmatch(r"\d+(\.\d+)? ?%", given):
        return Margin(float(given[:-1]) / 100, relative=True)
    if isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < math.inf:
        return Margin(float(given))
    raise ValueError('a margin is the largest loss that may ship, such as 0.05 or "10%"')


_Margin = Annotated[Margin, PlainValidator(_margin)]
_Share = Annotated[float, Field(ge=0, lt=1, strict=True)]
_STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Rule:
    role: RuleRole
    name: str
    metric: Metric
    margin: Margin
    """For a floor, the worst value allowed."""
    kind: str | None = None
    is_required: bool = False
    """Whether the user's own policy names it, so that nothing passes without it."""


class EvidenceLimits(BaseModel):
    model_config = _STRICT

    max_unjudged: _Share = 0.05
    max_model_errors: _Share = 0.05


class Policy(BaseModel):
    """The tables of docs/reference/gate.md. `load_policy` fills in the defaults; this does not."""

    model_config = _STRICT

    format_version: Literal[1] = 1
    inconclusive: Literal["fail", "pass"] = "fail"
    release: Annotated[bool, Field(strict=True)] = False
    early_stopping: Annotated[bool, Field(strict=True)] = True
    max_total_usd: Annotated[float, Field(ge=0, strict=True)] | None = None
    primary: dict[str, _Margin]
    guards: dict[str, _Margin] = {}
    slices: dict[str, dict[str, _Margin]] = {}
    floors: dict[str, Annotated[float, Field(strict=True)]] = {}
    evidence: EvidenceLimits = EvidenceLimits()
    metrics: dict[str, Metric] = {}
    inherited: frozenset[str] = frozenset()
    """The tables that are the default's. Their metrics need not apply to every run."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not self.primary:
            raise ValueError("name at least one primary metric")
        if taken := sorted(self.metrics.keys() & METRICS.keys()):
            raise ValueError(f"metrics.{taken[0]} is built in; give yours another name")
        for rule in self.rules():
            _check(rule)
        return self

    def rules(self) -> Iterator[Rule]:
        slices, guards, floors = (t not in self.inherited for t in ("slices", "guards", "floors"))
        for name, margin in self.primary.items():
            yield Rule("primary", name, self._metric(name), margin)
        for name, kinds in self.slices.items():
            for kind, margin in kinds.items():
                yield Rule("guard", name, self._metric(name), margin, kind, slices)
        for name, margin in self.guards.items():
            if name not in self.primary:
                yield Rule("guard", name, self._metric(name), margin, None, guards)
        for name, worst in self.floors.items():
            yield Rule("floor", name, self._metric(name), Margin(worst), None, floors)

    def _metric(self, name: str) -> Metric:
        known = METRICS | self.metrics
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            raise ValueError(
                f"the gate does not know whether more {name} is better; "
                + (f"did you mean {close[0]}? If not, " if close else "")
                + f'declare it under metrics, as {name} = {{better = "higher", range = [0, 1]}}'
            )
        return known[name]


def _check(rule: Rule) -> None:
    name, size, span = rule.name, rule.margin.size, rule.metric.range
    if rule.role == "floor":
        if span and not span[0] <= size <= span[1]:
            raise ValueError(f"the floor of {name} is {size:g}, outside {span[0]:g} to {span[1]:g}")
    elif span and (rule.margin.relative or size >= span[1] - span[0]):
        raise ValueError(
            f"{name} runs from {span[0]:g} to {span[1]:g}; write its margin in those units,"
            " such as 0.05"
        )
    elif rule.role == "primary" and not size:
        raise ValueError(f"no run can prove a margin of 0 for {name}; make it a guard, or raise it")
    elif rule.role == "primary" and name == P95:
        raise ValueError(f"{P95} can be a guard or a floor; for a primary metric use seconds")


def build_policy(where: str, values: Mapping[str, Any]) -> Policy:
    try:
        return Policy.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{where}: {describe(error)}.") from error


def load_policy(path: str | Path | None = None, *, stage: str = "full") -> Policy:
    """The default policy, with each table that the TOML file at `path` has in place of its own."""
    values = read_toml(Path(__file__).with_name("default.toml"))
    if stage == "triage":
        values |= {"primary": {"route_correct": values["guards"]["route_correct"]}, "slices": {}}
    if path is None:
        return build_policy("The default policy", values | {"inherited": set(values)})
    own = read_toml(Path(path))
    if (version := own.get("format_version")) != FORMAT_VERSION:
        fix = "upgrade research-system" if isinstance(version, int) else "write format_version = 1"
        raise InputError(
            f"{path}: the format version is {'missing' if version is None else repr(version)},"
            f" and this release reads {FORMAT_VERSION}; {fix}."
        )
    policy = build_policy(str(path), values | own | {"inherited": values.keys() - own.keys()})
    for name, kinds in policy.slices.items():
        if unknown := sorted(kinds.keys() - set(KINDS)):
            raise InputError(f'{path}: slices.{name} has "{unknown[0]}"; use "broad" or "narrow".')
    return policy
