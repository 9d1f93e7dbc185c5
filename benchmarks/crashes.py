"""`kill -9` at random moments. Exits 1 when a task is lost, reported twice or over its cap.

./run python -m benchmarks.crashes [--kills 20] [--database URL]

The tests kill a server during a call of each stage. This also hits the moments between: while a
checkpoint, an event or a report is written. It uses the embedded model on the generated suite, and
compares each report with the library's. On PostgreSQL two servers run, and die in turn.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.service import server
from evals.suites import load_suite
from research_system import research
from research_system.service.store import reading
from research_system.service.store.database import Database

TASKS_A_KILL = 6
PATIENCE = 600


def post(url: str, question: str) -> str:
    body, headers = json.dumps({"question": question}), {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/research", body.encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return str(json.load(response)["task_id"])


def run_and_kill(scratch: Path, address: str, kills: int, at_once: int) -> dict[str, str]:
    """The question of each task that was accepted."""
    questions = cycle(question.question for question in load_suite("release").questions)
    dice, living = random.Random(0), []
    accepted: dict[str, str] = {}
    with ExitStack() as stack:
        for number in range(kills + at_once):
            (folder := scratch / str(number)).mkdir()
            (folder / "config.toml").touch()
            (folder / "service.toml").write_text("server.takeover_seconds = 3")
            living.append(stack.enter_context(server(folder, address)))
            if at_once <= number + 1 < kills + at_once:
                process, url = living.pop(0)
                # Two kills in three may also hit tasks that are resuming from the last.
                if number % 3 == 0:
                    wait_for_all(address)
                batch = list(islice(questions, TASKS_A_KILL))
                if not accepted:
                    # Once with no kill, to learn how long this machine takes.
                    start = time.monotonic()
                    accepted |= {post(url, q): q for q in batch}
                    wait_for_all(address)
                    seconds = time.monotonic() - start
                accepted |= {post(url, q): q for q in batch}
                time.sleep(dice.uniform(0, seconds))
                process.kill()
                process.wait()
        wait_for_all(address)
    return accepted


def wait_for_all(address: str) -> None:
    deadline = time.monotonic() + PATIENCE
    with closing(Database(address)) as database:
        while any(database.read(reading.open_tasks).values()) and time.monotonic() < deadline:
            time.sleep(0.02)


def check(database: Database, task_id: str, question: str) -> tuple[list[str], list[str]]:
    """What is wrong with a task, and how it was interrupted."""
    task = database.read(reading.task, task_id)
    if task is None or task.ended_at is None:
        return ["lost"], []
    spans, events = database.read(reading.spans, task_id), database.read(reading.events, task_id, 0)
    expected = asyncio.run(research(question))
    lost = [span for span in spans if span.name == "interrupted"]
    faults = {
        "not one done event": [event.name for event in events].count("done") != 1,
        "over its cap": task.usd > task.cap_usd,
        "another report": database.read(reading.report, task_id).markdown != expected.markdown,
        "another cost": abs(task.usd - sum(span.usd for span in lost) - expected.cost_usd) > 1e-9,
        "other findings": [f.quote for f in database.read(reading.findings, task_id)]
        != [f.quote for f in expected.findings],
    }
    names = [span.details["unit"] for span in lost]
    units = ["agent" if name == "a" else "worker" if name[1:].isdigit() else name for name in names]
    return [name for name, found in faults.items() if found], units + ["tasks"] * (task.attempt > 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--database", metavar="URL", help="an unused PostgreSQL database")
    options = parser.parse_args()
    faults, interrupted = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        address = options.database or f"{scratch}/research.db"
        tasks = run_and_kill(Path(scratch), address, options.kills, 2 if options.database else 1)
        with closing(Database(address)) as database:
            for task_id, question in tasks.items():
                wrong, units = check(database, task_id, question)
                faults.update(wrong)
                interrupted.update(units)
    print(f"{options.kills} kills, {len(tasks)} tasks (embedded model, generated suite)")
    print(f"Interrupted: {dict(interrupted.most_common())}")
    print(f"Faults: {dict(faults) or 'none'}")
    sys.exit(bool(faults) or (0 if interrupted else "No kill hit a task, so nothing was shown."))


if __name__ == "__main__":
    main()
