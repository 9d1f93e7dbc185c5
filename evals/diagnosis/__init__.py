"""Which stage of the pipeline lost each fact that a run missed; see docs/reference/diagnosis.md."""

from evals.diagnosis.difference import StageDifference, stage_difference
from evals.diagnosis.folders import diagnose
from evals.diagnosis.result import Diagnosis, stage_counts
from evals.diagnosis.stages import STAGES

__all__ = ["STAGES", "Diagnosis", "StageDifference", "diagnose", "stage_counts", "stage_difference"]
