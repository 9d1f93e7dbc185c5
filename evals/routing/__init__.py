"""How well triage routes questions; see docs/routing.md."""

from evals.routing.report import write_routing_report

__all__ = ["write_routing_report"]
