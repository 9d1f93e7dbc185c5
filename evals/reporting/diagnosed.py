"""A comparison's diagnosis, for its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evals.diagnosis import Diagnosis, StageDifference
from evals.diagnosis.folders import difference_of, find_corpus
from evals.diagnosis.result import diagnose_rows, judge_of
from evals.diagnosis.walk import FactTracer
from evals.reporting.arms import ArmNames
from evals.reporting.blocks import Block, PlotBlock, TextBlock
from evals.reporting.losses import advice_blocks, funnel_blocks
from evals.reporting.trails import Trails
from evals.runs.manifest import Manifest
from evals.runs.traces import read_traces


@dataclass(frozen=True)
class Diagnosed:
    arms: dict[str, Diagnosis]
    difference: StageDifference | None
    trails: Trails

    @classmethod
    def of(cls, folder: Path, manifest: Manifest, names: ArmNames) -> "Diagnosed":
        """Of the arms that keep traces. Raises `InputError` where those or the pages are gone."""
        traces = {arm: read_traces(folder / arm) for arm in names}
        corpus = find_corpus(folder, manifest)
        walker, trails, arms = FactTracer(corpus, judge_of(manifest)), Trails(corpus), {}
        for arm, rows in traces.items():
            arms[arm] = diagnose_rows(rows, walker)
            # Read again rather than held: a run's traces take hundreds of megabytes.
            trails.add(arm, read_traces(folder / arm), arms[arm])
        return cls(arms, difference_of(*arms.values()) if len(arms) == 2 else None, trails)

    def to_dict(self) -> dict[str, Any]:
        arms = {arm: found.to_dict(losses=False) for arm, found in self.arms.items()}
        return arms | {"difference": self.difference.to_dict() if self.difference else None}

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            TextBlock("Each missed fact is put on the first stage that lost it."),
            PlotBlock("funnel", "The share of facts that is left after each stage, for each arm"),
            *funnel_blocks(self.arms, self.difference),
        ]
        *_, last = self.arms
        if advice := list(advice_blocks(self.arms[last], arm=last)):
            blocks += [TextBlock(f"The {last} arm's largest causes, and what to change:"), *advice]
        return blocks
