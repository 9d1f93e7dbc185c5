"""What differs between two runs, and whether they can be compared at all."""

from dataclasses import dataclass
from typing import Literal

from evals.gate.policy import Policy
from evals.runs.describe import material
from evals.runs.manifest import Manifest
from research_system.errors import InputError

# The config says most of these again. Where replies came from is no change to the pipeline.
_COPIES = ("models", "max_usd", "format_version", "code_version", "recordings")
# A run of triage alone grades no report.
_OF_GRADING = ("judge", "grading_version")


@dataclass(frozen=True)
class Change:
    kind: Literal["prompt", "setting", "code"]
    name: str
    baseline: object
    candidate: object

    def __str__(self) -> str:
        if self.kind == "prompt":
            return f"the prompt {self.name}.md"
        if self.kind == "code":
            return f"the code ({self.baseline} to {self.candidate})"
        old, new = ("unset" if v is None else v for v in (self.baseline, self.candidate))
        return f"{self.name} ({old} to {new})"


def changes(baseline: Manifest, candidate: Manifest) -> list[Change]:
    old, new = material(baseline), material(candidate)
    ignored = _COPIES + (_OF_GRADING if candidate.stage == "triage" else ())
    found = []
    for key in old | new:
        section, _, name = key.partition(".")
        before, now = old.get(key), new.get(key)
        if before == now or section in ignored:
            continue
        if section == "prompts":
            found.append(Change("prompt", name, before, now))
        elif section == "code_hash":
            found.append(Change("code", "code", before, now))
        else:
            found.append(Change("setting", key, before, now))
    return found


def require_comparable(baseline: Manifest, candidate: Manifest, policy: Policy) -> None:
    """A difference in the yardstick would be read as a difference in the pipeline."""
    old, new = baseline, candidate
    yardsticks = [
        ("suite", *(f"{m.suite.questions} questions, {m.suite.hash}" for m in (old, new))),
        ("corpus", old.suite.corpus_hash, new.suite.corpus_hash),
        ("stage", old.stage, new.stage),
    ]
    if old.stage == "full":
        yardsticks.append(("judge", *(f"{m.judge.name} {m.judge.version}" for m in (old, new))))
        yardsticks.append(("version of grading", *(str(m.grading_version) for m in (old, new))))
    if any(rule.name == "passed" for rule in policy.rules()):
        yardsticks.append(("pass_recall", str(old.pass_recall), str(new.pass_recall)))
    for name, before, now in yardsticks:
        if before != now:
            raise InputError(
                f"The candidate has another {name} ({now or 'none'}) than the baseline"
                f" ({before or 'none'}), so their scores cannot be compared. Use the baseline's,"
                " or make a new baseline from the last code that you trust, with --accept."
            )
