"""What Mammoth would lose of a Word file, put into a form that it keeps."""

import re
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import lxml.etree

_W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_NAMES = {"w": _W, "m": "http://schemas.openxmlformats.org/officeDocument/2006/math"}
_ON = "[not(@w:val = '0' or @w:val = 'false')]"
_STRUCK = f"w:rPr/w:strike{_ON} or w:rPr/w:dstrike{_ON}"
_BEFORE = {"den": "/", "sup": "^", "sub": "_", "rad": "√"}
_MARGINS = re.compile(r"word/(header|footer)\d*\.xml")


def prepared(file: BytesIO) -> tuple[BytesIO, list[str]]:
    """The file without its pictures, and the lines of its headers and footers."""
    source, rewritten = ZipFile(file), BytesIO()
    parser = lxml.etree.XMLParser(resolve_entities=False, huge_tree=True)
    parts = {name: source.read(name) for name in source.namelist() if "/media/" not in name}
    styles = lxml.etree.fromstring(parts.get("word/styles.xml", b"<none/>"), parser)
    struck = set(_find(styles, f"w:style[{_STRUCK}]/@w:styleId"))
    margins = []
    with ZipFile(rewritten, "w") as target:
        for name, content in sorted(parts.items(), reverse=True):
            if re.fullmatch(r"word/document\d*\.xml", name):
                root = lxml.etree.fromstring(content, parser)
                _rewrite(root, struck)
                content = lxml.etree.tostring(root)
            elif _MARGINS.fullmatch(name):
                paragraphs = _find(lxml.etree.fromstring(content, parser), ".//w:p[not(.//w:p)]")
                margins += ["".join(_find(own, ".//w:t/text()")) for own in paragraphs]
            target.writestr(name, content)
    # A page's number alone says nothing.
    return rewritten, [text for text in dict.fromkeys(margins) if re.search(r"[^\W\d]", text)]


def _find(element: Any, path: str) -> Any:
    return element.xpath(path, namespaces=_NAMES)


def _rewrite(root: Any, struck_styles: set[str]) -> None:
    # A heading in a cell would make the table pass for a page's layout.
    for gone in _find(
        root, f"//w:r[w:rPr/w:vanish{_ON}] | //w:tc//w:pStyle[contains(@w:val, 'eading')]"
    ):
        gone.getparent().remove(gone)
    for run in _find(root, "//w:r"):
        styles = _find(run, "w:rPr/w:rStyle/@w:val | ancestor::w:p[1]/w:pPr/w:pStyle/@w:val")
        is_struck = _find(run, _STRUCK) or not struck_styles.isdisjoint(styles)
        if is_struck and not _find(run, "w:rPr/w:strike"):
            if not _find(run, "w:rPr"):
                run.insert(0, run.makeelement(f"{{{_W}}}rPr"))
            lxml.etree.SubElement(_find(run, "w:rPr")[0], f"{{{_W}}}strike")
    for equation in _find(root, "//m:oMathPara | //m:oMath[not(ancestor::m:oMathPara)]"):
        run = equation.makeelement(f"{{{_W}}}r")
        lxml.etree.SubElement(run, f"{{{_W}}}t").text = _linear(equation)
        equation.getparent().replace(equation, run)


def _linear(element: Any) -> str:
    """An equation on one line."""
    name = lxml.etree.QName(element).localname
    text = (element.text or "") if name == "t" else "".join(map(_linear, element.iterchildren("*")))
    if name in ("num", "d", *_BEFORE) and text and (name == "d" or not text.isalnum()):
        text = f"({text})"
    return _BEFORE.get(name, "") + text if text else ""
