"""Word and PowerPoint files, converted to HTML and read as that."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, parsing
from research_system.documents.html import read_markup
from research_system.documents.word import prepared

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
        word, margins = prepared(opened(data))
        converted = mammoth.convert_to_html(word, style_map=_STYLES, convert_image=lambda _: [])
    return read_markup(converted.value + "".join(f"<p>{escape(text)}</p>" for text in margins))


def read_slides(data: bytes) -> Extracted:
    """Each slide under its title, with its tables, its charts' figures and its notes."""
    from pptx import Presentation

    markup: list[str] = []
    with parsing("PowerPoint file"):
        for number, slide in enumerate(Presentation(opened(data)).slides, start=1):
            if slide.element.get("show") in ("0", "false"):
                continue
            title, level = slide.shapes.title, 2 if markup else 1
            heading = _paragraphs(title.text_frame) if title and title.text else f"Slide {number}"
            heading = re.sub("</?p>", " ", heading)
            markup.append(f"<h{level}>{heading}</h{level}>")
            markup += _shapes(shape for shape in slide.shapes if shape != title)
            if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
                markup.append(_paragraphs(notes))
    return read_markup("".join(markup))


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    """In the order in which PowerPoint reads a slide aloud."""
    for shape in shapes:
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
    """From its XML, since python-pptx does not know every kind of chart."""
    if chart.has_title and chart.chart_title.has_text_frame:
        yield _paragraphs(chart.chart_title.text_frame)
    for series in chart._chartSpace.xpath(".//c:ser"):
        name = escape("".join(series.xpath("c:tx//c:v/text()")))
        labels, values = _points(series, "c:cat | c:xVal"), _points(series, "c:val | c:yVal")
        rows = "".join(f"<tr><td>{labels.get(at, '')}<td>{value}" for at, value in values.items())
        yield f"<table><tr><th><th>{name}{rows}</table>"


def _points(series: Any, path: str) -> dict[str, str]:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    from research_system.documents.sheets import as_shown

    form = "".join(series.xpath(f"({path})//c:formatCode/text()"))
    is_number, points = series.xpath(f"({path})//c:numCache"), dict[str, str]()
    for point in series.xpath(f"({path})//c:pt"):
        value: Any = "".join(point.itertext()).strip()
        if is_number and value:
            value = from_excel(float(value)) if is_date_format(form) else float(value)
        points[point.get("idx")] = escape(as_shown(value, form))
    return points
