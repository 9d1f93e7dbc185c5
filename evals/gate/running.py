"""Running today's pipeline for `research gate`, and judging what comes of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from evals.arms.errors import Outage
from evals.gate.candidate import CandidatePlan
from evals.gate.early import LossMonitor
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.gate.record import (
    GateRecord,
    OpenedRun,
    open_run,
    read_record,
    this_machine,
    write_record,
)
from evals.gate.result import GateResult, judge_runs, judge_unfinished
from evals.gate.stages import with_stages
from evals.runner.evaluation import Unfinished
from evals.runner.execution import execute_runs
from evals.runner.stopping import Look
from evals.terminal import tell
from research_system import InputError


def run_candidate(
    plan: CandidatePlan, policy: Policy, concurrency: int | None, looks: Sequence[Look] = ()
) -> OpenedRun:
    run = plan.run
    if run.agent is None:
        cap = math.inf if policy.max_total_usd is None else policy.max_total_usd
        run = replace(run, max_total_usd=cap, looks=looks)
    elif policy.max_total_usd is not None:
        raise InputError(
            f"The gate cannot hold {run.agent.info.name} to max_total_usd; leave that cap out."
        )
    for line in (*plan.notes, *plan.lacking):
        tell(line)
    run.check()
    if not run.finished:
        before = read_record(run.folder)
        alone = run.tasks_left == run.tasks or before.machine == this_machine()
        run.begin()
        machine, looked = this_machine() if alone else None, before.looked or bool(looks)
        write_record(run.folder, GateRecord(machine=machine, looked=looked))
    execute_runs(run.folder, [run], concurrency)
    return open_run(run.folder)


def run_and_judge(
    baseline: OpenedRun,
    plan: CandidatePlan,
    policy: Policy,
    concurrency: int | None,
    same_machine: bool,
) -> GateResult:
    # A damaged baseline must show before any money is spent.
    pair_tables(baseline.run.scores, baseline.run.scores, policy.rules())
    monitor = LossMonitor(baseline.run, plan.run, policy)
    looks = monitor.looks if policy.early_stopping and plan.run.agent is None else []
    try:
        made = run_candidate(plan, policy, concurrency, looks)
    except (Outage, Unfinished) as stop:
        result = judge_unfinished(baseline, plan, policy, stop, monitor.decision)
        return with_stages(result, plan.run, stop.tasks) if isinstance(stop, Unfinished) else result
    result = judge_runs(
        baseline, made, policy, same_machine=same_machine, lacking=plan.lacking, notes=plan.notes
    )
    return with_stages(result, plan.run)
