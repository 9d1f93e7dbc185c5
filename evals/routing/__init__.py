"""How well triage routes questions; see docs/routing.md."""

from evals.routing.report import write_routing_report
from evals.routing.tuning import tune_threshold

__all__ = ["tune_threshold", "write_routing_report"]
