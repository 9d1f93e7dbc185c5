"""From a model's settings to something that can be called and charged."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from research_system.budget import Price
from research_system.config import EMBEDDED_MODEL, ROLES, Config, ModelConfig, Role
from research_system.errors import FatalError, InputError
from research_system.models.extractive import ExtractiveModel
from research_system.models.protocol import Model, Reply, Request

if TYPE_CHECKING:
    from research_system.models.listing import Listing

EMBEDDED_PRICE = Price(input=1.0, output=5.0, cached_input=1.0)
_EMBEDDED_CONTEXT = 16_000
_UNKNOWN_CONTEXT = 32_000
# An agent pays for its whole context at every step, so it compacts long before a million tokens.
_LONGEST_CONTEXT = 128_000
# Thinking counts against a reply's limit: with no room for it, such a model writes nothing.
THINKING_TOKENS = 4_096
_THINKING_TOKENS_BY_EFFORT = {"high": 8_192, "xhigh": 16_384, "max": 32_768}
_CLAUDE_CACHE_WRITE = 1.25


@dataclass(frozen=True)
class Endpoint:
    """A model with its price and limits."""

    model: Model
    config: ModelConfig
    price: Price
    context_tokens: int
    reasoning_tokens: int = 0
    """The room to think that it starts with. 0 for a model that is not known to think."""
    thinking_budget: int = 0
    """The provider refuses a call with less room to think than this."""
    longest_reply: int | None = None
    unsent: tuple[str, ...] = ()
    """Those of its settings that the model does not take."""
    fallback: "Endpoint | None" = None
    fallback_for: str | None = None
    """On a fallback, the name of the model that it stands in for."""

    @property
    def embedded(self) -> bool:
        return self.config.name == EMBEDDED_MODEL


class _Unreachable:
    async def complete(self, request: Request) -> Reply:
        raise FatalError("This model was opened for replay alone.")


def open_endpoints(config: Config, *, keyless: bool = False) -> dict[Role, Endpoint]:
    """The model of each role. Raises `InputError` for one with no price or no key.

    `keyless` ones have their prices and limits, for replay, and cannot be called.
    """
    endpoints, model = {}, _Unreachable() if keyless else None
    for role in ROLES:
        section = f"roles.{role}" if role in config.roles else "model"
        first = open_endpoint(config.model_for(role), section, model)
        endpoints[role] = replace(first, fallback=open_fallback(first, role, section, model))
    return endpoints


def open_fallback(
    first: Endpoint, role: Role, section: str, model: Model | None = None
) -> Endpoint | None:
    """Raises `InputError` also for one that could not take over in the middle of a task."""
    if (config := first.config.fallback) is None:
        return None
    name = first.config.name
    if first.embedded:
        raise InputError(
            f"{section}.fallback is set, but {name} has no outages; set {section}.name too."
        )
    fallback = open_endpoint(config, f"{section}.fallback", model)
    if fallback.context_tokens < first.context_tokens:
        raise InputError(
            f"The fallback {config.name} has a context of {fallback.context_tokens:,} tokens, too"
            f" small for what {name} is sent ({first.context_tokens:,}). Lower"
            f" {section}.context_tokens, or give the true length in"
            f" {section}.fallback.context_tokens."
        )
    if role == "worker" and config.actions != first.config.actions:
        raise InputError(
            f"An agent cannot change how it acts halfway, so {section}.actions"
            f' ("{first.config.actions}") and {section}.fallback.actions ("{config.actions}") must'
            " be the same."
        )
    return replace(fallback, fallback_for=name)


def open_endpoint(config: ModelConfig, section: str, model: Model | None = None) -> Endpoint:
    """One model, without its fallback.

    `section` names the settings in errors. `model` replaces the transport, and its key.
    """
    if config.name == EMBEDDED_MODEL:
        price = _price(config, section, EMBEDDED_PRICE)
        context = config.context_tokens or _EMBEDDED_CONTEXT
        return Endpoint(model or ExtractiveModel(), config, price, context)
    if config.name.startswith("builtin/"):
        raise InputError(f"{config.name} does not exist; the embedded model is {EMBEDDED_MODEL}.")
    listed = listing_of(config.name)
    from research_system.models.litellm_model import LiteLLMModel
    from research_system.models.litellm_requests import thinking_budget

    model = model or LiteLLMModel(config, section)
    unsent = _unsent(config)
    context = config.context_tokens or min(listed.context or _UNKNOWN_CONTEXT, _LONGEST_CONTEXT)
    thinking, effort = config.reasoning_tokens, config.reasoning_effort
    if thinking is None:
        asked = effort not in (None, "none") and "reasoning_effort" not in unsent
        is_off = effort == "none" and "reasoning_effort" not in unsent
        thinks = asked or (listed.reasons and not is_off)
        thinking = _THINKING_TOKENS_BY_EFFORT.get(effort or "", THINKING_TOKENS) if thinks else 0
    price = _price(config, section, listed.price)
    budget = thinking_budget(config.name, effort)
    return Endpoint(model, config, price, context, thinking, budget, listed.output, unsent)


def describe_endpoint(config: ModelConfig, section: str = "model") -> Endpoint:
    """A model's price and limits. It asks for no key, and cannot be called."""
    return open_endpoint(config, section, _Unreachable())


def listing_of(name: str) -> "Listing":
    """What LiteLLM's own table says of a model."""
    # Importing LiteLLM takes seconds, so only those who use it wait.
    from research_system.models.listing import listing

    return listing(name)


def _unsent(config: ModelConfig) -> tuple[str, ...]:
    from research_system.models.litellm_requests import sampling_of

    given = config.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
    sent = sampling_of(config.name, config.temperature, config.reasoning_effort)
    return tuple(setting for setting in given if setting not in sent)


def _price(config: ModelConfig, section: str, listed: Price | None) -> Price:
    given, output = config.input_price, config.output_price
    if (given is None) != (output is None):
        raise InputError(f"Give both {section}.input_price and {section}.output_price, or neither.")
    if given is not None and output is not None:
        if not (listed and listed.input and listed.output):
            listed = Price(1, 1, 1, _CLAUDE_CACHE_WRITE if "claude" in config.name else None)
        listed = _scaled(listed, given / listed.input, output / listed.output)
    if listed is None:
        raise InputError(
            f"{config.name} has no known price, so its spending cannot be capped. Give it in USD"
            f" per million tokens: --set {section}.input_price=1 --set {section}.output_price=5"
            " (0 for a model that you host)."
        )
    if config.cached_input_price is not None:
        listed = replace(listed, cached_input=config.cached_input_price)
    return replace(listed, cache_write=config.cache_write_price or listed.cache_write)


def _scaled(price: Price, for_input: float, for_output: float) -> Price:
    """Under a price of your own, the cache and long requests keep their listed ratio to it."""
    return Price(
        round(price.input * for_input, 9),
        round(price.output * for_output, 9),
        round(price.cached_input * for_input, 9),
        price.cache_write and round(price.cache_write * for_input, 9),
        tuple((tokens, _scaled(own, for_input, for_output)) for tokens, own in price.above),
    )
