"""`manifest.json`: everything that a run's figures depend on."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from evals.judges.cards import CardStatus
from evals.judges.config import JudgeConfig
from research_system.config import Mode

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
    is_whole: bool | None = None
    """False where `--limit` left questions out. None where that is not known."""
    short_facts: float = 0.0
    """The part of fact recall that rests on short facts, such as a name or a figure."""
    unread: list[str] = []
    """Each document that gave no page, or not all of its text, with the cause."""


class ScorerInfo(_Frozen):
    """One of the user's own scorers."""

    name: str
    source: str
    """What loads it again: `file.py:name`."""
    hash: str
    """Of its Python files."""


class JudgeInfo(_Frozen):
    name: str
    version: str
    card: CardStatus | None = None
    settings: dict[str, Any] = {}

    @property
    def config(self) -> JudgeConfig:
        return JudgeConfig.model_validate(self.settings | {"name": self.name})


class AgentInfo(_Frozen):
    """What ran in place of the pipeline."""

    kind: Literal["solver", "callable", "command", "endpoint", "reports"]
    name: str
    source: str
    """What runs it again: `file.py:name`, `module:name`, `cmd:COMMAND` or an address."""
    folder: str | None = None
    """Where a command runs, and what the paths in `agent-files.json` start from."""
    hash: str = ""
    """Of its Python files, or of the reports. An endpoint's code cannot be seen."""
    files: int = 0
    missing: int = 0
    """Tasks for which `research score` was given no report."""


class Manifest(_Frozen):
    format_version: int = FORMAT_VERSION
    arm: Literal["auto", "single", "multi", "workflow", "external"]
    agent: AgentInfo | None = None
    """Set exactly where the arm is `external`."""
    stage: Literal["full", "triage"] = "full"
    repeats: int
    narrow_repeats: int | None = None
    """Those of narrow questions, where they have their own number."""
    suite: SuiteInfo
    judge: JudgeInfo
    scorers: list[ScorerInfo] = []
    grading_version: int = 1
    """`evals.grading.VERSION`: how reports were read and verdicts counted."""
    pass_recall: float
    max_usd: float
    models: dict[str, str]
    """The model of each role."""
    unsent: dict[str, list[str]] = {}
    """By role, the settings that its model does not take, and so was not sent."""
    prices: dict[str, dict[str, float]]
    """USD per million tokens, by role."""
    prices_hash: str
    prompts: dict[str, str]
    """The hash of each prompt."""
    config: dict[str, Any]
    code_version: str
    code_hash: str
    created: datetime | None = None
    commit: str | None = None
    """Of the repository in which the command was given."""
    private_text: str | None = None
    """For a baseline that keeps its reports and its recording in the cache, their name there."""
    recordings: list[str] = []
    """The hash of each recording that calls were replayed from."""

    @model_validator(mode="after")
    def _names_its_agent(self) -> Self:
        if (self.arm == "external") != (self.agent is not None):
            raise ValueError('the arm is "external" exactly where there is an agent')
        return self

    def repeats_of(self, kind: object) -> int:
        return (kind == "narrow" and self.narrow_repeats) or self.repeats

    def with_card(self, card: CardStatus) -> Self:
        return self.model_copy(update={"judge": self.judge.model_copy(update={"card": card})})

    @property
    def mode(self) -> Mode:
        if self.arm == "external":
            raise ValueError("Only a run of the pipeline has a mode.")
        return self.arm
