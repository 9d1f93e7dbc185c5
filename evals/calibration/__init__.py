"""Measure a judge against labels, fit its thresholds and write its card."""

from evals.calibration.calibrate import Calibration, calibrate
from evals.calibration.labels import LabelledSet, read_labels
from evals.calibration.public import public_labels

__all__ = ["Calibration", "LabelledSet", "calibrate", "public_labels", "read_labels"]
