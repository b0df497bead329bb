"""Made-up facts, which no model can know, and a PDF writer."""

import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

QUESTION = "Who designed the Velmora Bridge?"
ANSWER = "The Velmora Bridge was designed by Ingrid Halvorsen."
BRIDGE = (
    "Ingrid Halvorsen designed the Velmora Bridge. The Velmora Bridge opened on 12 May 1932. "
    "It is 410 metres long and carries a railway."
)
ENGINEER = "Ingrid Halvorsen was born in Tromvik in 1890. She studied at the Karsten Institute."


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject(
        {NameObject("/F1"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    for text in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = DecodedStreamObject()
        lines = " T* ".join(f"({line}) Tj" for line in text.split("\n"))
        content.set_data(f"BT /F1 10 Tf 14 TL 40 740 Td {lines} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(out := io.BytesIO())
    return out.getvalue()
