"""Labelling by keyboard: one key a claim or fact."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from evals.labels.sample import LabelItem
from evals.labels.tasks import LabelTask

KEYS = "[y] yes  [n] no  [s] skip  [b] back  [q] quit"
WIDTH = 100

_KEYWORD = re.compile(r"\w{5,}|\d[\d.,]*\d|\d")
_ALIASES = {"\x1b[d": "b", "\x1bod": "b", "\x7f": "b", "\x1b[c": "s", "\x1boc": "s", "\x04": "q"}


def label_by_keyboard(
    task: LabelTask,
    items: Sequence[LabelItem],
    earlier: Mapping[str, bool],
    save: Callable[[str, bool], None],
) -> None:
    """Ask about each item that has no label yet, and `save` each answer before the next."""
    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, WIDTH)
    labels = dict(earlier)

    def next_open(start: int) -> int:
        return next(
            (at for at in range(start, len(items)) if items[at].id not in labels), len(items)
        )

    at = furthest = next_open(0)
    if at == len(items):
        return
    console.print(task.rule, "Each answer is saved at once.")
    with _keyboard() as keys:
        while True:
            if at < len(items):
                _show(console, task, items, at, labels)
            else:
                left = sum(item.id not in labels for item in items)
                skipped = f" Skipped: {left}; the same command asks for them again." if left else ""
                console.print(
                    f"\nThat was the last {task.noun}.{skipped}\n[b] back  [q] finish ", end=""
                )
            key = next((key for key in keys if key in ("ynsbq" if at < len(items) else "bq")), "q")
            if key in "yn":
                labels[items[at].id] = key == "y"
                save(items[at].id, key == "y")
            console.print(key)
            if key == "q":
                return
            if key == "b":
                at = max(0, at - 1)
            else:
                # After going back, come forward one item at a time.
                at = at + 1 if at < furthest else next_open(at + 1)
                furthest = max(furthest, at)


def _show(
    console: Console,
    task: LabelTask,
    items: Sequence[LabelItem],
    at: int,
    labels: Mapping[str, bool],
) -> None:
    item, done = items[at], sum(item.id in labels for item in items)
    noun = task.noun.capitalize()
    console.print()
    console.rule(f"{noun} {at + 1} of {len(items)} · {done} labelled", align="left", style="dim")
    evidence = Text(_printable(item.evidence))
    # To find one's way in a long text. These come from the claim alone, so they tell no verdict.
    if words := set(_KEYWORD.findall(item.claim)):
        evidence.highlight_regex(rf"(?i)\b(?:{'|'.join(map(re.escape, words))})\b", "underline")
    # The claim comes last, so that long evidence cannot push it off the screen.
    parts = [
        (task.evidence.capitalize(), evidence),
        (
            f"{task.context.capitalize()} (needs no support)",
            Text(_printable(" > ".join(item.context))),
        ),
        (noun, Text(_printable(item.claim), "bold")),
    ]
    for title, text in parts:
        if text:
            console.print(title, style="dim")
            console.print(Padding(text, (0, 0, 1, 2), expand=False))
    if item.id in labels:
        console.print(f"You said {'yes' if labels[item.id] else 'no'}; skip keeps that.")
    console.print(f"{task.answer.capitalize()}?  {KEYS} ", end="")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


@contextlib.contextmanager
def _keyboard() -> Iterator[Iterator[str]]:
    """Keys as they are pressed. Ctrl-C still interrupts."""
    if sys.platform == "win32":
        import typer

        yield _keys(typer.getchar)
    else:
        import termios
        import tty

        # For the whole session: switching for each key would drop one that is pressed early.
        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        tty.setcbreak(terminal)
        try:
            yield _keys(lambda: os.read(terminal, 4096).decode(errors="replace"))
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _keys(read: Callable[[], str]) -> Iterator[str]:
    while typed := read().lower():
        keys = _ALIASES.get(typed, "".join(typed.split()))
        # Pasted text and the codes of other keys hold our letters too.
        if set(keys) <= set("ynsbq"):
            yield from keys
