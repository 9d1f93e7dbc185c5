"""Every setting of the pipeline, with its default."""

import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from research_system.masking import remember_in

EMBEDDED_MODEL = "builtin/extractive"

Mode = Literal["auto", "single", "multi", "workflow"]
Route = Literal["single", "multi"]
Role = Literal["triage", "lead", "worker", "verifier"]
ROLES: tuple[Role, ...] = get_args(Role)

# Strict, or `max_steps = true` would mean 1.
Count = Annotated[int, Field(ge=1, strict=True)]
Tries = Annotated[int, Field(ge=0, le=10, strict=True)]
Switch = Annotated[bool, Field(strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Share = Annotated[float, Field(gt=0, lt=1)]
UsdPerMillion = Annotated[float, Field(ge=0, strict=True)]


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write it as http://host:port/path")
    if "@" in parts.netloc:
        raise ValueError("leave the user and password out, and name the key in api_key_env")
    remember_in(url)
    return url


def _names(given: object) -> object:
    """A list, or text with commas."""
    if isinstance(given, str):
        given = given.removeprefix("[").removesuffix("]").split(",")
    if not isinstance(given, list | tuple):
        raise ValueError('write it as a list of names, such as ["a", "b"]')
    names = [str(n).strip() if isinstance(n, str) or type(n) is int else n for n in given]
    if "" in names:
        # Dropped, it could leave an empty list, which means the opposite: no limit at all.
        raise ValueError("a name in it is empty")
    return names


def _hosts_or_networks(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        if not re.fullmatch(r"([\w-]+\.)*[^\W\d][\w-]*\.?", entry):
            try:
                ip_network(entry)
            except ValueError:
                raise ValueError(
                    "give host names, addresses or networks, with no scheme or port,"
                    " such as wiki.internal or 10.1.0.0/16"
                ) from None
    return entries


NameList = Annotated[tuple[str, ...], BeforeValidator(_names)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelConfig(_Section):
    name: str = Field(EMBEDDED_MODEL, min_length=1)
    version: str | None = None
    api_base: Annotated[str, AfterValidator(_address)] | None = None
    api_key_env: str | None = None
    input_price: UsdPerMillion | None = None
    output_price: UsdPerMillion | None = None
    cached_input_price: UsdPerMillion | None = None
    cache_write_price: UsdPerMillion | None = None
    context_tokens: Annotated[int, Field(ge=2_000)] | None = None
    actions: Literal["tools", "json"] = "tools"
    temperature: Annotated[float, Field(ge=0, le=2, strict=True)] | None = None
    reasoning_effort: str | None = None
    reasoning_tokens: Annotated[int, Field(ge=0, strict=True)] | None = None
    timeout_seconds: Positive = 180.0
    max_retries: Tries = 3
    max_repairs: Tries = 2
    fallback: "ModelConfig | None" = None
    """Answers in this model's place during an outage. It inherits nothing from it."""

    @field_validator("fallback", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return _given(given)

    @field_validator("fallback")
    @classmethod
    def _can_stand_in(cls, fallback: "ModelConfig | None") -> "ModelConfig | None":
        if fallback and fallback.name == EMBEDDED_MODEL:
            raise ValueError(
                f"a fallback needs a name, and not {EMBEDDED_MODEL}, which cannot take over"
                " another model's conversation"
            )
        if fallback and fallback.fallback:
            raise ValueError("a fallback cannot have a fallback of its own")
        return fallback

    @model_serializer(mode="wrap")
    def _without_unset_fallback(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Manifests, and the folders that are named after them, stay as they are without one."""
        dumped: dict[str, Any] = dump(self)
        if self.fallback is None and "fallback" not in self.model_fields_set:
            dumped.pop("fallback", None)
        return dumped


class BudgetConfig(_Section):
    max_usd: Positive = 1.0
    ceiling_usd: Positive = 5.0
    max_tokens: Count = 5_000_000
    max_seconds: Positive = 2_400.0
    lead_share: Share = 0.2

    @model_validator(mode="after")
    def _under_ceiling(self) -> Self:
        if self.max_usd > self.ceiling_usd:
            raise ValueError(
                f"budget.max_usd is {self.max_usd:g}, above the ceiling of {self.ceiling_usd:g}"
                " USD a task; raise budget.ceiling_usd if you mean it"
            )
        return self


class TriageConfig(_Section):
    min_subquestions: Count = 3


class PlanConfig(_Section):
    min_subquestions: Count = 3
    max_subquestions: Count = 8

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_subquestions > self.max_subquestions:
            raise ValueError(
                f"plan.min_subquestions is {self.min_subquestions}, above plan.max_subquestions"
                f" ({self.max_subquestions}); change one of them"
            )
        return self


class AgentConfig(_Section):
    max_output_tokens: Count = 1_000
    context_share: Share = 0.7


class SingleConfig(_Section):
    max_steps: Count = 15


class WorkersConfig(_Section):
    max_steps: Count = 10
    max_seconds: Positive = 600.0
    phase_seconds: Positive = 1_800.0
    max_workers: Count = 16
    max_rounds: Annotated[int, Field(ge=1, le=2, strict=True)] = 2
    return_tokens: Count = 1_500


class ToolsConfig(_Section):
    hits: Count = 5
    result_tokens: Annotated[int, Field(ge=200)] = 2_000
    passages: Count = 4
    embeddings: Annotated[str, Field(min_length=1)] | None = None
    """A sentence-transformers model, by name or folder. Any turns dense retrieval on."""
    find: Switch = True
    code: Switch = True
    code_seconds: Positive = 2.0
    code_megabytes: Count = 64


class WebConfig(_Section):
    search: NameList = ()
    """LiteLLM's search providers, in the order in which they are tried. Any turns the web on."""
    api_base: dict[str, Annotated[str, AfterValidator(_address)]] = {}
    search_usd: dict[str, Annotated[float, Field(ge=0, strict=True)]] = {}
    search_seconds: Positive = 10.0
    max_retries: Tries = 2
    fetch_seconds: Positive = 15.0
    max_bytes: Count = 10_000_000
    max_redirects: Tries = 5
    robots: Switch = True
    user_agent: str = Field("research-system", pattern=r"^[!-~][ -~]*$")
    allow: Annotated[NameList, AfterValidator(_hosts_or_networks)] = ()


class ReportConfig(_Section):
    max_tokens: Annotated[int, Field(ge=300)] = 6_000
    unsupported: Literal["remove", "mark"] = "remove"
    revise: Switch = True


class Config(_Section):
    """The pipeline's settings. docs/reference/configuration.md explains each."""

    corpus: Path | None = None
    sources: NameList = ()
    """The collections or domains that a task may use. Empty means all."""
    prompts: Path | None = None
    seed: Annotated[int, Field(strict=True)] = 0
    clarify: Switch = False
    """Whether to check the question for an ambiguity first."""
    model: ModelConfig = ModelConfig()
    roles: dict[Role, ModelConfig] = {}
    budget: BudgetConfig = BudgetConfig()
    triage: TriageConfig = TriageConfig()
    plan: PlanConfig = PlanConfig()
    agent: AgentConfig = AgentConfig()
    single: SingleConfig = SingleConfig()
    workers: WorkersConfig = WorkersConfig()
    tools: ToolsConfig = ToolsConfig()
    web: WebConfig = WebConfig()
    report: ReportConfig = ReportConfig()

    @property
    def live(self) -> bool:
        """Whether tasks search the live web, in place of a corpus."""
        return bool(self.web.search)

    @model_validator(mode="after")
    def _corpus_or_web(self) -> Self:
        if self.corpus and self.live:
            raise ValueError(
                "both corpus and web.search are set, and a task uses one of them;"
                " leave corpus out, or turn the web off with --set web.search=[]"
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _inherit_roles(cls, data: Any) -> Any:
        """Fill each role in from `model`, so that a dumped config means the same when read."""
        if isinstance(data, dict) and isinstance(data.get("model"), str):
            data = {**data, "model": _given(data["model"])}
        if not isinstance(data, dict) or not isinstance(data.get("roles"), dict):
            return data
        shared = data.get("model", {})
        roles = {role: _inherit(shared, own) for role, own in data["roles"].items()}
        return {**data, "roles": roles}

    def model_for(self, role: Role) -> ModelConfig:
        return self.roles.get(role, self.model)


def _inherit(shared: Any, own: Any) -> Any:
    shared, own = _given(shared), _given(own)
    if not (isinstance(own, dict) and isinstance(shared, dict)):
        return own
    name = shared.get("name", EMBEDDED_MODEL)
    if own.get("name", name) != name:
        # Another model must not inherit this one's price, address, key or fallback.
        return own
    if "fallback" in own:
        own = own | {"fallback": _inherit(shared.get("fallback"), own["fallback"])}
    return shared | own


def _given(section: Any) -> Any:
    if isinstance(section, BaseModel):
        return section.model_dump(exclude_unset=True)
    return {"name": section} if isinstance(section, str) else section
