import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai.log import read_eval_log

from evals.runs.folder import load_run
from research_system.prompts import Prompts
from tests.evals.runner.test_resume import triaged
from tests.support.openai_server import error

distributed = pytest.importorskip("distributed", reason='needs the extra "dask"')

import dask  # noqa: E402

from evals.runner.cluster import address, pool, worker  # noqa: E402
from evals.runner.cluster.job import WorkerLost  # noqa: E402
from evals.runner.outages import OutageDetector  # noqa: E402

# Dask's profiler and monitors would take a good share of these tests' processor time.
QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.admin.tick.interval": "1s",
}
TRIAGE = ("run", "--stage", "triage")
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def _cluster():
    """Its workers are in this process, which saves their imports. Each has two threads."""
    with (
        dask.config.set(QUIET),
        distributed.LocalCluster(
            n_workers=0,
            threads_per_worker=2,
            processes=False,
            memory_limit=0,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=NO_DASHBOARD,
            worker_dashboard_address="127.0.0.1:0",
        ) as running,
    ):
        yield running


def until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def resize(cluster, workers):
    cluster.scale(workers)
    until(lambda: len(cluster.scheduler.workers) == workers)


@pytest.fixture
def cluster(_cluster):
    resize(_cluster, 2)
    return _cluster


@pytest.fixture
def spread(cluster):
    return ("--scheduler", cluster.scheduler_address)


@contextmanager
def worker_process(cluster):
    Path("elsewhere").mkdir()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--nthreads", "1"]
    command += ["--dashboard-address", "127.0.0.1:0", "--memory-limit", "0"]
    before = len(cluster.scheduler.workers)
    with subprocess.Popen(command, cwd="elsewhere") as process:
        try:
            until(lambda: len(cluster.scheduler.workers) > before)
            yield process
        finally:
            process.kill()


@pytest.fixture
def no_reports(monkeypatch):
    """They are drawn from the run folders alone, and slowly."""
    summary = {"answer": [], "warnings": [], "notes": [], "differences": {"overall": {}}}
    summary["headlines"] = []
    monkeypatch.setattr("evals.reporting.comparison.write_comparison", lambda *runs: summary)
    monkeypatch.setattr("evals.experiments.report.write_experiment", lambda *runs: summary)


def assert_same_run(local, remote):
    one, other = load_run(local), load_run(remote)
    pd.testing.assert_frame_equal(*(run.scores.drop(columns="seconds") for run in (one, other)))
    assert (one.reports, one.claims) == (other.reports, other.claims)
    # A recording holds times, so its hash differs.
    assert (
        len(
            {
                run.manifest.model_dump_json(exclude={"recordings", "created"})
                for run in (one, other)
            }
        )
        == 1
    )


def told(folder):
    """What an Inspect log says, apart from times."""
    [path] = Path(folder).glob("logs/*.eval")
    log = read_eval_log(path, resolve_attachments=True)
    steps = {
        (sample.id, sample.epoch): Counter(
            (event.role, event.input[-1].text, event.output.completion)
            if event.event == "model"
            else event.name
            for event in sample.events
            if event.event == "model" or getattr(event, "type", None) in ("step", "agent")
        )
        for sample in log.samples
    }
    usage = {name: used.total_tokens for name, used in log.stats.model_usage.items()}
    return log.status, log.eval.scorers, log.results.scores[0], usage, steps


def test_a_comparison_on_a_cluster_is_the_local_one(cli, suite, spread, no_reports):
    command = ("compare", "--suite", suite, "--repeats", 1)
    assert (
        cli(*command, "--out", "local").code == cli(*command, "--out", "remote", *spread).code == 0
    )
    for arm in ("single", "multi"):
        assert_same_run(f"local/{arm}", f"remote/{arm}")
        assert told(f"remote/{arm}") == told(f"local/{arm}")
    diagnoses = [cli("diagnose", f"{side}/multi", "--json").json for side in ("local", "remote")]
    assert diagnoses[0]["stages"] == diagnoses[1]["stages"] and diagnoses[1]["missed"]


def test_an_experiment_on_a_cluster_replays_what_its_earlier_arms_paid_for(
    cli, suite, server, paid, spread, no_reports
):
    Path("own").mkdir()
    Path("own/verify.md").write_text(Prompts()["verify"] + " Take care.")
    Path("e.toml").write_text(
        'format_version = 1\nsuite = "suite"\nrepeats = 1\nlimit = 2\n'
        '[arms.today]\n[arms.careful]\nsettings.prompts = "own"\n'
    )
    assert cli("experiment", "e.toml", "--out", "local", *paid).code == 0
    calls, server.requests = len(server.requests), []
    assert cli("experiment", "e.toml", "--out", "remote", *paid, *spread).code == 0
    assert len(server.requests) == calls and triaged(server) == 2
    assert any("Take care." in str(request.body) for request in server.requests)
    for arm in ("today", "careful"):
        assert_same_run(f"local/arms/{arm}", f"remote/arms/{arm}")

    server.requests.clear()
    replay = ("--recording", "remote/arms/today", "--calls", "replay")
    lacking = cli("run", "--suite", suite, "--repeats", 1, *replay, *paid, *spread)
    assert lacking.code == 2 and "1 of 3 tasks need a call" in lacking.err
    assert not server.requests


