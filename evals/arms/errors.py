"""The one thing that an agent may want to import."""


class Down(Exception):
    """The agent, or a service that it needs, could not be reached. The task is tried again.

    If it stays down the run stops, to be resumed: an outage is not scored.
    """

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
