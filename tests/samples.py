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
    fonts = DictionaryObject()
    for name, face in (("/F1", "/Helvetica"), ("/Italic", "/Helvetica-Oblique")):
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": face}
        fonts[NameObject(name)] = DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})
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


def drawn_over(file, operators="", annotation=None):
    """The PDF with more drawn on its first page, or with an annotation there."""
    writer = PdfWriter(clone_from=io.BytesIO(file))
    content = DecodedStreamObject()
    content.set_data(writer.pages[0].get_contents().get_data() + f" {operators}".encode())
    writer.pages[0].replace_contents(content)
    if annotation:
        writer.add_annotation(0, annotation)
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


def word_file(body, numbering="", parts=()):
    schemas = "http://schemas.openxmlformats.org"
    spaces = f'xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:m="{schemas}/officeDocument/2006/math"'
    spaces += f' xmlns:r="{schemas}/officeDocument/2006/relationships"'
    document = {"word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>"}
    rules = {"word/numbering.xml": f"<w:numbering {spaces}>{numbering}</w:numbering>"} if numbering else {}
    return zipped(document | rules | dict(parts))


def opendocument(kind, body, styles=""):
    names = ("office", "text", "style", "table", "draw", "presentation")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    content = f"""<office:document-content {spaces}>
        <office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    return zipped({"content.xml": content, "META-INF/manifest.xml": "<manifest/>"})


def epub(chapter, styles=""):
    item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="b.opf"/></container>',
            "b.opf": f'<package><manifest>{item}</manifest><spine><itemref idref="a"/></spine></package>',
            "a.xhtml": f"<html><body>{chapter}</body></html>",
            "a.css": styles,
        }
    )
