"""Which row names the columns, and which columns a caller asked for."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from research_system.errors import InputError

HEAD_ROWS = 50
NOT_UTF8 = "the text is not UTF-8; save it as UTF-8 (in Excel, CSV UTF-8)"
# What `surrogateescape` leaves of a byte that is not UTF-8.
UNDECODED = re.compile("[\ud800-\udfff]")


def column_name(header: str) -> str:
    """The name by which a column is known: `User ID` is `user_id`."""
    return "_".join(unicodedata.normalize("NFKC", header).replace("\ufeff", "").lower().split())


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


@dataclass(frozen=True)
class WantedColumns:
    """What a caller asks of a file."""

    file: str
    needs: Sequence[str]
    optional: Collection[str] | None
    rename: Callable[[str], str]
    short_rows: bool
    typed: bool

    def keeps(self, name: str) -> bool:
        return name in self.needs or (
            bool(name) if self.optional is None else name in self.optional
        )

    def is_header(self, cells: Sequence[str]) -> bool:
        return set(self.needs) <= set(map(self.rename, cells))

    def find_header(self, head: Sequence[Sequence[str]]) -> int | None:
        """The widest row with the needed names, since a note above may mention them too."""
        found = [at for at, cells in enumerate(head) if self.is_header(cells)]
        return max(found, key=lambda at: filled(head[at]), default=None)

    def positions(self, header: Sequence[str], place: str) -> dict[str, int]:
        found: dict[str, int] = {}
        for at, cell in enumerate(header):
            if self.keeps(name := self.rename(cell)):
                if UNDECODED.search(name):
                    raise InputError(f"{place}: {NOT_UTF8}.")
                if found.setdefault(name, at) != at:
                    raise InputError(f'{place}: two columns are named "{name}"; keep one.')
        return found

    def no_header(self, heads: Sequence[Sequence[Sequence[str]]]) -> InputError:
        """The refusal of a file, from its first rows in each way that they can be read."""
        rows = [(n, cells) for head in heads for n, cells in enumerate(head, 1) if filled(cells)]
        if not rows:
            return InputError(f"{self.file}: the file has no rows.")

        def likeness(row: tuple[int, Sequence[str]]) -> tuple[int, int]:
            return len(set(self.needs) & set(map(self.rename, row[1]))), filled(row[1])

        number, cells = max(rows, key=likeness)
        if any(UNDECODED.search(cell) or "\0" in cell for cell in cells):
            return InputError(f"{self.file}, row {number}: {NOT_UTF8}.")
        lacks = next(name for name in self.needs if name not in map(self.rename, cells))
        *others, last = self.needs
        asked = f"columns {', '.join(others)} and {last}" if others else f"column {last}"
        seen = ", ".join(f"{cell.strip()!r:.40}" for cell in cells[:30] if cell.strip())
        return InputError(
            f"{self.file}: no row names the {asked}; row {number} has no {lacks} column, only"
            f" {seen}. The header must be in the first {HEAD_ROWS} rows."
        )
