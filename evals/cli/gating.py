"""Running today's pipeline for `research gate`, and judging what comes of it."""

from dataclasses import replace

from evals.cli.output import tell
from evals.cli.progress import carry_out
from evals.gate.early import Watch
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.gate.record import Kept, Record, open_run, read_record, this_machine, write_record
from evals.gate.result import Result, judge_runs, judge_unfinished
from evals.gate.stages import with_stages
from evals.gate.today import Plan
from evals.runs.outages import Outage
from evals.runs.replaying import Look, Replay, Unfinished
from research_system import InputError


def run_candidate(
    plan: Plan, policy: Policy, concurrency: int | None, looks: tuple[Look, ...] = ()
) -> Kept:
    run, replay = plan.run, plan.run.replay or Replay()
    if run.agent is None:
        cap = replay.max_usd if policy.max_total_usd is None else policy.max_total_usd
        run = replace(run, replay=replace(replay, max_usd=cap, looks=looks))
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
        write_record(run.folder, Record(machine=machine, looked=looked))
    carry_out(run.folder, [run], concurrency)
    return open_run(run.folder)


def run_and_judge(
    baseline: Kept, plan: Plan, policy: Policy, concurrency: int | None, same_machine: bool
) -> Result:
    # A damaged baseline must show before any money is spent.
    pair_tables(baseline.run.scores, baseline.run.scores, policy.rules())
    watch = Watch(baseline.run, plan.run, policy)
    early = policy.early_stopping and plan.run.agent is None
    try:
        made = run_candidate(plan, policy, concurrency, tuple(watch.looks) * early)
    except (Outage, Unfinished) as stop:
        result = judge_unfinished(baseline, plan, policy, stop, watch.decision)
        return with_stages(result, plan.run, stop.tasks) if isinstance(stop, Unfinished) else result
    result = judge_runs(
        baseline, made, policy, same_machine=same_machine, lacking=plan.lacking, notes=plan.notes
    )
    return with_stages(result, plan.run)
