"""Whether a change may ship; see docs/reference/gate.md."""

from evals.gate.assertion import assert_passes
from evals.gate.decision import Decision, decide
from evals.gate.metrics import Metric
from evals.gate.policy import load_policy

__all__ = ["Decision", "Metric", "assert_passes", "decide", "load_policy"]
