import shutil

import pytest
from conftest import need
from samples import BRIDGE, drawn_over, pdf, placed_pdf, scanned

from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes
from research_engine.readers.ocr import find_tesseract
from research_engine.readers.pdf_words import runs_of
from research_engine.retrieval.passages import passages, wording

LEFT = ["The bridge was built over the", "narrow sound in the years that", "followed the flood, and it was"]
RIGHT = [
    "opened by the mayor in a storm.",
    "It has carried the trains of the",
    "northern line ever since then.",
]


def read(*pages):
    return read_bytes(placed_pdf(*pages), "a.pdf")


@pytest.mark.parametrize("order", ["by column", "by line", "right first"])
def test_columns_are_read_in_order_however_they_were_drawn(order):
    pieces = [
        (x, 100 + 12 * n, line) for x, side in ((50, LEFT), (310, RIGHT)) for n, line in enumerate(side)
    ]
    pieces = {
        "by column": pieces,
        "by line": sorted(pieces, key=lambda p: p[1]),
        "right first": pieces[::-1],
    }[order]
    document = read([(150, 50, "A History of the Velmora Bridge", 18), *pieces])
    assert document.text == f"# A History of the Velmora Bridge\n\n{' '.join(LEFT + RIGHT)}\n"
    assert document.title == "A History of the Velmora Bridge"


def test_running_headers_and_page_numbers_do_not_cut_a_sentence():
    bodies = [
        "The first page ends in the middle of a",
        "sentence. The second does not.",
        "Nor does the third.",
    ]
    document = read(
        *(
            [(50, 30, "Annual Report 2020"), (50, 100, body), (300, 760, f"Page {n} of 3")]
            for n, body in enumerate(bodies, 1)
        )
    )
    assert document.text.startswith("The first page ends in the middle of a sentence. The second")
    assert "Annual" not in document.text and "of 3" not in document.text
    assert document.page_at(document.text.index("Nor does")) == 3


@pytest.mark.parametrize(("digits", "after", "raised"), [("2", 86.5, "²"), ("12", 90.5, "¹²")])
def test_a_raised_digit_is_no_part_of_its_number(digits, after, raised):
    page = [(50, 100, "It is 10"), (79.6, 96, digits, 7), (after, 100, "metres wide.")]
    assert read(page).text == f"It is 10{raised} metres wide.\n"


def test_a_hyphen_at_a_line_end_stays_only_in_a_compound():
    text = read_bytes(
        pdf("A well-known bridge was de-\nsigned by a woman who is well-\nknown today."), "a.pdf"
    ).text
    assert text == "A well-known bridge was designed by a woman who is well-known today.\n"


def test_ligatures_are_spelled_out_and_lone_surrogates_dropped():
    import pypdfium2

    page = pypdfium2.PdfDocument(pdf("The oXceY opened."))[0].get_textpage()
    page.get_text_range = lambda errors: "The oﬃce\ud800 opened."
    assert [run.text for run in runs_of(page, [], set())] == ["The office opened."]


def test_a_table_keeps_its_header_over_the_page_even_if_drawn_by_column():
    def table(rows):
        return [(50 + 150 * c, 100 + 14 * r, row[c]) for c in range(3) for r, row in enumerate(rows)]

    document = read(
        table([("Bridge", "Town", "Length"), ("Velmora", "Tromvik", "410"), ("Askel", "Norby", "95")]),
        table([("Brenna", "Osk", "120"), ("Dalen", "Hovik", "77"), ("Elva", "Sund", "31")]),
    )
    assert "Bridge: Dalen; Town: Hovik; Length: 77" in map(wording, passages(document))


def test_the_line_numbers_of_a_transcript_are_dropped():
    lines = [
        piece
        for n in range(1, 13)
        for piece in ((30, 80 + 24 * n, str(n)), (90, 80 + 24 * n, "and so the witness went on and on"))
    ]
    assert not any(map(str.isdigit, read(lines).text))


def test_a_number_at_every_fifth_line_is_dropped():
    lines = [(90, 80 + 12 * n, "and so the author went on and on") for n in range(1, 17)]
    assert not any(map(str.isdigit, read([*lines, *((540, 80 + 12 * n, str(n)) for n in (5, 10, 15))]).text))


CROSSED = {
    "/Subtype": "/StrikeOut",
    "/Rect": [60, 738, 72, 749],
    "/QuadPoints": [62, 748, 73, 748, 62, 738, 73, 738],
}
FIELD = {"/Subtype": "/Widget", "/FT": "/Tx", "/T": "n", "/V": "Petrel", "/Rect": [130, 736, 200, 750]}


