"""Calls to the web on a task's tape, with their time limit."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from research_system.errors import FatalError, describe
from research_system.recording.clock import on_real_loop
from research_system.recording.tape import Call, Player
from research_system.trace import Span


class CallResult(BaseModel):
    """What is kept of a call. A failure is a result too."""

    timed_out: bool = False


T = TypeVar("T", bound=CallResult)


async def call(
    player: Player | None,
    span: Span,
    key: str,
    seconds: float,
    make: Callable[[], Coroutine[Any, Any, T]],
    late: T,
) -> T:
    """The recorded result or else that of `make`, which gives way to `late` after `seconds`."""

    async def live() -> T:
        try:
            async with asyncio.timeout(seconds):
                return await make()
        except TimeoutError:
            return late.model_copy(update={"timed_out": True})

    def holds(recorded: Call) -> bool:
        """Under another limit, the call may end otherwise."""
        in_time = recorded.seconds <= seconds and not (recorded.result or {}).get("timed_out")
        # On a busy machine a call can outlast the very limit that it had.
        return in_time or recorded.max_seconds == seconds

    if player is None:
        return await on_real_loop(live())
    if found := player.find(key, holds):
        span.details["replayed"] = True
        try:
            return late.model_validate(await player.play(found))
        except ValidationError as error:
            raise FatalError(f"The recording is damaged: {describe(error)}.") from error
    made = Call(key=key, step=span.name, max_seconds=seconds)
    async with player.live(made):
        result = await on_real_loop(live())
        made.result = result.model_dump(mode="json", exclude_defaults=True)
    return result