def test_a_killed_worker_loses_no_task_and_a_later_one_takes_over(
    cli, suite, _cluster, monkeypatch
):
    command = ("run", "--suite", suite, "--repeats", 2, "--concurrency", 2)
    assert cli(*command, "--out", "local").code == 0
    resize(_cluster, 0)
    begin, record, finished = pool.Pool.__init__, OutageDetector.record, []

    def with_no_files(*arguments):
        shutil.rmtree(suite)
        begin(*arguments)

    def kill_after_the_second_task(detector, key, result, worker):
        record(detector, key, result, worker)
        finished.append((worker, key))
        if len(finished) == 2:
            victim.kill()
            threading.Thread(target=_cluster.scale, args=(1,)).start()

    monkeypatch.setattr(pool.Pool, "__init__", with_no_files)
    monkeypatch.setattr(OutageDetector, "record", kill_after_the_second_task)
    with worker_process(_cluster) as victim:
        result = cli(*command, "--out", "remote", "--scheduler", _cluster.scheduler_address)
    assert result.code == 0 and "has gone" in result.err
    assert_same_run("local", "remote")
    assert told("remote") == told("local")
    workers, tasks = zip(*finished, strict=True)
    assert len(set(workers)) == 2 and len(tasks) == len(set(tasks)) == 6


def test_lost_tasks_count_against_what_the_command_said_it_can_spend(
    cli, suite, server, paid, spread, monkeypatch
):
    research, losses = worker._research, iter([True, True])

    async def die_once_it_is_paid_for(*arguments):
        made = await research(*arguments)
        if next(losses, False):
            raise WorkerLost
        return made

    monkeypatch.setattr(worker, "_research", die_once_it_is_paid_for)
    command = (*TRIAGE, "--suite", suite, "--repeats", 1, "--concurrency", 1, *paid)
    result = cli(*command, *spread)
    assert "can spend is 3.00 USD" in result.err and "stopped at the 3.00 USD" in result.err
    assert result.code == 2 and triaged(server) == 3
    # The folder can be finished without the cluster.
    assert cli(*command).code == 0 and triaged(server) == 5


def test_ctrl_c_stops_the_workers_and_the_run_resumes(cli, suite, server, paid, cluster, spread):
    command = ("run", "--suite", suite, "--repeats", 1, "--concurrency", 1, "--out", "out", *paid)
    working = server.handler

    def hang_on_the_last_task(body):
        response = working(body)
        if triaged(server) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            response.delay = 600
        return response

    server.handler = hang_on_the_last_task
    result = cli(*command, "--set", "model.timeout_seconds=600", *spread)
    assert result.code == 130 and "Traceback" not in result.err
    until(lambda: not any(each.state.tasks for each in cluster.workers.values()))

    server.handler, server.requests = working, []
    result = cli(*command, "--set", "model.timeout_seconds=600", *spread)
    assert "Resuming: 2 are finished" in result.err and triaged(server) == 1
    assert list(load_run("out").scores.fact_recall) == [1, 0.5, 1]


def test_concurrency_is_for_the_whole_cluster_whatever_its_threads(
    cli, suite, server, paid, spread
):
    working, seen = server.handler, []

    def hold_the_first_tasks(body):
        if not seen:
            until(lambda: len(server.requests) >= 5)
            time.sleep(0.3)
            seen.append(len(server.requests))
        return working(body)

    server.handler = hold_the_first_tasks
    command = (*TRIAGE, "--suite", suite, "--repeats", 2, *paid, *spread)
    assert cli(*command, "--concurrency", 5).code == 0
    assert seen[0] == 5 and len(server.requests) == 6


