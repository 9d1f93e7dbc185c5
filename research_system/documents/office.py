"""Word and PowerPoint files, converted to HTML and read as that."""

from collections.abc import Iterable, Iterator
from html import escape
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, parsing
from research_system.documents.html import read_markup

_OLE = b"\xd0\xcf\x11\xe0"
_STYLES = "p[style-name='Title'] => h1:fresh"


def opened(data: bytes) -> BytesIO:
    """An Office file, once it is known to unpack to no more than the limit."""
    if data.startswith(_OLE):
        raise Unreadable("it needs a password or is in an old format; save a copy without one")
    parts = ZipFile(BytesIO(data)).infolist()
    xml = sum(part.file_size for part in parts if "/media/" not in part.filename)
    # Pictures are packed already, so they cannot honestly unpack to much more.
    unpacked = max(xml, sum(part.file_size for part in parts) // 5)
    if unpacked > limits.OFFICE_XML_BYTES:
        raise Unreadable(limits.over("its content", unpacked, limits.OFFICE_XML_BYTES))
    return BytesIO(data)


def read_word(data: bytes) -> Extracted:
    import mammoth

    with parsing("Word file"):
        converted = mammoth.convert_to_html(
            opened(data), style_map=_STYLES, convert_image=lambda _: []
        )
    return read_markup(converted.value)


def read_slides(data: bytes) -> Extracted:
    """Each slide under its title, with its tables, its charts' figures and its notes."""
    from pptx import Presentation

    markup: list[str] = []
    with parsing("PowerPoint file"):
        for number, slide in enumerate(Presentation(opened(data)).slides, start=1):
            if slide.element.get("show") in ("0", "false"):
                continue
            title, level = slide.shapes.title, 2 if markup else 1
            heading = escape(title.text if title else "") or f"Slide {number}"
            markup.append(f"<h{level}>{heading}</h{level}>")
            markup += _shapes(shape for shape in slide.shapes if shape != title)
            if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
                markup.append(_paragraphs(notes))
    return read_markup("".join(markup))


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield _paragraphs(shape.text_frame)
        elif getattr(shape, "has_table", False):
            rows = ("".join(map(_cell, row.cells)) for row in shape.table.rows)
            yield f"<table><tr>{'<tr>'.join(rows)}</table>"
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _cell(cell: Any) -> str:
    if cell.is_spanned:
        return ""
    spans = f"colspan={cell.span_width} rowspan={cell.span_height}" if cell.is_merge_origin else ""
    return f"<td {spans}>{_paragraphs(cell.text_frame)}</td>"


def _paragraphs(frame: Any) -> str:
    return "".join(
        f"<p>{''.join(map(_run, paragraph.xpath('a:r | a:br | a:fld')))}</p>"
        for paragraph in frame._txBody.xpath("a:p")
    )


def _run(run: Any) -> str:
    text = escape(run.text).replace("\v", "<br>")
    if run.xpath("a:rPr[@strike and @strike != 'noStrike']"):
        return f"<s>{text}</s>"
    return f"<sup>{text}</sup>" if run.xpath("a:rPr[@baseline > 0]") else text


def _chart(chart: Any) -> Iterator[str]:
    from research_system.documents.sheets import as_shown

    if chart.has_title and chart.chart_title.has_text_frame:
        yield _paragraphs(chart.chart_title.text_frame)
    # python-pptx knows no three-dimensional charts.
    for plot in () if chart._chartSpace.xpath(".//*[contains(name(), '3DChart')]") else chart.plots:
        labels = [" ".join(levels) for levels in plot.categories.flattened_labels]
        columns = [["", *labels]]
        for series in plot.series:
            shown = "".join(series._element.xpath("c:val//c:formatCode/text()"))
            columns.append([series.name, *(as_shown(value, shown) for value in series.values)])
        head, *rows = [list(map(escape, row)) for row in zip(*columns, strict=False)]
        body = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
        yield f"<table><tr><th>{'<th>'.join(head)}{body}</table>"
