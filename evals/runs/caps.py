"""A bundled suite's cap, at the prices of the models that run it."""

from research_system.budget import Usage
from research_system.config import Config
from research_system.models.catalog import EMBEDDED_PRICE, Endpoint, listing_of, open_endpoints

# The caps were set so that they bind on broad questions, for calls of about this size.
_CALL = Usage(input_tokens=5_000, output_tokens=200)
_THINKING_CALL = Usage(input_tokens=5_000, output_tokens=1_200)


def scaled_cap(config: Config) -> float:
    """The cap that buys as many calls of these models as `budget.max_usd` buys of the embedded one.

    A model that may think is allowed 1,000 tokens of that a call. Free models keep the cap.
    """
    usd = {
        role: own.price.of(_THINKING_CALL if _may_think(own) else _CALL).usd
        for role, own in open_endpoints(config, keyless=True).items()
    }
    budget, lead = config.budget, max(usd["lead"], usd["verifier"], usd["triage"])
    # The lead's share must be enough for the lead, whatever the workers cost.
    call = max(usd["worker"] * (1 - budget.lead_share) + lead * budget.lead_share, lead / 2)
    ratio = round(call / EMBEDDED_PRICE.of(_CALL).usd, 6)
    if ratio in (0, 1):
        return budget.max_usd
    return min(float(f"{budget.max_usd * ratio:.2g}"), budget.ceiling_usd)


def _may_think(endpoint: Endpoint) -> bool:
    """A model that LiteLLM does not list may, unless its settings say that it does not."""
    own = endpoint.config
    if endpoint.embedded or own.reasoning_tokens is not None or own.reasoning_effort:
        return bool(endpoint.reasoning_tokens)
    return bool(endpoint.reasoning_tokens) or listing_of(own.name).price is None
