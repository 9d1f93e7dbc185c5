"""Running today's pipeline for `research gate`, and judging what comes of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from evals.arms.errors import Outage
from evals.gate.candidate import CandidatePlan
from evals.gate.drift import last_release
from evals.gate.early import LossMonitor
from evals.gate.extension import first_stage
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
from evals.gate.result import GateResult, judge_aligned, judge_unfinished
from evals.gate.stages import with_stages
from evals.gate.upkeep import aligned_baseline
from evals.judges.spending import SpendCap, judging_under
from evals.runner.evaluation import Unfinished
from evals.runner.execution import execute_runs
from evals.runner.planned import PlannedRun
from evals.runner.stopping import Look
from evals.runs.agent_files import read_agent_files, write_agent_files
from evals.runs.contents import Contents, write_contents
from evals.runs.folder import load_manifest
from evals.runs.regrading import Yardstick
from evals.runs.writing import ScoredSample, write_rows
from evals.terminal import tell
from research_system.files import write_text

FIRST_STAGE = "first-stage"


def run_candidate(
    plan: CandidatePlan, policy: Policy, concurrency: int | None, looks: Sequence[Look] = ()
) -> OpenedRun:
    run = replace(plan.run, max_total_usd=_total_usd(policy), looks=looks)
    for line in (*plan.notes, *plan.lacking):
        tell(line)
    run.check()
    if not run.finished:
        before = read_record(run.folder)
        alone = run.tasks_left == run.tasks or before.machine == this_machine()
        run.begin()
        machine, looked = this_machine() if alone else None, before.looked or bool(looks)
        write_record(run.folder, GateRecord(machine=machine, looked=looked, design=before.design))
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
    run = plan.run
    today = Yardstick.of_plan(run.manifest, run.setup)
    run.check()
    with judging_under(cap := SpendCap(_total_usd(policy))):
        aligned, release = aligned_baseline(baseline, today), last_release(baseline, today)
    if policy.max_total_usd is not None:
        policy = policy.model_copy(update={"max_total_usd": cap.usd - cap.spent})
    monitor = LossMonitor(baseline, aligned.run, run, policy)
    looks = monitor.looks if policy.early_stopping else []
    try:
        made = run_candidate(plan, policy, concurrency, looks)
    except (Outage, Unfinished) as stop:
        if not (isinstance(stop, Unfinished) and monitor.first_stage_settled):
            result = judge_unfinished(baseline, aligned, plan, policy, stop, monitor.decision)
            return with_stages(result, run, stop.tasks) if isinstance(stop, Unfinished) else result
        made = _first_stage(run, stop.tasks)
    finally:
        if monitor.first_stage_settled is not None:
            extended = read_record(run.folder).model_copy(update={"design": "extended"})
            write_record(run.folder, extended)
    made = replace(made, record=read_record(made.folder))
    result = judge_aligned(
        baseline, aligned, release, made, policy, same_machine, plan.lacking, plan.notes
    )
    return with_stages(result, run)


def _total_usd(policy: Policy) -> float:
    return math.inf if policy.max_total_usd is None else policy.max_total_usd


def _first_stage(run: PlannedRun, tasks: Sequence[ScoredSample]) -> OpenedRun:
    """The tasks so far as a run of their own. The whole run can still be resumed."""
    folder = run.folder / FIRST_STAGE
    folder.mkdir(exist_ok=True)
    manifest = first_stage(load_manifest(run.folder))
    write_text(folder / "manifest.json", manifest.model_dump_json(indent=2) + "\n")
    write_contents(folder, Contents.of(run.setup.suite))
    write_record(folder, read_record(run.folder).model_copy(update={"design": "first"}))
    if (files := read_agent_files(run.folder)) is not None:
        write_agent_files(folder, files)
    write_rows(folder, tasks, record=False)
    return open_run(folder)
