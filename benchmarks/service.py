"""`research serve` under load, with a simulated model and web. Exits 1 when a target is missed.

./run python -m benchmarks.service [--tasks 150] [--step-seconds 8] [--ramp 0] [--database URL]
    [--running N]

The server is the real one, and reaches the model and the search engine through LiteLLM. Each task
has a user of its own, who posts it, follows its events and reads its report. The critical path is
the sum of the script's waits. A task that is lost or partial counts as infinitely slow, since one
that a limit cuts short would otherwise look quick. The users and the mock share the server's cores.
"""

import argparse
import asyncio
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks import service_script as script
from benchmarks.service_load import Load, Sample, apply_load
from research_system.config import BudgetConfig
from research_system.errors import InputError
from research_system.service.access import fingerprint, new_key
from research_system.service.settings import Capacity
from research_system.service.store.database import Database

RESEARCH = str(Path(sys.executable).with_name("research"))
TASKS, AT_ONCE, GB = 150, 100, 2.0

CONFIG = """
[model]
name = "openai/simulated"
api_base = "{model}/v1"
input_price = 0.4
output_price = 1.6
context_tokens = 128000

[workers]
# One to spare: a worker that ends on its last allowed step makes the report partial.
max_steps = {steps}

[web]
search = ["searxng"]
api_base.searxng = "{search}"
search_usd.searxng = 0.001
allow = ["127.0.0.1"]
"""
SERVICE = """
[server]
running = {running}

[[keys]]
user = "benchmark"
sha256 = "{sha256}"
front_end = true
monitor = true
"""


@contextmanager
def mock(step_seconds: float) -> Iterator[dict[str, str]]:
    """The addresses of the model and the search engine."""
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.service_mock", str(step_seconds)],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        yield json.loads(process.stdout.readline())


@contextmanager
def server(folder: Path, database: str) -> Iterator[tuple[psutil.Process, str]]:
    """Its process and address. What else it says is shown when it has stopped."""
    log = folder / "server.log"
    files = ["--config", "config.toml", "--service", "service.toml", "--database", database]
    with log.open("w") as said:
        process = psutil.Popen(
            [RESEARCH, "serve", "--port", "0", *files],
            cwd=folder,
            env=os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
            stdout=said,
            stderr=said,
        )
    try:
        while not (address := re.search(r"Serving at (\S+),", log.read_text())):
            if process.poll() is not None:
                sys.exit("The server did not start.")
            time.sleep(0.1)
        yield process, address[1]
    finally:
        if process.poll() is None:
            process.terminate()
            if psutil.wait_procs([process], timeout=60)[1]:
                process.kill()
        lines = [line for line in log.read_text().splitlines() if "Serving at" not in line]
        if lines:
            print(f"The server's last of {len(lines)} lines:", *lines[-30:], sep="\n  ")


def stored_bytes(address: str) -> int:
    """For PostgreSQL, with the deleted rows that it has not yet vacuumed."""
    with closing(Database(address)) as database, database.engine.connect() as connection:
        query = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            if database.file
            else "SELECT pg_database_size(current_database())"
        )
        return int(connection.exec_driver_sql(query).scalar_one())


def measure(options: argparse.Namespace, folder: Path) -> tuple[Load, Counter[str], int]:
    """The load, what the mock saw of it, and how much the database grew."""
    database, key = options.database or str(folder / "research.db"), new_key()
    with mock(options.step_seconds) as addresses:
        running = options.running or Capacity().running
        (folder / "config.toml").write_text(CONFIG.format(**addresses, steps=script.STEPS + 1))
        (folder / "service.toml").write_text(
            SERVICE.format(running=running, sha256=fingerprint(key))
        )
        with server(folder, database) as (process, url):
            empty, patience = stored_bytes(database), BudgetConfig().max_seconds + 60
            load = asyncio.run(apply_load(process, url, key, options.tasks, options.ramp, patience))
            # The server drops the checkpoints of finished tasks in its next rounds.
            time.sleep(Capacity().takeover_seconds / 3)
            grown = stored_bytes(database) - empty
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{addresses['model']}/seen") as response:
            return load, Counter(json.load(response)), grown


