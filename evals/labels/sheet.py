"""The drawn claims as a spreadsheet, and its labels read back."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from evals.labels.sample import Item, Sample
from evals.runs.table import as_text
from evals.tables import column_name, read_table
from research_system.errors import InputError
from research_system.files import write_text

# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.
CELL_UNITS = 30_000
HEADER = ("id", "supported (yes/no)", "claim", "context", "evidence")

_ANSWERS = {
    **dict.fromkeys(("yes", "y", "1", "1.0", "1,0", "true", "supported"), True),
    **dict.fromkeys(("no", "n", "0", "0.0", "0,0", "false", "unsupported", "not supported"), False),
    **dict.fromkeys(("", "?", "-", "skip"), None),
}


def write_sheet(path: Path, items: Sequence[Item]) -> None:
    """Evidence too long for a cell goes on in the next columns. No other file is overwritten."""
    rows = [
        [item.id, "", item.claim, " > ".join(item.context), *_split(item.evidence)]
        for item in items
    ]
    width = max(map(len, rows))
    header = [*HEADER, *(f"evidence, part {n + 2}" for n in range(width - len(HEADER)))]
    # Without the byte-order mark Excel reads the file in a legacy encoding.
    buffer = io.StringIO("\ufeff", newline="")
    buffer.seek(1)
    csv.writer(buffer).writerows(
        [*map(as_text, row), *[""] * (width - len(row))] for row in [header, *rows]
    )
    text = buffer.getvalue()
    if path.exists() and path.read_bytes() != text.encode():
        raise InputError(
            f"{path}: the file exists and may hold labels; import it, or write another with"
            " `research label sheet RUN --out FILE`."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)


def read_sheet(path: Path, sample: Sample) -> dict[str, bool]:
    """The labels by id. A row with no answer is passed over."""
    # Ids and answers are ASCII, so the legacy encoding in which Excel saves does no harm.
    table = read_table(
        path, ["id", "supported"], optional=["claim"], rename=_name, short_rows=True, lossy=True
    )
    claims = {item.claim.strip() for item in sample.pool.values()}
    found: dict[str, tuple[int, bool]] = {}
    for number, cells in table.records():
        id, answer = str(cells["id"]).lower(), str(cells["supported"])
        place = f"{path}, row {number}"
        if not answer:
            continue
        if id not in sample.pool:
            raise InputError(
                f"{place}: no claim of {sample.folder} has the id {id!r:.40}; the sheet is from"
                " another run or seed, or its id column was changed."
            )
        word = " ".join(answer.lower().rstrip(".").split())
        if word not in _ANSWERS:
            raise InputError(
                f"{place}: supported is {answer!r:.40}; write yes or no, or leave it empty."
            )
        if (claim := str(cells.get("claim"))) in claims and claim != sample.pool[id].claim.strip():
            raise InputError(
                f"{place}: the id {id} stands beside another claim; sort whole rows, not columns."
            )
        label = _ANSWERS[word]
        if label is not None and found.setdefault(id, (number, label))[1] != label:
            raise InputError(
                f"{place}: row {found[id][0]} gives {id} the opposite label; keep one."
            )
    if not found:
        raise InputError(f"{path}: no row has a label; write yes or no under supported, and save.")
    return {id: label for id, (_, label) in found.items()}


def _split(text: str) -> list[str]:
    size = CELL_UNITS if max(text) <= "\uffff" else CELL_UNITS // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def _name(cell: str) -> str:
    name = column_name(cell).partition("(")[0].strip("_?")
    return "supported" if name == "label" else name
