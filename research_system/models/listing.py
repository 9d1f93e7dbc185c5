"""What the table that ships with LiteLLM says of a model. Importing this takes seconds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from research_system.budget import Price
from research_system.models.litellm_calls import litellm

_PRICE_KEYS = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)
_LONG_PRICE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_ROUTE = re.compile(r"^(converse|invoke|responses)/")


@dataclass(frozen=True)
class Listing:
    price: Price | None = None
    context: int | None = None
    output: int | None = None
    """The most tokens that a reply may have."""
    reasons: bool = False
    only_responses: bool = False
    """It is served by OpenAI's Responses API alone."""
    ends: date | None = None


def listing(name: str) -> Listing:
    provider, _, bare = name.partition("/")
    bare = _ROUTE.sub("", bare)
    # Not get_model_info(): it guesses from similar names, asks servers, and calls the unknown free.
    entry = litellm.model_cost.get(name) or litellm.model_cost.get(f"{provider}/{bare}", {})
    # The table calls Bedrock "bedrock_converse", and Vertex such as "vertex_ai-anthropic_models".
    listed_under = litellm.model_cost.get(bare, {}).get("litellm_provider", "")
    if not entry and re.fullmatch(rf"{re.escape(provider)}(_converse|-.+)?", listed_under):
        entry = litellm.model_cost[bare]
    ends = entry.get("deprecation_date")
    return Listing(
        _tiered_price(entry),
        entry.get("max_input_tokens"),
        entry.get("max_output_tokens"),
        bool(entry.get("supports_reasoning")),
        entry.get("mode") == "responses",
        date.fromisoformat(ends) if ends else None,
    )


def _tiered_price(entry: Mapping[str, Any]) -> Price | None:
    """The table has two ways to say that longer requests cost more."""
    ranges = [tier for tier in entry.get("tiered_pricing", ()) if "range" in tier]
    tiers = {0: _price(entry)} | {int(tier["range"][0]): _price(tier) for tier in ranges}
    for match in filter(None, map(_LONG_PRICE.fullmatch, entry)):
        long = {key: entry[key + match[1]] for key in _PRICE_KEYS if key + match[1] in entry}
        tiers[int(match[2]) * 1_000] = _price({_PRICE_KEYS[1]: entry.get(_PRICE_KEYS[1])} | long)
    base = tiers.pop(0)
    return base and replace(base, above=tuple((n, p) for n, p in sorted(tiers.items()) if p))


def _price(entry: Mapping[str, Any]) -> Price | None:
    given, output, cached, written = (entry.get(key) for key in _PRICE_KEYS)
    if given is None or output is None:
        return None
    given, output, cached = (round(usd * 1e6, 6) for usd in (given, output, cached or given))
    return Price(given, output, cached, round(written * 1e6, 6) if written else None)
