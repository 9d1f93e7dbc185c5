"""The service file: who may call, their limits, the server's capacity and an experiment."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from research_system.config import Count, NameList, Positive
from research_system.errors import InputError, describe
from research_system.settings import read_toml

# No slash, which sets a front end's users apart from those with keys of their own.
USER_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.@+:|=-]{0,127}$"
NAME_RULE = "use up to 128 of A-Z, a-z, 0-9 and _.@+:|=-, and begin with a letter or digit"


def _name(text: str) -> str:
    if not re.fullmatch(USER_NAME, text):
        raise ValueError(NAME_RULE)
    return text


Identifier = Annotated[str, AfterValidator(_name)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class UserLimits(_Section):
    """For one user. Those that begin with `all_` are for a front end and its users together."""

    open_tasks: Count = 10
    daily_usd: Positive = 50.0
    all_open_tasks: Count = 500
    all_daily_usd: Positive = 500.0
    body_bytes: Count = 128_000
    upload_bytes: Annotated[int, Field(ge=0, strict=True)] = 20_000_000


class Capacity(_Section):
    running: Count = 150
    """The most on each server. It starts fewer while it lags."""
    max_lag_seconds: Positive = 0.2
    request_seconds: Positive = 30.0
    """How long a client may take over a request's headers, and again over its body."""
    queued: Count = 1_000
    """On all servers together."""
    takeover_seconds: Annotated[float, Field(ge=1, strict=True)] = 15.0
    drain_seconds: Annotated[int, Field(ge=0, strict=True)] = 20
    reply_seconds: Positive = 900.0
    """How long a task waits for a clarification, or for its plan to be reviewed."""


class Key(_Section):
    user: Identifier
    sha256: str
    sources: NameList | None = None
    front_end: Annotated[bool, Field(strict=True)] = False
    monitor: Annotated[bool, Field(strict=True)] = False
    limits: UserLimits = UserLimits()

    @model_validator(mode="after")
    def _usable(self) -> Self:
        # Checked here, so that a key pasted in place of its hash is not echoed into a log.
        if len(self.sha256) != 64 or set(self.sha256.lower()) - set("0123456789abcdef"):
            raise ValueError(f"{self.user}'s sha256 is not one; `research key` makes a key")
        if self.sources == ():
            raise ValueError(f"{self.user}'s sources are empty; leave them out to allow all")
        return self


class ArmSpec(_Section):
    weight: Annotated[float, Field(ge=0, strict=True)] = 1.0
    settings: dict[str, Any] = {}


class OnlineExperiment(_Section):
    name: Identifier
    arms: dict[Identifier, ArmSpec]

    @model_validator(mode="after")
    def _splits(self) -> Self:
        if len({name.lower() for name in self.arms}) < max(len(self.arms), 2):
            raise ValueError("an experiment needs two or more arms, with different names")
        if not any(self.weights.values()):
            raise ValueError("every arm of the experiment has a weight of 0")
        return self

    @property
    def weights(self) -> dict[str, float]:
        return {name: arm.weight for name, arm in self.arms.items()}


class ServiceSettings(_Section):
    format_version: Literal[1] = 1
    limits: UserLimits = UserLimits()
    server: Capacity = Capacity()
    keys: tuple[Key, ...] = ()
    experiment: OnlineExperiment | None = None

    @model_validator(mode="after")
    def _one_user_a_key(self) -> Self:
        if len({key.sha256.lower() for key in self.keys}) < len(self.keys):
            raise ValueError("two entries of keys have the same sha256; give each its own key")
        return self


def load_service(path: Path) -> ServiceSettings:
    content = read_toml(path)
    if (version := content.get("format_version", 1)) != 1:
        raise InputError(
            f"{path}: format_version is {version!r}, and this release reads 1;"
            " upgrade research-system."
        )
    if not isinstance(content.get("keys", []), list):
        raise InputError(f"{path}: begin each key with [[keys]], as `research key` writes it.")
    try:
        return ServiceSettings.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from None