def test_a_key_stays_on_the_workers_and_a_refused_one_stops_the_run_at_once(
    cli, suite, server, paid, spread, monkeypatch
):
    key, check, serve, travelled = "the-workers-own-key", pool.Pool.open, worker.serve, []

    def once_the_client_has_planned(cluster):
        monkeypatch.setenv("OWN_KEY", key)
        return check(cluster)

    def watched(step, *sent):
        travelled.extend([*sent, answer := serve(step, *sent)])
        return answer

    monkeypatch.setattr(pool.Pool, "open", once_the_client_has_planned)
    monkeypatch.setattr(worker, "serve", watched)
    server.handler = lambda body: error(401, f"{key} is wrong")
    paid += ["--set", "model.api_key_env=OWN_KEY"]
    command = (*TRIAGE, "--suite", suite, "--repeats", 8, "--out", "out", *paid, *spread)
    result = cli(*command)
    assert result.code == 2 and "Check the model's name" in result.err
    assert server.requests[0].headers["authorization"] == f"Bearer {key}"
    assert travelled and key.encode() not in b"".join(travelled)
    # Eight were under way on each worker, and no other was begun.
    assert len(server.requests) <= 16
    [log] = map(read_eval_log, Path("out/logs").glob("*.eval"))
    assert sum("FatalError" in sample.error.message for sample in log.samples if sample.error) == 1


def test_a_worker_that_is_cut_off_from_the_provider_gives_no_scores(
    cli, suite, server, paid, spread
):
    working = server.handler
    server.handler = lambda body: error(503) if "mascot" in str(body) else working(body)
    # Two tasks, and so one for each worker.
    command = ("run", "--suite", suite, "--limit", 2, "--repeats", 1, *paid, *spread)
    result = cli(*command)
    assert result.code == 2 and re.search("worker tcp.* every task failed", result.err)
    server.handler, server.requests = working, []
    assert cli(*command).code == 0 and triaged(server) == 1


@pytest.mark.parametrize("other", ["code", "prompt verify", "prices.lead.input", "api_key_env"])
def test_a_worker_that_would_give_other_numbers_is_refused(
    cli, suite, server, paid, spread, monkeypatch, other
):
    ours, describe = worker.fingerprint(), worker.describe_run

    def dearer(setup, *rest, **named):
        model = setup.config.model.model_copy(update={"input_price": 2.0})
        config = setup.config.model_copy(update={"roles": {"lead": model}})
        prices = describe(replace(setup, config=config), *rest, **named).prices
        return describe(setup, *rest, **named).model_copy(update={"prices": prices})

    if other in ours:
        monkeypatch.setattr(worker, "fingerprint", lambda: ours | {other: "older"})
    elif other == "api_key_env":
        paid += ["--set", "model.api_key_env=NOT_SET"]
    else:
        monkeypatch.setattr(worker, "describe_run", dearer)
    result = cli("run", "--suite", suite, "--out", "out", *paid, *spread)
    assert result.code == 2 and "is refused" in result.err and other in result.err
    assert not server.requests and not Path("out").exists()


def test_an_agent_is_refused_before_the_other_arm_spends(cli, suite, server, paid, spread):
    Path("agent.py").write_text("def answer(question):\n    return 'No.'\n")
    arms = ("--arm", "single", "--arm", "agent.py:answer")
    result = cli("compare", "--suite", suite, *arms, *paid, *spread)
    assert result.code == 2 and "cannot run on a cluster" in result.err and not server.requests


def test_a_run_stops_when_its_scheduler_is_killed(cli, suite, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("distributed"), "handlers", [caplog.handler])
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--host", "127.0.0.1"]
    command += ["--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            at = next(line for line in scheduler.stderr if "Scheduler at" in line).split()[-1]
            # The first thing that it says is that it waits for a worker.
            monkeypatch.setattr("evals.runner.execution.tell", lambda text: scheduler.kill())
            result = cli("run", "--suite", suite, "--scheduler", at)
        finally:
            scheduler.kill()
    assert result.code == 2 and "the Dask scheduler has gone" in result.err
    assert "Traceback" not in caplog.text


def test_a_cluster_with_no_worker_says_so_and_gives_up(cli, suite, _cluster, monkeypatch):
    resize(_cluster, 0)
    monkeypatch.setattr(pool, "_EMPTY_SECONDS", 0)
    result = cli("run", "--suite", suite, "--scheduler", _cluster.scheduler_address)
    assert result.code == 2 and "Waiting" in result.err and "`dask worker tcp" in result.err


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_with_no_scheduler_is_an_error(cli, suite, monkeypatch, listens):
    monkeypatch.setattr(pool, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        result = cli("run", "--suite", suite, "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert result.code == 2 and "no Dask scheduler answers" in result.err


@pytest.mark.parametrize(
    "given", ["", "tcp://", "127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:1/status", "[::1"]
)
def test_a_malformed_address_is_refused(cli, given):
    result = cli("compare", "--scheduler", given)
    assert result.code == 2 and "tcp://host:port" in result.err


def test_without_the_extra_the_flag_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr(address, "find_spec", lambda name: None)
    result = cli("experiment", "e.toml", "--scheduler", "127.0.0.1:1")
    assert result.code == 2 and result.err.count("\n") == 1 and '".[dask]"' in result.err
