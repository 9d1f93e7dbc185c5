"""Writing Markdown."""

from collections.abc import Iterable, Sequence


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[str]], labels: int = -1) -> str:
    """A table of cells that are already escaped. Columns after the first `labels` align right."""
    rule = ["--:" if 0 <= labels <= at else "---" for at in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
