"""One task's calls to the outside: which were recorded, and what it makes of them."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pydantic import BaseModel, Field

from research_system.deadlines import nearest_deadline
from research_system.errors import FatalError
from research_system.recording.clock import keep_real_time, real_time

# The same time limit falls a moment later on another machine. A raised one falls later still.
_GRACE_SECONDS = 0.05
_GRACE_SHARE = 0.01


class Call(BaseModel):
    key: str
    """A hash of the request, which is not kept."""
    step: str
    max_tokens: int = 0
    max_seconds: float = 0.0
    """The time limit of a call to the web."""
    seconds: float = Field(0.0, ge=0, allow_inf_nan=False)
    end: float = Field(0.0, ge=0, allow_inf_nan=False)
    """When it ended, in seconds since the task began."""
    result: dict[str, Any] | None = None
    """None where a time limit ended the call before it was answered."""


Tape = list[Call]


class Unrecorded(FatalError):
    """The task needs a call that no tape has, and may not make it."""

    def __init__(self, step: str, why: str = "", departure: str = "") -> None:
        super().__init__(f"no recording has this {step} call")
        self.step = step
        self.why = why
        """Why it may not, where the run did not know that."""
        self.departure = departure
        """How the call differs from a recorded one, if that is known."""


class Player:
    """Answers from `tapes` where it can, and writes every call to a new tape.

    Calls are found by key, so the order in which workers finish does not matter. Attempts with one
    key come back in their recorded order. Make it on the task's loop, as the task begins.
    Unless it is `paced`, a replayed call takes no time, and an unanswered one is not used.
    """

    def __init__(
        self, tapes: Sequence[Tape] = (), *, may_call: bool = True, paced: bool = True
    ) -> None:
        self._may_call, self._paced = may_call, paced
        self._clock = asyncio.get_running_loop().time
        self._began = self._clock()
        self._tapes = tapes
        self._unplayed: defaultdict[str, list[tuple[int, Call]]] = defaultdict(list)
        for source, tape in enumerate(tapes):
            for call in tape:
                if paced or call.result is not None:
                    self._unplayed[call.key].append((source, call))
        self._made: Tape = []
        self._sources: set[int | None] = set()
        """The tapes that were played from. None stands for a live call."""

    @property
    def tape(self) -> Tape:
        """What this task would need, to be replayed. A tape that was followed whole is kept."""
        source = next(iter(self._sources)) if len(self._sources) == 1 else None
        if source is not None and len(self._tapes[source]) == len(self._made):
            return self._tapes[source]
        return self._made

    def find(self, key: str, fits: Callable[[Call], bool] = lambda call: True) -> Call | None:
        """Take the next recorded attempt that answers this request. `play` must follow."""
        outgrown = set()
        for source, call in self._unplayed[key]:
            # Until the task departs from its tape, it keeps to that tape's times exactly.
            followed = self._sources <= {source}
            end = max(self._now() + call.seconds, call.end if followed else 0.0)
            grace = _GRACE_SECONDS + _GRACE_SHARE * call.seconds
            if call.result is None and nearest_deadline() - self._began > end + grace:
                # With more time it might have been answered, and its retries never made.
                outgrown.add(source)
            if source not in outgrown and fits(call):
                # Attempts from two tapes would tell of more failures than either run had.
                self._unplayed[key] = [
                    (other, later)
                    for other, later in self._unplayed[key]
                    if other == source and later is not call
                ]
                self._sources.add(source)
                self._made.append(call.model_copy(update={"end": round(end, 4)}))
                return self._made[-1]
        return None

    async def play(self, call: Call) -> dict[str, Any]:
        """Wait as long as the call took. One that was never answered waits for its time limit."""
        if call.result is None:
            return await asyncio.Future[dict[str, Any]]()
        await asyncio.sleep(call.end - self._now() if self._paced else 0)
        return call.result

    @asynccontextmanager
    async def live(self, call: Call) -> AsyncIterator[None]:
        """Time a live call. The block sets `call.result`, also for a failure to be replayed."""
        if not self._may_call:
            raise Unrecorded(call.step)
        self._sources.add(None)
        began, cancelled = self._now(), False
        try:
            with real_time():
                yield
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError)
            # The provider must get the pause before a retry, which a virtual clock would skip.
            keep_real_time()
            raise
        finally:
            call.end, call.seconds = round(self._now(), 4), round(self._now() - began, 4)
            if cancelled or call.result is not None:
                self._made.append(call)

    def _now(self) -> float:
        return self._clock() - self._began
