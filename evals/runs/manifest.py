"""`manifest.json`: everything that a run's figures depend on."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from evals.judges.cards import CardStatus

FORMAT_VERSION = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class SuiteInfo(_Frozen):
    name: str
    note: str = ""
    """Where the suite comes from; shown beside its results."""
    questions: int
    hash: str
    corpus_hash: str


class JudgeInfo(_Frozen):
    name: str
    version: str
    card: CardStatus | None = None
    settings: dict[str, Any] = {}


class Manifest(_Frozen):
    format_version: int = FORMAT_VERSION
    arm: Literal["auto", "single", "multi", "workflow"]
    stage: Literal["full", "triage"] = "full"
    repeats: int
    suite: SuiteInfo
    judge: JudgeInfo
    pass_recall: float
    max_usd: float
    models: dict[str, str]
    """The model of each role."""
    prices: dict[str, dict[str, float]]
    """USD per million tokens, by role."""
    prices_hash: str
    prompts: dict[str, str]
    """The hash of each prompt."""
    config: dict[str, Any]
    code_version: str
    code_hash: str
    recordings: list[str] = []
    """The hash of each recording that calls were replayed from."""
