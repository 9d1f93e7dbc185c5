"""What one task of an agent used: as the gateway saw it, as Inspect did, or as the agent says."""

from typing import Any

from evals.arms.agent import AgentRequest
from evals.arms.gateway.meter import Meter
from evals.arms.inspect_solver import measured
from evals.runs.answer import AgentAnswer

# An agent's own prices may be a little off. Beyond this, it has costs that the gateway did not see.
_TOLERANCE = 1.05


def with_spend(answer: AgentAnswer, job: AgentRequest) -> AgentAnswer:
    """The answer with its counts, costs and trace."""
    meter, seen = job.meter, measured()
    metered = _metered(meter)
    if metered.get("model_calls", 0) >= (seen.get("model_calls", 0) - seen.get("model_errors", 0)):
        seen |= metered
    is_dearer = answer.usd is not None and answer.usd > _TOLERANCE * seen.get("usd", -1.0)
    if is_dearer:
        seen = {k: v for k, v in seen.items() if k not in ("usd", "usd_source", "cap_usd")}
    if answer.tokens is not None:
        seen["tokens"] = max(answer.tokens, seen.get("tokens", 0))
    if "cap_usd" in seen or meter.hit_cap:
        seen["hit_cap"] = int(meter.hit_cap or bool(answer.hit_cap))
    spans = meter.trace.spans
    if any(span.details.get("replayed") for span in spans):
        seen["seconds"] = None  # A replayed call takes no time.
    seen |= job.tools.counts() | {"hit_other_limit": answer.hit_other_limit or 0}
    seen |= {"trace": spans if spans[1:] else [], "departure": meter.departure}
    answer = answer.model_copy(update=seen)
    if answer.usd is not None:
        answer.usd += job.tools.usd
    return answer


def _metered(meter: Meter) -> dict[str, Any]:
    """The columns that the calls through the gateway give. One unpriced call hides the sum."""
    attempts = [span for span in meter.trace.spans if span.kind == "model"]
    calls = [span for span in attempts if not span.details.get("retried")]
    if not (calls or meter.hit_cap):
        return {}
    served = {(span.model, span.details.get("served_by")) for span in calls}
    found: dict[str, Any] = {
        "model_calls": len(calls),
        "model_calls_replayed": sum(bool(span.details.get("replayed")) for span in calls),
        "model_errors": sum(bool(span.error) for span in calls),
        "tokens": sum(span.input_tokens + span.output_tokens for span in attempts),
        "served_models": " ".join(sorted(f"{name}={own}" for name, own in served if own)) or None,
    }
    if all(span.details.get("priced", True) for span in attempts):
        usd = round(sum(span.usd for span in attempts), 12)
        found |= {"usd": usd, "usd_source": "measured", "cap_usd": meter.config.budget.max_usd}
    return found
