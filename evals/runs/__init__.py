"""The run folder, as data."""

from evals.runs.facts import read_facts
from evals.runs.folder import Run, load_run, load_runs, run_folders

__all__ = ["Run", "load_run", "load_runs", "read_facts", "run_folders"]
