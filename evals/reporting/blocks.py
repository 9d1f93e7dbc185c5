"""What a report is made of. Blocks hold plain text; each template escapes it for its format."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class TextBlock:
    text: str
    small: bool = False
    link: Mapping[str, object] | None = None
    """The view of the page's list of questions that shows it."""
    type: ClassVar[str] = "text"


@dataclass(frozen=True)
class TableBlock:
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    """The leading columns that hold words; the rest hold figures."""
    folded: str = ""
    """If set, the page hides the table under this title."""
    type: ClassVar[str] = "table"


@dataclass(frozen=True)
class PlotBlock:
    name: str
    description: str
    type: ClassVar[str] = "plot"


Block = TextBlock | TableBlock | PlotBlock


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Block]
