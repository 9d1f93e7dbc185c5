"""Which agent, and which of its tasks, the running code belongs to."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from evals.arms.gateway.meter import Meter
from evals.arms.watching import FileWatcher
from research_system import FatalError

_current: ContextVar["Scope | None"] = ContextVar("agent", default=None)
current_scope = _current.get
_SHARED_THREAD = (
    "The agent calls its model from a thread that serves many questions, so a call cannot be"
    " charged to one. Add --concurrency 1."
)


@dataclass(frozen=True)
class Scope:
    files: FileWatcher
    meter: Meter | None = None
    """None while the agent is imported, and in threads that it started then."""
    running: set[Meter] = field(default_factory=set)
    """Of all the agent's tasks that are under way."""
    in_own_thread: bool = False
    """Whether this is a thread that the task started, and not a pool's."""
    suspects: set[Meter] = field(default_factory=set)
    """The tasks that were under way while another task's own thread made a call."""

    @contextmanager
    def entered(self, meter: Meter | None = None) -> Iterator[None]:
        _install()
        self.running.update(filter(None, [meter]))
        token = _current.set(replace(self, meter=meter))
        try:
            yield
            if meter in self.suspects and not any(s.kind == "model" for s in meter.trace.spans):
                meter.end_task(FatalError(_SHARED_THREAD))
        finally:
            _current.reset(token)
            self.running.difference_update([meter])
            self.suspects.difference_update([meter])

    def meter_of_a_call(self) -> Meter | None:
        """The meter to charge. A thread may outlive the task that started it, and serve others."""
        running = list(self.running)
        if self.meter and (self.meter.is_open or self.meter.was_cut_off or not running):
            self.suspects.update(
                own for own in running if self.in_own_thread and own is not self.meter
            )
            return self.meter
        for meter in running if running[1:] else ():
            meter.end_task(FatalError(_SHARED_THREAD))
        return running[0] if running else None


@cache
def _install() -> None:
    """Python hands a context on to a new coroutine, but not to a thread."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start_in_scope(thread: threading.Thread) -> None:
        if scope := _current.get():
            thread.run = _within(replace(scope, in_own_thread=True), thread.run)  # type: ignore[method-assign]
        start(thread)

    def submit_in_scope(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **named: Any) -> Any:
        return submit(pool, _within(_current.get(), work), *args, **named)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.rename") and (scope := _current.get()):
            token = _current.set(None)  # The watcher opens files too.
            try:
                scope.files.on_event(event, arguments)
            finally:
                _current.reset(token)

    threading.Thread.start = start_in_scope  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_in_scope  # type: ignore[method-assign,assignment]
    sys.addaudithook(on_event)


def _within(scope: Scope | None, work: Callable[..., Any]) -> Callable[..., Any]:
    def scoped(*args: Any, **named: Any) -> Any:
        token = _current.set(scope)
        try:
            return work(*args, **named)
        finally:
            _current.reset(token)

    return scoped
