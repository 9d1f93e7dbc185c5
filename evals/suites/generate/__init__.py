"""A seeded generator of suites about an invented world, which no model can know from memory."""

from evals.suites.generate.suite import MAX_QUESTIONS, generate, write_suite

__all__ = ["MAX_QUESTIONS", "generate", "write_suite"]
