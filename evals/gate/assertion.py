"""The gate as an assertion in a test."""

from pathlib import Path

from evals.gate.decision import Decision
from evals.gate.policy import load_policy


def assert_passes(
    baseline: str | Path, candidate: str | Path, policy: str | Path | None = None
) -> Decision:
    """Fail, with the gate's report, where `research gate` on these two run folders would."""
    __tracebackhide__ = True
    from evals.gate.output import as_text
    from evals.gate.record import open_run
    from evals.gate.result import judge_runs
    from evals.gate.stages import with_stages
    from evals.runs.project import POLICY, find_file

    old, new = open_run(Path(baseline)), open_run(Path(candidate))
    policy = policy or find_file(POLICY, Path(baseline).parent)
    result = judge_runs(old, new, load_policy(policy, stage=old.run.manifest.stage))
    if result.exit_code:
        raise AssertionError(as_text(with_stages(result)))
    return result.decision