@pytest.mark.parametrize(
    ("operators", "annotation", "text"),
    [
        ("62.8 743 m 73.9 743 l S", None, "Give 60 days."),
        ("", CROSSED, "Give 60 days."),
        ("62.8 738.5 m 73.9 738.5 l S", None, "Give 3060 days."),
        ("20 743 m 500 743 l S", None, "Give 3060 days."),
        ("BT /F1 30 Tf .7 .7 -.7 .7 70 735 Tm (COPY) Tj ET", None, "Give 3060 days. COPY"),
        ("", FIELD, "Give 3060 days. Petrel"),
    ],
    ids=["struck", "struck by a reader", "underlined", "ruled", "watermark", "filled in"],
)
def test_what_is_drawn_over_a_page_counts_for_what_it_means(operators, annotation, text):
    file = drawn_over(pdf("Give 3060 days."), operators, annotation)
    assert read_bytes(file, "a.pdf").text.split() == text.split()


def test_a_stamp_is_no_title_and_an_empty_page_is_named():
    document = read([(50, 50, "POSTED", 24), (50, 100, BRIDGE[:60])], [])
    assert (document.title, document.notes) == ("a.pdf", ("page 2 was found to hold no text",))


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        ([("HARBOUR BOARD", 14), ("FORM 7", 18)], "FORM 7"),
        ([("UNITED PORTS", 14), ("HARBOUR BOARD", 14), ("FORM 7", 14)], "a.pdf"),
        ([("Table of Contents", 12), ("UNITED PORTS", 14), ("FORM 7", 18)], "a.pdf"),
        ([("UNITED PORTS", 14), ("Osk, Norby County", 12), ("FORM 7", 14)], "a.pdf"),
        ([("MOORING LEASE", 18), ("THE PARTIES", 14)], "MOORING LEASE"),
    ],
)
def test_a_letterhead_is_no_title(lines, title):
    top = [(50, 50 + 70 * n, *line) for n, line in enumerate(lines)]
    assert read([*top, *((50, 300 + 12 * n, line) for n, line in enumerate(LEFT))]).title == title


def test_authors_year_and_doi_are_kept():
    document = read_bytes(pdf("Published 2019. https://doi.org/10.1234/abc.5.\nIt stands."), "a.pdf")
    assert (document.year, document.doi) == (2019, "10.1234/abc.5")


def test_an_empty_password_is_no_obstacle():
    assert read_bytes(pdf("It is open.", password=""), "a.pdf").text == "It is open.\n"


def test_without_tesseract_scanned_pages_are_named():
    with pytest.raises(UnreadableError, match=r"scanned.*Tesseract"):
        read_bytes(scanned("Words."), "a.pdf")
    document = read_bytes(scanned("One.", "Two.", "Three.", "Four.", only=[2, 3]), "a.pdf")
    assert document.notes[0].startswith("pages 2–3 were scanned and not read")
    assert document.page_at(document.text.index("Four")) == 4


@pytest.mark.real
def test_tesseract_reads_scanned_pages():
    need(shutil.which("tesseract"), "Tesseract")
    document = read_bytes(scanned("Typed.", BRIDGE[:46], only=[2]), "a.pdf", tesseract=find_tesseract("eng"))
    assert document.page_at(document.text.index("Ingrid Halvorsen designed")) == 2
    assert "OCR" in document.notes[0]


def test_a_line_in_italics_heads_what_follows_it_below_the_larger_heading():
    said = "Sales of ovens fell by {} per cent in the last quarter of the year."
    page = placed_pdf([(50, 50, "Segments", 14), (50, 110, said.format(16)), (50, 170, said.format(6))])
    lines = (f"BT /Italic 10 Tf 50 {y} Td ({name}) Tj ET" for y, name in ((702, "Home"), (642, "Abroad")))
    found = passages(read_bytes(drawn_over(page, " ".join(lines)), "a.pdf"))
    assert [passage.headings for passage in found] == [("Segments", "Home"), ("Segments", "Abroad")]


def test_a_link_is_markdown_only_in_a_report_to_audit():
    action = {"/S": "/URI", "/URI": "https://a.example/bridge"}
    link = {"/Subtype": "/Link", "/A": action, "/Rect": [30, 730, 300, 755]}
    file = drawn_over(pdf("It stands."), annotation=link)
    assert read_bytes(file, "a.pdf", links=True).text == "[It stands](<https://a.example/bridge>).\n"
    assert read_bytes(file, "a.pdf").text == "It stands.\n"
