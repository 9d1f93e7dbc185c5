"""Errors that callers are meant to handle."""


class StatsError(ValueError):
    """A table or an argument cannot be used. The message names the place and the cause."""


class UndefinedMetricError(StatsError):
    """The tables are sound, but they leave no question on which to compute the metric."""
