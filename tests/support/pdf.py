"""Small, real PDFs."""

from io import BytesIO

from pypdf import PdfWriter
from pypdf.annotations import Link
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages, link=None, password=None, padding=0):
    """A line of text on each page. With an empty password, it is encrypted but opens for anyone."""
    writer = PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    for text in pages:
        page, content = writer.add_blank_page(300, 100), DecodedStreamObject()
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
        content.set_data(f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET{' ' * padding}".encode())
        page.replace_contents(content.flate_encode())
    if link:
        writer.add_annotation(0, Link(rect=(0, 0, 9, 9), url=link))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(output := BytesIO())
    return output.getvalue()
