"""Questions with their checklists, and the corpus that answers them."""

from evals.suites.catalog import load_suite
from evals.suites.suite import Suite

__all__ = ["Suite", "load_suite"]
