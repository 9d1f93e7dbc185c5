"""Losses that a limit, an error or a crash explains, where no prompt or model is at fault."""

from evals.diagnosis.stages import LossStage, LostFact
from research_system.trace import Span

_LIMITS = {
    "budget": "the budget (budget.max_usd)",
    "steps": "the step limit (single.max_steps or workers.max_steps)",
    "time": "a time limit (budget.max_seconds, workers.max_seconds or workers.phase_seconds)",
    "context": "the end of its context (agent.context_share)",
}


def stopped(stage: LossStage, who: str, span: Span | None) -> LostFact | None:
    """None where the agent or step came to its own end."""
    stop = span.details.get("stop") if span else None
    if span and stop in _LIMITS:
        return LostFact(
            stage, "limit", f"{sentence(who)} stopped at {_LIMITS[stop]}.", span.span_id
        )
    if span and stop in ("error", "loop"):
        fault = span.error or "it kept repeating itself"
        return LostFact(stage, "error", f"{sentence(who)} failed: {fault}", span.span_id)
    return None


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
