"""The baseline on today's questions and judge, whatever has been edited since it was made."""

import shlex

from evals.gate.record import OpenedRun
from evals.runs.regrading import Aligned, NoText, Yardstick, align
from research_system import InputError


def aligned_baseline(baseline: OpenedRun, today: Yardstick) -> Aligned:
    """Raises `InputError`, with the command that renews it, for one that cannot be regraded."""
    try:
        return align(baseline.folder, baseline.run, today).without_stale()
    except NoText as error:
        renew = shlex.join(["research", "gate", "--baseline", str(baseline.folder), "--accept"])
        where = " on this machine" if baseline.run.manifest.private_text else ""
        raise InputError(
            f"{error}. It has no reports{where}, and no recording that gives them again. On the"
            f" last code that you trust, renew it with: {renew}"
        ) from None
