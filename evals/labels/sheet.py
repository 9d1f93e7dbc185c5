"""The drawn claims or facts as a spreadsheet, and its labels read back."""

import csv
import io
from collections import Counter
from contextlib import suppress
from pathlib import Path

from evals.labels.sample import Sample
from evals.labels.tasks import SUPPORT, TASKS, LabelTask
from evals.runs.table import as_text
from evals.tables import column_name, read_table
from research_system.errors import InputError
from research_system.files import write_text

# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.
CELL_UNITS = 30_000

_ANSWERS = {
    **dict.fromkeys(("yes", "y", "1", "1.0", "1,0", "true", "supported", "covered"), True),
    **dict.fromkeys(("no", "n", "0", "0.0", "0,0", "false", "unsupported"), False),
    **dict.fromkeys(("not supported", "not covered"), False),
    **dict.fromkeys(("", "?", "-", "skip"), None),
}


def write_sheet(path: Path, sample: Sample) -> None:
    """Evidence too long for a cell goes on in the next columns. No other file is overwritten."""
    rows = [
        [item.id, "", item.claim, " > ".join(item.context), *_split(item.evidence)]
        for item in sample.items
    ]
    width = max(map(len, rows))
    task = sample.task
    header = ["id", f"{task.answer} (yes/no)", task.noun, task.context, task.evidence]
    header += [f"{task.evidence}, part {n + 2}" for n in range(width - len(header))]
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
            f" `{' '.join(['research label sheet RUN', *task.flags])} --out FILE`."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)


def task_of(path: Path) -> LabelTask:
    """What a sheet is for, by the letter that most of its ids start with."""
    with suppress(InputError):  # `read_sheet` says what is wrong with it.
        table = read_table(path, ["id"], short_rows=True, lossy=True)
        letters = Counter(str(cells["id"])[:1].lower() for _, cells in table.records())
        return max(TASKS.values(), key=lambda task: letters[task.noun[0]])
    return SUPPORT


def read_sheet(path: Path, sample: Sample) -> dict[str, bool]:
    """The labels by id. A row with no answer is passed over."""
    noun, column = sample.task.noun, sample.task.answer

    def name(cell: str) -> str:
        given = column_name(cell).partition("(")[0].strip("_?")
        return column if given == "label" else given

    # Ids and answers are ASCII, so the legacy encoding in which Excel saves does no harm.
    table = read_table(
        path, ["id", column], optional=[noun], rename=name, short_rows=True, lossy=True
    )
    claims = {item.claim.strip() for item in sample.pool.values()}
    found: dict[str, tuple[int, bool]] = {}
    for number, cells in table.records():
        id, answer = str(cells["id"]).lower(), str(cells[column])
        place = f"{path}, row {number}"
        if not answer:
            continue
        if id not in sample.pool:
            raise InputError(
                f"{place}: no {noun} of {sample.folder} has the id {id!r:.40}; the sheet is from"
                " another run or seed, or its id column was changed."
            )
        word = " ".join(answer.lower().rstrip(".").split())
        if word not in _ANSWERS:
            raise InputError(
                f"{place}: {column} is {answer!r:.40}; write yes or no, or leave it empty."
            )
        if (claim := str(cells.get(noun))) in claims and claim != sample.pool[id].claim.strip():
            raise InputError(
                f"{place}: the id {id} stands beside another {noun}; sort whole rows, not columns."
            )
        label = _ANSWERS[word]
        if label is not None and found.setdefault(id, (number, label))[1] != label:
            raise InputError(
                f"{place}: row {found[id][0]} gives {id} the opposite label; keep one."
            )
    if not found:
        raise InputError(f"{path}: no row has a label; write yes or no under {column}, and save.")
    return {id: label for id, (_, label) in found.items()}


def _split(text: str) -> list[str]:
    size = CELL_UNITS if max(text) <= "\uffff" else CELL_UNITS // 2
    return [text[start : start + size] for start in range(0, len(text), size)]
