"""`research ask` talking with its user: a question back, the plan to edit, and what has changed."""

import re
import signal
import sys
from collections.abc import Sequence

from typer import Exit

from evals.terminal import tell
from research_system import InputError
from research_system.pipeline.plan import SubQuestion, runnable
from research_system.report import Change

_HOW = (
    'Press Enter to run it. Or type "2 TEXT" to reword a step, "+ TEXT" to add one,'
    ' "- 2" to drop one, or "q" to stop.'
)
_EDIT = re.compile(r"(?P<number>\d+)[.:]? +(?P<text>.+)|\+ *(?P<added>.+)|- *(?P<dropped>\d+)")


def ask_back(question: str) -> str | None:
    tell(f"{question}\n(Press Enter to go on with an assumption, which the report will state.)")
    return _read_line()


def review_plan(steps: list[SubQuestion], *, most: int) -> list[SubQuestion]:
    while True:
        tell("\n".join(["The plan:", *map(_describe, steps), _HOW]))
        typed = _read_line()
        # Input that has ended is no consent to spend.
        if typed is None or typed.lower() == "q":
            tell("Stopped before the research began.")
            raise Exit(1)
        if not typed:
            return steps
        try:
            steps = runnable(_edited(steps, typed), steps, most)
        except InputError as error:
            tell(str(error))


def list_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        was = f"\n  was: {change.was}" if change.kind == "updated" else ""
        tell(f"{change.kind}: {change.text}{was}")
    if not changes:
        tell("No claim has changed.")


def _describe(step: SubQuestion) -> str:
    after = f" (after {', '.join(map(str, step.depends_on))})" if step.depends_on else ""
    return f"  {step.id}. {step.text}{after}"


def _edited(steps: Sequence[SubQuestion], typed: str) -> list[dict[str, object]]:
    if not (edit := _EDIT.fullmatch(typed)):
        raise InputError("That is not an edit.")
    by_id = {step.id: step.model_dump() for step in steps}
    if edit["added"]:
        return [*by_id.values(), {"id": max(by_id) + 1, "text": edit["added"]}]
    if (number := int(edit["number"] or edit["dropped"])) not in by_id:
        raise InputError(f"The plan has no step {number}.")
    if edit["dropped"]:
        del by_id[number]
    else:
        by_id[number]["text"] = edit["text"]
    return list(by_id.values())


def _read_line() -> str | None:
    """None at the end of input. asyncio's own handler of Ctrl-C would leave this waiting."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        line = sys.stdin.readline()
    finally:
        signal.signal(signal.SIGINT, handler)
    return line.strip() if line else None
