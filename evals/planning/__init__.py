"""What a comparison and a day's traffic would cost, from a pilot run."""

from evals.planning.loops import loop_tokens
from evals.planning.plans import Plan, plan
from evals.planning.traffic import Traffic

__all__ = ["Plan", "Traffic", "loop_tokens", "plan"]
