"""Running a model's Python in Monty: another process, with no files, network or environment."""

from collections.abc import Mapping

from research_system.config import ToolsConfig
from research_system.text import encodable

_OUTPUT_BYTES = 100_000
_ERROR_CHARS = 300


def run_code(code: str, pages: Mapping[str, str], limits: ToolsConfig) -> tuple[str, str | None]:
    """What the code printed, with the value of its last line, and the error that ended it."""
    import pydantic_monty as monty

    printed, value, problem = monty.CollectString(_OUTPUT_BYTES), None, None
    allowed = monty.ResourceLimits(
        max_feed_duration_secs=limits.code_seconds,
        max_total_sleep_secs=limits.code_seconds,
        max_memory=limits.code_megabytes * 2**20,
    )
    inputs = {"pages": {encodable(url): encodable(text) for url, text in pages.items()}}
    try:
        # On the processor's clock, so that a busy machine does not change the result.
        with (
            monty.Monty(execution_clock="cpu", request_timeout=20 * limits.code_seconds) as pool,
            pool.checkout(limits=allowed) as session,
        ):
            value = session.feed_run(encodable(code), inputs=inputs, print_callback=printed)
            value = None if value is None else repr(value)
    except (monty.MontyError, ValueError, RecursionError) as error:
        value, problem = None, str(error)[:_ERROR_CHARS]
    return printed.output + (value or "")[:_OUTPUT_BYTES], problem
