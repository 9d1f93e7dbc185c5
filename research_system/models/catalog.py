"""From a model's settings to something that can be called and charged."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from research_system.budget import Price
from research_system.config import EMBEDDED_MODEL, ROLES, Config, ModelConfig, Role
from research_system.errors import FatalError, InputError
from research_system.models.extractive import ExtractiveModel
from research_system.models.protocol import Model, Reply, Request

if TYPE_CHECKING:
    from research_system.models.litellm_model import Listing

_EMBEDDED_PRICE = Price(input=1.0, output=5.0, cached_input=1.0)
_EMBEDDED_CONTEXT = 16_000
_UNKNOWN_CONTEXT = 32_000
# Several providers charge more past this length, and the ledger knows one price a model.
_FLAT_PRICE_CONTEXT = 128_000
# Thinking counts against a reply's limit: with no room for it, such a model writes nothing.
_REASONING_TOKENS = 4_096


@dataclass(frozen=True)
class Endpoint:
    """A model with its price and limits."""

    model: Model
    config: ModelConfig
    price: Price
    context_tokens: int
    reasoning_tokens: int = 0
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
        price = _price(config, section, _EMBEDDED_PRICE)
        context = config.context_tokens or _EMBEDDED_CONTEXT
        return Endpoint(model or ExtractiveModel(), config, price, context)
    if config.name.startswith("builtin/"):
        raise InputError(f"{config.name} does not exist; the embedded model is {EMBEDDED_MODEL}.")
    listed = listing_of(config.name)
    from research_system.models.litellm_model import LiteLLMModel

    model = model or LiteLLMModel(config, section)
    context = config.context_tokens or min(listed.context or _UNKNOWN_CONTEXT, _FLAT_PRICE_CONTEXT)
    thinking = config.reasoning_tokens
    if thinking is None:
        thinks = config.reasoning_effort != "none" and (listed.reasons or config.reasoning_effort)
        thinking = _REASONING_TOKENS if thinks else 0
    return Endpoint(model, config, _price(config, section, listed.price), context, thinking)


def listing_of(name: str) -> "Listing":
    """What LiteLLM's own table says of a model."""
    # Importing LiteLLM takes seconds, so only those who use it wait.
    # Without these it downloads tables, and prices could change from one run to the next.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # Call 501 to one host would wait for a connection, on its own time limit. 0 would mean 100.
    os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT", "10000")
    os.environ.setdefault("AIOHTTP_CONNECTOR_LIMIT_PER_HOST", "10000")
    from research_system.models import litellm_model

    return litellm_model.listing(name)


def _price(config: ModelConfig, section: str, listed: Price | None) -> Price:
    cached = config.cached_input_price
    if config.input_price is not None and config.output_price is not None:
        given = config.input_price
        return Price(given, config.output_price, given if cached is None else cached)
    if config.input_price is not None or config.output_price is not None:
        raise InputError(f"Give both {section}.input_price and {section}.output_price, or neither.")
    if listed is None:
        raise InputError(
            f"{config.name} has no known price, so its spending cannot be capped. Give it in USD"
            f" per million tokens: --set {section}.input_price=1 --set {section}.output_price=5"
            " (0 for a model that you host)."
        )
    return listed if cached is None else Price(listed.input, listed.output, cached)
