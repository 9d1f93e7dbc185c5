from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

SCAN = b"q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )


def pdf(*pages, password=None, about=None):
    """A page is its text, or its drawing commands as bytes, or None for a blank one."""
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for content in pages:
        page = writer.add_blank_page(612, 792)
        if isinstance(content, str):
            lines = " T* ".join(f"({line}) Tj" for line in content.split("\n"))
            content = f"BT /F1 11 Tf 14 TL 72 720 Td {lines} ET".encode()
        if content:
            stream = StreamObject()
            stream.set_data(content)
            page[NameObject("/Resources")] = _names(Font=_names(F1=font))
            page.replace_contents(stream)
    writer.add_metadata(about or {})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := BytesIO())
    return file.getvalue()
