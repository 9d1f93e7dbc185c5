"""Run folders: making, resuming and reading them."""

from evals.runs.folder import Run, load_run

__all__ = ["Run", "load_run"]
