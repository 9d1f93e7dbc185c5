"""A plot as a file, and inside a page at the width of a desk and of a phone."""

import base64
import io
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from matplotlib.figure import Figure

_NARROW_INCHES = 3.8
_LABEL_CHARS, _LINE_CHARS = 20, 26


class Picture(NamedTuple):
    """Two data URLs."""

    wide: str
    narrow: str


def save_picture(figure: Figure, path: Path) -> Picture:
    """Write the wide one to `path`. The figure is left narrow."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wide := _png(figure, 160))
    _make_narrow(figure)
    images = (base64.b64encode(image).decode() for image in (wide, _png(figure, 200)))
    return Picture(*(f"data:image/png;base64,{image}" for image in images))


def _png(figure: Figure, dpi: int) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, facecolor="white", metadata={"Software": None})
    return buffer.getvalue()


def _make_narrow(figure: Figure) -> None:
    """Panels go under each other and long labels wrap, so that the type keeps its size."""
    panels, height = figure.axes, float(figure.get_figheight())
    grid = figure.add_gridspec(max(len(panels), 1), 1)
    for at, axes in enumerate(panels):
        axes.set_subplotspec(grid[at])
        axes.tick_params(labelleft=True)
        axes.set_ylabel(panels[0].get_ylabel())
        axes.set_xlabel(fill(axes.get_xlabel(), _LINE_CHARS))
        axes.locator_params(axis="x", nbins=3)
        labels = [label.get_text() for label in axes.get_yticklabels()]
        if max(map(len, labels), default=0) > _LABEL_CHARS:
            wrapped = [fill(label, _LABEL_CHARS) for label in labels]
            axes.set_yticks(axes.get_yticks(), wrapped, parse_math=False)
            height = max(height, 1.4 + 0.4 * len(labels))
    for text in figure.texts:
        text.set_text(fill(text.get_text(), 40))
    for legend in list(figure.legends):
        names = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        columns = 2 if max(map(len, names)) < 16 else 1
        handles = [handle for handle in legend.legend_handles if handle]
        figure.legend(handles, names, loc="outside upper left", ncols=columns, frameon=False)
    figure.set_size_inches(_NARROW_INCHES, height * max(0.8 * len(panels), 1))