def quantile(values: Sequence[float], share: float) -> float:
    """By nearest rank, which an infinite value does not upset."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def spread(values: Sequence[float]) -> str:
    return " / ".join(f"{quantile(values, share):.3f}" for share in (0.5, 0.95, 1))


def show(load: Load, seen: Mapping[str, int], grown: int, step_seconds: float) -> bool:
    """Whether every target was met."""
    visits, tasks = load.visits, len(load.visits)
    faults = Counter(visit.fault for visit in visits if visit.fault)
    ratios = [
        math.inf if v.fault else v.running_seconds / v.job.critical_path(step_seconds)
        for v in visits
    ]
    peak = max(load.samples, default=Sample(0, 0))
    late = sum(visit.late_agents for visit in visits)
    partial = sum(visit.report.get("status") == "partial" for visit in visits)
    scripted = sum((Counter(visit.job.calls) for visit in visits), Counter[str]())
    made, due = (" / ".join(f"{of[kind]:,}" for kind in scripted) for of in (seen, scripted))
    paths = sorted({visit.job.critical_path(step_seconds) for visit in visits})
    cpu, calls = load.own_cpu + load.children_cpu, max(seen["model"], 1)
    gb = load.peak_bytes / 1e9
    rows: list[tuple[str, object, str, bool]] = [
        ("tasks", tasks, "", True),
        ("lost: not exactly one whole report", faults.total(), "0", not faults),
        ("  partial reports", partial, "", True),
        ("  workers cut by the time limit", late, "", True),
        ("  the longest agent run (s)", f"{max(v.longest_agent for v in visits):.1f}", "", True),
        ("most tasks running at once", peak.running, f">= {AT_ONCE}", peak.running >= AT_ONCE),
        ("  agent loops at that moment", peak.loops, "", True),
        ("  most loops at once, by the mock", seen["peak_loops"], "", True),
        ("  most calls held at once by the mock", seen["peak_held"], "", True),
        ("model calls / searches / pages", made, due, made == due),
        ("  mean input of a model call (tokens)", f"{seen['input_tokens'] / calls:,.0f}", "", True),
        ("  mean page (kB)", f"{seen['page_bytes'] / max(seen['page'], 1) / 1e3:.0f}", "", True),
        ("critical path (s)", " or ".join(f"{path:g}" for path in paths), "", True),
        ("running time over it, p50 / p95 / max", spread(ratios), "", True),
        ("the longest task, with its wait (s)", f"{max(v.seconds for v in visits):.0f}", "", True),
        ("peak memory, with children (GB)", f"{gb:.2f}", f"< {GB:g}", gb < GB),
        ("processor time a task (s)", f"{cpu / tasks:.3f}", "", True),
        ("  in its page readers", f"{load.children_cpu / tasks:.3f}", "", True),
        ("  all of it, a model call (ms)", f"{1000 * cpu / calls:.1f}", "", True),
        ("  mean cores in use", f"{cpu / load.seconds:.2f}", "", True),
        ("cores' time taken by the host (%)", f"{load.stolen:.1f}", "", True),
        ("database bytes a task", f"{grown / tasks:,.0f}", "", True),
    ]
    for name, value, target, met in rows:
        aim = f"  target {target}" * bool(target) + "  MISSED" * (not met)
        print(f"{name:<40} {value:>23}{aim}")
    for fault, count in faults.most_common():
        print(f"{count} lost, {fault}")
    for call, count in Counter(call for v in visits for call in v.failed_calls).most_common(10):
        print(f"{count} calls failed, {call}")
    if load.failed_samples:
        print(f"/metrics failed {load.failed_samples} times.")
    return all(met for *_, met in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=TASKS, help="four in five have four workers")
    parser.add_argument("--step-seconds", type=float, default=8, help="a model's reply and a tool")
    parser.add_argument("--ramp", type=float, default=0, help="seconds over which the tasks arrive")
    parser.add_argument("--database", metavar="URL", help="an unused PostgreSQL database")
    parser.add_argument("--running", type=int, help="server.running, in place of its default")
    options = parser.parse_args()
    if options.running is not None and options.running < 1:
        parser.error("--running must be at least 1")
    if not (options.tasks > 0 and 0 < options.step_seconds < math.inf > options.ramp >= 0):
        parser.error("--tasks and --step-seconds must be above 0, and --ramp at least 0")
    if options.database and not options.database.startswith("postgres"):
        parser.error("--database takes postgresql://USER@HOST/NAME; leave it out for SQLite")
    store = "PostgreSQL, whose time and memory are not counted" if options.database else "SQLite"
    print(
        f"The model and the web are simulated: {options.step_seconds:g} s a step, {script.STEPS}"
        f" steps an agent, generated pages.\nTasks arrive over {options.ramp:g} s, on {store}."
        f" {os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} beforehand.",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        try:
            measured = measure(options, Path(scratch))
        except InputError as error:
            sys.exit(str(error))
    sys.exit(not show(*measured, options.step_seconds))


if __name__ == "__main__":
    main()
