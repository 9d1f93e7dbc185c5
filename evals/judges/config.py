"""The settings under `judge`."""

import difflib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from research_system.config import Count, Positive, Tries, UsdPerMillion
from research_system.errors import InputError, describe
from research_system.settings import Settings

Threshold = Annotated[float, Field(gt=0, le=1, strict=True)]

NLI_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LARGE_NLI_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
RANKER_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
AUTO = "auto"
LOCAL = ("lexical", "nli")
"""The judges that are free."""

_MODELS = ("nli_model", "large_nli_model", "ranker_model")


class JudgeConfig(BaseModel):
    """docs/reference/judges.md explains each setting. None of them holds a secret."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(AUTO, min_length=1)
    card: Path | None = None
    support_threshold: Threshold | None = None
    coverage_threshold: Threshold | None = None
    cache: bool = True
    cache_dir: Path | None = None

    nli_model: str = Field(NLI_MODEL, min_length=1)
    large_nli_model: str | None = None
    ranker_model: str = Field(RANKER_MODEL, min_length=1)

    api_base: str | None = None
    api_key_env: str | None = None
    input_price: UsdPerMillion | None = None
    output_price: UsdPerMillion | None = None
    context_tokens: Annotated[int, Field(ge=2_000)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    reasoning_effort: str | None = None
    reasoning_tokens: Annotated[int, Field(ge=0)] | None = None
    timeout_seconds: Positive | None = None
    batch_size: Count = 20
    max_retries: Tries = 2
    concurrency: Count = 8

    @property
    def second_reader(self) -> str:
        """The larger model of `nli`, or "" for none. A model of the user's own has none."""
        if self.large_nli_model is None:
            return LARGE_NLI_MODEL if self.nli_model == NLI_MODEL else ""
        return self.large_nli_model


def judge_config(settings: Settings) -> JudgeConfig:
    """Lay the settings under `judge` over the defaults. All other settings are passed over."""
    values: dict[str, Any] = {}
    places = {}
    for where, (section, *rest), value in settings:
        if section != "judge":
            continue
        key = ".".join(rest) or "name"
        if key not in JudgeConfig.model_fields:
            close = difflib.get_close_matches(key, JudgeConfig.model_fields, n=1)
            hint = (
                f"did you mean judge.{close[0]}?"
                if close
                else "docs/reference/judges.md lists them."
            )
            raise InputError(f"{where}: judge.{key} is not a setting; {hint}")
        values[key], places[key] = _located(key, value, where), where
    try:
        return JudgeConfig.model_validate(values)
    except ValidationError as error:
        where = places[str(error.errors()[0]["loc"][0])]
        raise InputError(f"{where}: judge.{describe(error)}.") from error


def _located(key: str, value: Any, where: str) -> Any:
    """A path made absolute: in a file of settings, it is relative to that file."""
    if key not in ("card", "cache_dir", *_MODELS) or not isinstance(value, str | Path):
        return value
    base = Path() if where.startswith("--") else Path(where).parent
    path = (base / Path(value).expanduser()).resolve()
    if key in _MODELS:
        return str(path) if value and path.is_dir() else value
    return path
