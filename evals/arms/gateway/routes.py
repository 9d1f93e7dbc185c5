"""Where an agent's call goes, with which key, and at what price."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from yarl import URL

from evals.arms.gateway.wire import PATHS, ModelRequest
from research_system import InputError
from research_system.config import EMBEDDED_MODEL, ModelConfig
from research_system.files import digest
from research_system.masking import mask, remember, remember_in
from research_system.models.catalog import Endpoint, describe_endpoint, listing_of

STAND_IN = "not-set"
"""In place of a key that is not set, since a client cannot be made without one."""

_EPHEMERAL_PORTS = 32_768


class Provider(NamedTuple):
    name: str
    key_variable: str
    url_variables: tuple[str, ...]
    url: str


OPENAI = Provider(
    "openai", "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"
)
ANTHROPIC = Provider(
    "anthropic",
    "ANTHROPIC_API_KEY",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    "https://api.anthropic.com",
)
KEY_VARIABLES = (OPENAI.key_variable, ANTHROPIC.key_variable)


@dataclass(frozen=True)
class Route:
    url: str
    key: str
    is_configured: bool = False
    """Whether the `model` settings chose it, and not the agent or its environment."""
    lacks: str = ""
    """The variable that must be set before a call can be sent."""
    timeout: float = math.inf
    """How long the agent's client waits for a reply."""

    @property
    def server(self) -> str:
        """A hash. A port that the system hands out is another each time, and is no part of it."""
        url = URL(self.url)
        return digest(url.host or "", str(url.port) * ((url.port or 0) < _EPHEMERAL_PORTS))

    @property
    def path(self) -> str:
        """A hash. It can choose the model, as Azure's does."""
        return digest(mask(URL(self.url).path_qs))

    def auth(self, request: ModelRequest) -> dict[str, str]:
        is_anthropic = _provider_of(request) is ANTHROPIC
        return {"x-api-key": self.key} if is_anthropic else {"authorization": f"Bearer {self.key}"}


def route_of(request: ModelRequest, model: ModelConfig, own: Route | None = None) -> Route:
    """`own` is where the agent's client was sending it. Without one, the environment says."""
    provider = _provider_of(request)
    if own is None:
        base = next(filter(None, map(os.environ.get, provider.url_variables)), provider.url)
        key = os.environ.get(provider.key_variable, "").strip()
        own = Route(_under(base, request), key or STAND_IN)
    remember(own.key)
    remember_in(own.url)
    is_usual = URL(own.url).host == URL(provider.url).host
    if _configured(model) is provider and (is_usual or _is_named(request.model, model)):
        # A provider's key must not go to another address unasked.
        key = os.environ.get(model.api_key_env, "").strip() if model.api_key_env else "no-key"
        remember(key)
        url = _under(model.api_base, request) if model.api_base else own.url
        return Route(url, key, True, "" if key else model.api_key_env or "", own.timeout)
    return replace(own, lacks=provider.key_variable * (is_usual and own.key == STAND_IN))


def endpoint_of(request: ModelRequest, route: Route, model: ModelConfig) -> Endpoint | None:
    """The price and limits of the model that is called. None where its price is not known."""
    host, family = URL(route.url).host or "", _provider_of(request).name
    listed = _listed(request.model, host, family)
    is_for_any = model.name == EMBEDDED_MODEL and request.api != "embeddings"
    if _is_named(request.model, model):
        return _opened(model)
    if model.input_price is not None and (is_for_any or (route.is_configured and not listed)):
        return _opened(model.model_copy(update={"name": listed or f"{family}/{request.model}"}))
    return _opened(ModelConfig(name=listed)) if listed else None


@contextmanager
def stand_in_keys(variables: Iterable[str]) -> Iterator[None]:
    """Set those of the variables that are empty, for a while."""
    empty = {name: os.environ.get(name) for name in variables if not os.environ.get(name)}
    os.environ.update(dict.fromkeys(empty, STAND_IN))
    try:
        yield
    finally:
        for name, was in empty.items():
            os.environ.pop(name, None)
            os.environ.update({} if was is None else {name: was})


def needless_keys(model: ModelConfig, *, replaying: bool) -> list[str]:
    """The variables that an agent's client wants, though the gateway may do without them."""
    if replaying and not any(map(os.environ.get, KEY_VARIABLES)):
        return list(KEY_VARIABLES)
    return [provider.key_variable] if (provider := _configured(model)) else []


def _configured(model: ModelConfig) -> Provider | None:
    name = model.name.partition("/")[0]
    if not (model.api_base or (model.api_key_env and name in (OPENAI.name, ANTHROPIC.name))):
        return None
    return ANTHROPIC if name == ANTHROPIC.name else OPENAI


def _provider_of(request: ModelRequest) -> Provider:
    return ANTHROPIC if request.api == "messages" else OPENAI


def _is_named(name: str, model: ModelConfig) -> bool:
    return model.name != EMBEDDED_MODEL and f"/{model.name}".endswith(f"/{name}")


def _under(base: str, request: ModelRequest) -> str:
    url, path = URL(base), PATHS[request.api]
    start = url.path.rstrip("/")
    start = start.removesuffix("/v1") if path.startswith("/v1") else start
    return str(url.with_path(start + path, keep_query=True))


@cache
def _listed(name: str, host: str, family: str) -> str:
    """Its name in LiteLLM's table. A host such as api.deepseek.com names its provider."""
    providers = (*reversed(host.split(".")[:-1]), family, "gemini")
    names = (*(f"{provider}/{name}" for provider in providers), name)
    return next((own for own in names if listing_of(own).price), "")


@cache
def _opened(model: ModelConfig) -> Endpoint | None:
    with suppress(InputError):
        return describe_endpoint(model)
    return None
