"""Made-up facts, which no model can know, and writers of sample files."""

import io
import zipfile

import pypdfium2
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


def placed_pdf(*pages):
    """Each page is a list of (x, y, text) or (x, y, text, size), drawn in that order, with y from the top."""
    writer = PdfWriter(clone_from=io.BytesIO(pdf(*[""] * len(pages))))
    for page, pieces in zip(writer.pages, pages, strict=True):
        content = DecodedStreamObject()
        drawn = (
            f"BT /F1 {(*size, 10)[0]} Tf {x} {792 - y} Td ({text}) Tj ET" for x, y, text, *size in pieces
        )
        content.set_data(" ".join(drawn).encode("latin-1"))
        page.replace_contents(content)
    writer.write(out := io.BytesIO())
    return out.getvalue()


def scanned(*pages, only=None):
    """A PDF of pictures of these pages. With `only`, the other pages keep their text."""
    original, writer = pdf(*pages), PdfWriter()
    for number, page in enumerate(pypdfium2.PdfDocument(original)):
        page.render(scale=3).to_pil().convert("L").save(picture := io.BytesIO(), "PDF", resolution=216)
        is_scan = only is None or number + 1 in only
        writer.append(picture if is_scan else io.BytesIO(original), pages=[0 if is_scan else number])
    writer.write(out := io.BytesIO())
    return out.getvalue()


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def saved(office_file):
    office_file.save(out := io.BytesIO())
    return out.getvalue()
