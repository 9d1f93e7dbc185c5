"""The users of `benchmarks.service`, and the monitor that watches their server."""

import asyncio
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import service_script as script

_SAMPLE_SECONDS = 0.5


@dataclass
class Visit:
    """One user's task, from the POST to the report."""

    job: script.Job
    task_id: str = ""
    seconds: float = math.inf
    running_seconds: float = math.inf
    """Without its wait in the queue."""
    endings: list[str] = field(default_factory=list)
    """The report that each `done` event named."""
    report: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    late_agents: int = 0
    longest_agent: float = 0.0
    failed_calls: list[str] = field(default_factory=list)

    @property
    def fault(self) -> str:
        """Why it counts as lost. Empty for the one whole report that the script leads to."""
        if self.error:
            return self.error
        if self.endings != [self.report["report_id"]]:
            return f"{len(self.endings)} done events, and not one that names the report"
        if self.report["status"] != "done":
            return f"{self.report['status']}: {' '.join(self.report['notes'])}"
        facts = self.job.agents * script.PAGES
        verified = sum(claim["verified"] for claim in self.report["claims"])
        if not verified == len(self.report["citations"]) == facts:
            return "done, but without a verified and cited claim from each page"
        return ""


class Sample(NamedTuple):
    running: int
    loops: int


@dataclass
class Load:
    visits: list[Visit]
    samples: list[Sample] = field(default_factory=list)
    failed_samples: int = 0
    peak_bytes: int = 0
    seconds: float = 0.0
    own_cpu: float = 0.0
    children_cpu: float = 0.0
    stolen: float = 0.0
    """Percent of the cores' time that a virtual machine's host gave to others."""


async def apply_load(
    server: psutil.Process, url: str, key: str, tasks: int, ramp: float, patience: float
) -> Load:
    load = Load([Visit(script.Job(number)) for number in range(tasks)])
    async with aiohttp.ClientSession(
        url,
        # A connection a request, as from separate users.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        headers={"Authorization": f"Bearer {key}"},
        timeout=aiohttp.ClientTimeout(patience),
        raise_for_status=True,
    ) as session:
        await session.get("/health")
        start, before = time.monotonic(), _processor_seconds(server)
        psutil.cpu_times_percent()
        async with asyncio.TaskGroup() as group:
            monitors = [
                group.create_task(_read_metrics(session, load)),
                group.create_task(_read_memory(server, load)),
            ]
            await asyncio.gather(
                *(_visit(session, v, ramp * n / tasks) for n, v in enumerate(load.visits))
            )
            for monitor in monitors:
                monitor.cancel()
        load.seconds, after = time.monotonic() - start, _processor_seconds(server)
        load.own_cpu, load.children_cpu = after[0] - before[0], after[1] - before[1]
        load.stolen = getattr(psutil.cpu_times_percent(), "steal", 0.0)
        for visit in load.visits:
            if visit.report:
                path = f"/v1/research/{visit.task_id}/trace"
                async with session.get(path, headers=_user(visit)) as response:
                    _read_trace(visit, await response.json())
    return load


def _user(visit: Visit) -> dict[str, str]:
    return {"X-User": f"user{visit.job.number}"}


async def _visit(session: aiohttp.ClientSession, visit: Visit, delay: float) -> None:
    await asyncio.sleep(delay)
    start, user, ask = time.monotonic(), _user(visit), {"question": visit.job.question}
    try:
        async with session.post("/v1/research", json=ask, headers=user) as response:
            visit.task_id = (await response.json())["task_id"]
        async with session.get(f"/v1/research/{visit.task_id}/events", headers=user) as response:
            event = b""
            async for line in response.content:
                name, _, value = line.strip().partition(b": ")
                if name == b"event":
                    event = value
                elif name == b"data" and event == b"done":
                    visit.endings.append(json.loads(value)["report_id"])
        async with session.get(f"/v1/research/{visit.task_id}/report", headers=user) as response:
            visit.report = await response.json()
        visit.seconds = time.monotonic() - start
    except aiohttp.ClientResponseError as error:
        visit.error = f"no report: HTTP {error.status}"
    except (aiohttp.ClientError, TimeoutError) as error:
        visit.error = f"no report: {type(error).__name__}"


def _read_trace(visit: Visit, span: dict[str, Any]) -> None:
    if span["kind"] == "task":
        visit.running_seconds = span["seconds"]
    if span["kind"] == "agent":
        visit.late_agents += span["details"].get("stop") == "time"
        visit.longest_agent = max(visit.longest_agent, span["seconds"])
    if span["kind"] in ("model", "web") and span["error"]:
        visit.failed_calls.append(f"{span['kind']} {span['name']}: {span['error']}")
    for child in span["children"]:
        _read_trace(visit, child)


async def _read_metrics(session: aiohttp.ClientSession, load: Load) -> None:
    while True:
        try:
            async with session.get("/metrics") as response:
                families = text_string_to_metric_families(await response.text())
            read = {(s.name, *s.labels.values()): int(s.value) for f in families for s in f.samples}
            running = read.get(("research_tasks_open", "running"), 0)
            load.samples.append(Sample(running, read["research_agent_loops",]))
        except (aiohttp.ClientError, TimeoutError):
            load.failed_samples += 1
        await asyncio.sleep(2 * _SAMPLE_SECONDS)


async def _read_memory(server: psutil.Process, load: Load) -> None:
    while True:
        with suppress(psutil.Error):
            family = [server, *server.children(recursive=True)]
            load.peak_bytes = max(load.peak_bytes, sum(p.memory_info().rss for p in family))
        await asyncio.sleep(_SAMPLE_SECONDS)


def _processor_seconds(server: psutil.Process) -> tuple[float, float]:
    """Its own, and those of its children, living or not."""
    used = server.cpu_times()
    children = used.children_user + used.children_system
    for child in server.children(recursive=True):
        with suppress(psutil.Error):
            children += sum(child.cpu_times()[:4])
    return used.user + used.system, children
