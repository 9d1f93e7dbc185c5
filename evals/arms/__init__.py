"""Agents other than the pipeline, as arms. docs/reference/agents.md has the contract."""

from evals.arms.errors import Down

__all__ = ["Down"]
