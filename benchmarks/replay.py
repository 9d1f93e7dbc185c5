"""What a gate costs in live calls and in time, against this project's own baseline.

Run `python -m benchmarks.replay`. It prints a table, and exits 1 if a target is
missed. The model is the embedded one, whose calls are counted like any other's.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from evals.runs import load_run
from evals.runs.recording import read_tapes
from research_system.prompts import Prompts

BASELINE = Path(__file__).parents[1] / "reports/baseline"


def gate(label: str, out: Path, full: int, *flags: str) -> dict[str, Any]:
    start = [sys.executable, "-c", "from evals.cli import main; main()", "gate", "--json"]
    began = time.monotonic()
    command = [*start, "--baseline", str(BASELINE), "--out", str(out), *flags]
    result: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True).stdout)
    result |= {"seconds": time.monotonic() - began, "share": result["model_calls"]["live"] / full}
    cells = "{verdict} | {tasks} | {model_calls[live]:,} | {share:.1%} | {seconds:.0f} s"
    print(f"| {label} | {cells.format(**result)} |", flush=True)
    return result


def main() -> None:
    old = load_run(BASELINE).scores
    full = int(old.model_calls.sum())
    print(f"A full run: {len(old)} tasks, {full:,} calls.\n")
    print("| Change | Verdict | Tasks | Live calls | Of a full run's | Time |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        here = Path(name)
        (here / "synthesize.md").write_text(Prompts()["synthesize"] + "\n\nBe brief.")
        same = gate("none", here / "a", full)
        routed = gate("threshold 3 to 4", here / "b", full, "--set", "triage.min_subquestions=4")
        edit = gate("synthesis prompt", here / "c", full, "--set", f"prompts={here}")
        gate("no time for workers", here / "d", full, "--set", "workers.max_seconds=0.000001")
        new = load_run(routed["candidate"]).scores
    # The first stage may have settled it, with fewer repeats.
    old = new[["question_id", "repeat"]].merge(old)
    live, moved = new.model_calls > new.model_calls_replayed, new.triage_route != old.triage_route
    print(f"\nThreshold: {live.sum()} tasks made a live call, and {moved.sum()} were re-routed.")
    tapes = read_tapes([BASELINE / "recording.jsonl.xz"]).values()
    late = sum(call.step in ("synthesize", "verify") for [tape] in tapes for call in tape) / full
    print(f"Synthesis: {late:.1%} if every report changed, and so had to be verified again.")
    met = not same["share"] and same["seconds"] <= 60 and max(edit["share"], late) <= 0.15
    sys.exit(not (met and live.equals(moved)))


if __name__ == "__main__":
    main()
