"""Changes on which a run is no evidence, because it never put them to use."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from evals.gate.changes import Change
from evals.runs import Run
from research_system.config import EMBEDDED_MODEL
from research_system.errors import InputError
from research_system.files import digest

_OF_TRIAGE = re.compile(
    r"(triage|model|budget|roles\.triage|prices)\.|seed|repeats|arm|pass_recall"
)
_SAMPLING = re.compile(r"(?:model|roles\.(\w+))\.(temperature|reasoning_effort)")
_ROUTES = {"workers": "multi", "plan": "multi", "single": "single"}


def unexercised(changes: Sequence[Change], baseline: Run, run: Run, folder: Path) -> Iterator[str]:
    embedded = set(run.manifest.models.values()) == {EMBEDDED_MODEL}
    edited = {str(c.candidate) for c in changes if c.kind == "prompt"}
    unread = edited if embedded else _never_sent(edited, folder)
    for change in changes:
        why = None
        if change.kind == "setting":
            why = _idle(change.name, baseline, run)
        elif change.kind == "prompt" and str(change.candidate) in unread:
            why = "the run's logs show no call that sent it to a language model"
            why = f"{EMBEDDED_MODEL} reads no instructions" if embedded else why
        if why:
            yield f"The run is no evidence on the change to {change}: {why}."


def _idle(key: str, baseline: Run, run: Run) -> str | None:
    manifest, section = run.manifest, key.partition(".")[0]
    if manifest.stage == "triage" and not _OF_TRIAGE.match(key):
        return "it stopped after triage"
    if match := _SAMPLING.fullmatch(key):
        used = {name for role, name in manifest.models.items() if match[1] in (None, role)}
        if used == {EMBEDDED_MODEL}:
            return f"{EMBEDDED_MODEL} does not read it"
    # A setting can be the very reason that the candidate no longer takes a route.
    routes = {route for side in (baseline, run) for route in side.scores.get("route", ())}
    if section in _ROUTES and _ROUTES[section] not in routes:
        return f"no task took the {_ROUTES[section]} route"
    return None


def _never_sent(hashes: set[str], folder: Path) -> set[str]:
    """The prompts, by hash, that no answered call to a language model held."""
    left = set(hashes)
    texts = _texts_sent(folder)
    while left and (text := next(texts, None)) is not None:
        # A prompt is a message, or the start or the end of one.
        left.discard(digest(text))
        for gap in re.finditer(r"\s+", text):
            left -= {digest(text[: gap.start()]), digest(text[gap.end() :])}
    return left


def _texts_sent(folder: Path) -> Iterator[str]:
    from inspect_ai.log import read_eval_log_samples

    seen: set[str] = set()
    for log in sorted((folder / "logs").rglob("*.eval")):
        try:
            for sample in read_eval_log_samples(log, False, resolve_attachments=True):
                texts = {
                    message.text
                    for event in sample.events
                    if event.event == "model"
                    and not (event.error or event.model.endswith(EMBEDDED_MODEL))
                    for at, message in enumerate(event.input)
                    # The rest is the step's data, and what tools gave back.
                    if at == 0 or (message.role == "user" and not message.text.startswith("{"))
                }
                yield from texts - seen
                seen |= texts
        except (ValueError, KeyError, IndexError, zipfile.BadZipFile) as error:
            if log.parent.name != "interrupted":
                raise InputError(f"{log}: the log is damaged; make the run again.") from error
