"""Sending the pipeline's calls through Inspect, so that they are in its transcript and usage."""

from contextvars import ContextVar
from dataclasses import dataclass, replace

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelCost,
    ModelInfo,
    ModelOutput,
    get_model,
    get_model_info,
    set_model_info,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError

from evals.runner.inspect_messages import (
    chat_message,
    generate_config,
    model_output,
    reply_of,
    tool_info,
)
from research_system.config import EMBEDDED_MODEL, Config, ModelConfig, Role
from research_system.errors import FatalError, InputError
from research_system.files import Json
from research_system.models import protocol
from research_system.models.catalog import Endpoint, open_endpoint, open_fallback
from research_system.models.failures import failure_of, status_of

_PREFIX = "litellm/"
_NO_MODEL = "none/none"
_SAMPLING = {"temperature", "reasoning_effort"}
_NEVER_SENT = {
    "top_p",
    "top_k",
    "frequency_penalty",
    "presence_penalty",
    "stop_seqs",
    "logit_bias",
    "reasoning_tokens",
    "effort",
    "verbosity",
}


class InspectLimit(FatalError):
    """Carries one of Inspect's limits out of the pipeline, past all that absorbs errors."""

    def __init__(self, limit: LimitExceededError) -> None:
        super().__init__(str(limit))
        self.limit = limit


@dataclass
class _Call:
    transport: protocol.Model
    request: protocol.Request
    sampling: Json
    reply: protocol.Reply | None = None


_call: ContextVar[_Call] = ContextVar("call")


class PipelineAPI(ModelAPI):
    """The `builtin/` and `litellm/` providers: the very transport of a standalone run."""

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        **_for_other_providers: object,
    ) -> None:
        super().__init__(model_name, base_url, api_key, config=config or GenerateConfig())

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        call = _call.get(None)
        if call is None:
            raise InputError(f"{self.model_name} serves only the research_system/pipeline solver.")
        logged = config.model_dump(include=_SAMPLING | _NEVER_SENT, exclude_none=True)
        if unsent := [key for key, value in logged.items() if call.sampling.get(key) != value]:
            raise FatalError(
                f"Inspect would log {unsent[0]}={logged[unsent[0]]}, which {self.model_name} is not"
                " sent; leave it out."
            )
        call.reply = await call.transport.complete(call.request)
        return model_output(self.model_name, call.reply)


@dataclass(frozen=True)
class ThroughInspect:
    model: Model
    sampling: Json
    """The temperature and reasoning effort that are sent."""
    transport: protocol.Model | None
    """None for one of Inspect's own providers."""

    async def complete(self, request: protocol.Request) -> protocol.Reply:
        call = self.transport and _Call(self.transport, request, self.sampling)
        if call:
            _call.set(call)
        try:
            output = await self.model.generate(
                [chat_message(message) for message in request.messages],
                tools=[tool_info(tool) for tool in request.tools],
                config=generate_config(request, self.sampling),
            )
        except LimitExceededError as limit:
            raise InspectLimit(limit) from limit
        except Exception as error:
            if call:
                raise
            raise self._translate(error) from error
        if call and call.reply:
            return call.reply
        if output.stop_reason == "model_length":
            raise protocol.ContextOverflow(output.completion[:400])
        return reply_of(output)

    def _translate(self, error: Exception) -> Exception:
        # Inspect wraps an error that it would have retried.
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        if self.model.api.is_auth_failure(cause) and status_of(cause) >= 500:
            return FatalError(f"{self.model}: {cause}"[:400])
        return failure_of(cause, str(self.model), self.model.api.api_key)


def inspect_name(name: str) -> str:
    """What Inspect calls a model of the pipeline's config."""
    return name if name == EMBEDDED_MODEL else _PREFIX + name


def role_endpoint(config: Config, role: Role) -> Endpoint:
    """The first given of `--model-role`, the config's role, `--model` and the config's model."""
    own = config.model_for(role)
    section = f"roles.{role}" if role in config.roles else "model"
    evaluated = get_model()
    named = role in config.roles or str(evaluated) == _NO_MODEL
    usual = inspect_name(own.name) if named else evaluated
    model = get_model(role=role, default=usual)
    name = str(model).removeprefix(_PREFIX)
    if own.name not in (name, EMBEDDED_MODEL):
        # Another model must not inherit this one's price, address, key or fallback.
        own = ModelConfig()
    elif own.name != name and str(model) != str(usual):
        own = own.model_copy(update={"fallback": None})
    asked = model.config.model_dump(include=_SAMPLING, exclude_none=True)
    own = own.model_copy(update={"name": name, **asked})
    if isinstance(model.api, PipelineAPI):
        own = own.model_copy(update={"api_base": model.api.base_url or own.api_base})
        endpoint = through_inspect(model, open_endpoint(own, section))
    else:
        # The provider's SDK would retry where the ledger cannot see it.
        if hasattr(client := getattr(model.api, "client", None), "max_retries"):
            setattr(client, "max_retries", 0)  # noqa: B010
        sampling = own.model_dump(include=_SAMPLING, exclude_none=True)
        endpoint = open_endpoint(_priced(own), section, ThroughInspect(model, sampling, None))
    if fallback := open_fallback(endpoint, role, section):
        other = get_model(inspect_name(fallback.config.name))
        fallback = through_inspect(other, fallback)
        share_price(str(other), fallback)
    # Last, since Inspect knows one price a name, and the two may share theirs.
    share_price(str(model), endpoint)
    return replace(endpoint, fallback=fallback)


def through_inspect(model: Model, endpoint: Endpoint) -> Endpoint:
    sent = endpoint.config.model_dump(include=_SAMPLING - {*endpoint.unsent}, exclude_none=True)
    return replace(endpoint, model=ThroughInspect(model, sent, endpoint.model))


def _priced(config: ModelConfig) -> ModelConfig:
    """With the price from Inspect's `--model-cost-config`, where the config gives none."""
    info = get_model_info(config.name)
    if config.input_price is not None or not info or not info.cost:
        return config
    prices = {
        "input_price": info.cost.input,
        "output_price": info.cost.output,
        "cached_input_price": info.cost.input_cache_read,
        "cache_write_price": info.cost.input_cache_write,
    }
    return config.model_copy(update=prices)


def share_price(name: str, endpoint: Endpoint) -> None:
    price = endpoint.price
    cost = ModelCost(
        input=price.input,
        output=price.output,
        input_cache_write=price.cache_write or price.input,
        input_cache_read=price.cached_input,
    )
    set_model_info(name, ModelInfo(context_length=endpoint.context_tokens, cost=cost))
