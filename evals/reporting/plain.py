"""Blocks as plain text, for a terminal."""

import textwrap
from collections.abc import Iterable

from evals.reporting.blocks import Block, TableBlock, TextBlock

WIDTH = 80


def plain_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, TextBlock):
            parts.append(textwrap.fill(block.text, WIDTH, break_on_hyphens=False))
        elif isinstance(block, TableBlock):
            parts.append(_table(block))
    return "\n\n".join(parts)


def _table(table: TableBlock) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[at]) if at < table.labels else cell.rjust(widths[at])
            for at, cell in enumerate(row)
        )
        for row in rows
    )
