"""Starting and stopping a server."""

import gc
import signal
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import uvicorn
from filelock import FileLock, Timeout

from research_system.config import Config
from research_system.errors import InputError
from research_system.service.access import is_loopback
from research_system.service.app import make_app
from research_system.service.connections import with_time_limit
from research_system.service.durable import ServerResources
from research_system.service.events import Listeners
from research_system.service.execution import TaskRunner
from research_system.service.heartbeat import Heartbeat
from research_system.service.holds import Holds
from research_system.service.release import Release
from research_system.service.settings import ServiceSettings
from research_system.service.store.database import Database
from research_system.service.task_service import Assign, TaskService
from research_system.service.telemetry import Telemetry
from research_system.tools.web import check_web, extraction


def serve(
    configs: Mapping[str | None, Config],
    settings: ServiceSettings,
    *,
    address: tuple[str, int],
    database_url: str,
    assign: Assign,
    tell: Callable[[str], None],
) -> None:
    """Serve until Ctrl-C or SIGTERM. `configs` is by arm. Raises `InputError` before it listens."""
    if not (settings.keys or is_loopback(address[0])):
        raise InputError(
            f"--host {address[0]} would let others spend your money. Make a key with"
            " `research key USER`, and put it in a file for --service."
        )
    with ExitStack() as stack:
        arms = {name: Release(config) for name, config in configs.items()}
        _check_sources(settings, arms)
        stack.enter_context(suppress(KeyboardInterrupt))
        # Uvicorn raises the signal again when it has stopped, and SIGTERM's default skips the rest.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, usual)
        listener = stack.enter_context(_bind(*address))
        database = Database(database_url, create=True)
        stack.callback(database.close)
        if database.file:
            try:
                stack.enter_context(FileLock(f"{database.file}.lock", mode=0o600, blocking=False))
            except Timeout:
                raise InputError(
                    f"{database.name} is in use by another server; several need PostgreSQL."
                ) from None
        host = ServerResources(database, Holds(database), Listeners(database), Telemetry())
        stack.callback(host.telemetry.close)
        executor = TaskRunner(host, settings.server, arms)
        service = TaskService(database, executor, settings, arms, assign)
        if any(config.live for config in configs.values()):
            extraction.warm_up()
        heartbeat = Heartbeat(host, executor, settings.server.takeover_seconds)
        stack.enter_context(_fewer_collections())
        executor.start()
        heartbeat.start()
        for step in (heartbeat.stop, executor.stop, heartbeat.drain):
            stack.callback(step)
        app = make_app(service, host, settings, lambda: heartbeat.alive)
        options = uvicorn.Config(
            app,
            http=with_time_limit(settings.server.request_seconds),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        name, port = listener.getsockname()[:2]
        shown = f"[{name}]" if ":" in name else name
        tell(f"Serving at http://{shown}:{port}, with tasks in {database.name}")
        uvicorn.Server(options).run([listener])


@contextmanager
def _fewer_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    # Each full collection would stop every task to walk the libraries and the corpus again.
    gc.freeze()
    gc.set_threshold(50_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen at {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_sources(settings: ServiceSettings, arms: Mapping[str | None, Release]) -> None:
    for key in settings.keys:
        for source in key.sources or ():
            for release in arms.values():
                check_web(release.config.model_copy(update={"sources": (source,)}), keyless=True)
            if not any(release.config.live or release.holds(source) for release in arms.values()):
                raise InputError(f'The key of {key.user} allows "{source}", where no page is.')
