"""Measure a judge against labels, fit its thresholds and write its card."""

from evals.labels.calibration.calibrate import Calibration, calibrate
from evals.labels.calibration.labels import LabelledSet, read_labels
from evals.labels.calibration.public import public_labels

__all__ = ["Calibration", "LabelledSet", "calibrate", "public_labels", "read_labels"]
