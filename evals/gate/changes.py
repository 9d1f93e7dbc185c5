"""What differs between two runs, and whether they can be compared at all."""

from dataclasses import dataclass
from typing import Literal

from evals.runs.describe import material
from evals.runs.manifest import Manifest
from evals.runs.preparation import LIVE_WEB
from research_system.errors import InputError

# The config says most of these again. Where replies came from is no change to the pipeline.
_COPIES = ("models", "max_usd", "format_version", "code_version", "recordings")
# Nor is the yardstick, to which the baseline is brought before the runs are compared.
_YARDSTICK = ("suite", "judge", "scorers", "grading_version", "pass_recall")


@dataclass(frozen=True)
class Change:
    kind: Literal["prompt", "setting", "code", "file"]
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


@dataclass(frozen=True)
class FileChange(Change):
    """In a file of an agent. `baseline` and `candidate` are hashes."""

    diff: str = ""

    def __str__(self) -> str:
        return f"the file {self.name}" + ", which the baseline did not read" * (not self.baseline)


def changes(baseline: Manifest, candidate: Manifest) -> list[Change]:
    old, new = material(baseline), material(candidate)
    found = []
    for key in old | new:
        section, _, name = key.partition(".")
        before, now = old.get(key), new.get(key)
        if before == now or section in _COPIES + _YARDSTICK:
            continue
        if section == "prompts":
            found.append(Change("prompt", name, before, now))
        elif section == "code_hash":
            found.append(Change("code", "code", before, now))
        else:
            found.append(Change("setting", key, before, now))
    return found


def require_comparable(baseline: Manifest, candidate: Manifest) -> None:
    """Refuse what no regrading can make up for."""
    stages = [own.stage for own in (baseline, candidate)]
    pages = [
        "the live web" if own.suite.corpus_hash == LIVE_WEB.hash else "a corpus"
        for own in (baseline, candidate)
    ]
    for name, (before, now) in (("stage", stages), ("source of pages", pages)):
        if before != now:
            raise InputError(
                f"The candidate has another {name} ({now}) than the baseline ({before}), so their"
                " scores cannot be compared. Use the baseline's, or make a new baseline from the"
                " last code that you trust, with --accept."
            )
