"""How well triage routes questions; see docs/reference/metrics.md."""

from evals.reporting.routing.report import write_routing_report
from evals.reporting.routing.tuning import tune_threshold

__all__ = ["tune_threshold", "write_routing_report"]
