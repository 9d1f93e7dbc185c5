"""Errors for a service that is down. An agent raises `Down`; the harness raises `Outage`."""

from research_system import FatalError


class Down(Exception):
    """The agent, or a service that it needs, could not be reached. The task is tried again.

    If it stays down the run stops, to be resumed: an outage is not scored.
    """

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Outage(FatalError):
    """The provider is down, so the run has no result yet."""
