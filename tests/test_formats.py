import csv
import datetime
import io
import json
import zipfile

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import BRIDGE, saved, zipped

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.readers import read_bytes
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import passages, with_context, wording
from research_engine.sources.guard import read_guarded

ROWS = [["Bridge", "Town", "Length"], ["Velmora", "Tromvik, Nørdland", "410"], ["Askel", "Norby", "95"]]


def located(document):
    return {wording(p): document.place_at(p.start) or document.page_at(p.start) for p in passages(document)}


def test_a_word_document_keeps_headings_tables_and_pages():
    file = docx.Document()
    file.core_properties.author = "Ingrid Halvorsen"
    file.add_heading("Bridges", 1)
    file.add_paragraph("Two stand.")
    file.add_page_break()
    file.add_heading("Lengths", 2)
    for cells, row in zip(file.add_table(3, 3).rows, ROWS, strict=True):
        for cell, text in zip(cells.cells, row, strict=True):
            cell.text = text
    document = read_bytes(saved(file), "a.docx")
    assert located(document)["Two stand."] == 1
    assert located(document)["Bridge: Askel; Town: Norby; Length: 95"] == 2
    assert list(passages(document))[-1].headings == ("Bridges", "Lengths")
    assert document.authors == ("Ingrid Halvorsen",)


def test_a_long_word_document_that_was_never_laid_out_claims_no_page():
    file = docx.Document()
    file.add_paragraph(BRIDGE * 40)
    assert read_bytes(saved(file), "a.docx").pages == ()


def test_a_footnote_follows_its_paragraph():
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = '<w:p><w:r><w:t>It stands.</w:t><w:footnoteReference w:id="2"/></w:r></w:p>'
    body += "<w:p><w:r><w:lastRenderedPageBreak/><w:t>Trains cross.</w:t></w:r></w:p>"
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>Since 1932.</w:t></w:r></w:p></w:footnote>'
    file = {
        "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {space}>{note}</w:footnotes>",
    }
    assert located(read_bytes(zipped(file), "download")) == {
        "It stands.[1]": 1,
        "[1] Since 1932.": 1,
        "Trains cross.": 2,
    }


def test_slides_are_numbered_and_keep_their_notes_and_tables():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Bridges"
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Lengths", "Both are steel."
    slide.notes_slide.notes_text_frame.text = "Mention the rivets."
    table = slide.shapes.add_table(3, 3, 0, 5_000_000, 900, 900).table
    for number, text in enumerate(cell for row in ROWS for cell in row):
        table.cell(*divmod(number, 3)).text = text
    places = located(read_bytes(saved(deck), "a.pptx"))
    assert places["Bridges"] == "slide 1"
    assert {
        places[t]
        for t in ("Both are steel.", "Mention the rivets.", "Bridge: Askel; Town: Norby; Length: 95")
    } == {"slide 2"}


def test_a_sheet_s_rows_keep_their_numbers_headers_and_units():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Tolls")
    rows = [["Toll report"], [], ["Gate", "Opened", "Share"], ["East", datetime.date(1932, 5, 12), 0.155], []]
    for row in [*rows, ["West", None, 0.07], [], ["Year", "Cars"], [1990, 12]]:
        sheet.append(row)
    sheet["C4"].number_format = sheet["C6"].number_format = "0.0%"
    assert located(read_bytes(saved(book), "a.xlsx")) == {
        "Toll report": "sheet Tolls, row 1",
        "Gate: East; Opened: 1932-05-12; Share: 15.5%": "sheet Tolls, row 4",
        "Gate: West; Share: 7%": "sheet Tolls, row 6",
        "Year: 1990; Cars: 12": "sheet Tolls, row 9",
    }


@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(
        [[], [["Bridges of the north, 2020"], []], [["Report", "", ""], ["Exported", "2020-01-31", ""]]]
    ),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_a_table_reads_the_same_however_it_was_saved(separator, encoding, line_end, titles, quoting):
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(
        titles + ROWS
    )
    places = located(read_bytes(out.getvalue().encode(encoding), "A.CSV"))
    assert places["Bridge: Velmora; Town: Tromvik, Nørdland; Length: 410"] == f"row {len(titles) + 2}"


def test_merged_cells_are_repeated_so_that_each_row_stands_alone():
    page = """<html><body><table><tr><th rowspan=2>Town</th><th colspan=2>Cars</th></tr>
    <tr><th>1990</th><th>2000</th></tr>
    <tr><td rowspan=2>Norby</td><td>1</td><td>2</td></tr>
    <tr><td>3</td><td>4</td></tr></table></body></html>"""
    assert "Town: Norby; Cars 1990: 3; Cars 2000: 4" in located(read_bytes(page.encode(), "a.html"))


def test_a_book_follows_its_spine():
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="o/b.opf"/></container>',
        "o/b.opf": """<package xmlns:dc="d"><metadata><dc:title>Spans</dc:title>
            <dc:creator>I. Halvorsen</dc:creator>
            <dc:date>1950-01-01</dc:date></metadata><manifest>
            <item id="a" href="a%20.xhtml" media-type="application/xhtml+xml"/>
            <item id="b" href="b.xhtml" media-type="application/xhtml+xml"/></manifest>
            <spine><itemref idref="b"/><itemref idref="a"/></spine></package>""",
        "o/a .xhtml": "<html><head><title/></head><body><h1>Later</h1><p>It rusted.</p></body></html>",
        "o/b.xhtml": "<html><body><p>It opened.</p></body></html>",
    }
    document = read_bytes(zipped(book), "a.epub")
    assert list(located(document).items()) == [("It opened.", "part 1"), ("It rusted.", "Later")]
    assert (document.title, document.authors, document.year) == ("Spans", ("I. Halvorsen",), 1950)


def test_restructured_text_keeps_sphinx_s_text_and_includes_no_file(notes):
    source = "Spam\n====\n\n.. function:: fry(eggs)\n\n   Return a :class:`~Pan`.\n\n"
    source += f".. note:: It is\n   hot.\n\n.. include:: {notes}\n"
    document = read_bytes(source.encode(), "a.rst")
    assert list(map(with_context, passages(document))) == [
        "Spam › fry(eggs): Return a Pan.",
        "Spam: It is hot.",
    ]


def test_json_records_are_rows_and_long_texts_are_prose():
    value = {"bridges": [{"name": "Askel", "size": {"length": 95.0}}], "story": {"text": BRIDGE * 2}}
    places = located(read_bytes(json.dumps(value).encode(), "a.json"))
    assert places == {"name: Askel; size length: 95.0": "bridges, row 1", BRIDGE * 2: "story"}
    lines = "\n".join(json.dumps({"title": title, "text": BRIDGE * 2}) for title in ("One", "Two"))
    assert [p.headings for p in passages(read_bytes(lines.encode(), "a.jsonl"))] == [("One",), ("Two",)]


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("a.json", b'{"a": 1,\n"b": }', "line 2"),
        ("a.csv", b'a,b\n1,"2\n3,4\n5,6\n', "row 2 opens a quotation"),
        ("a.docx", b"PK\x03\x04 cut short", "damaged"),
        ("a.docx", zipped({"word/document.xml": "<w:unclosed"}), "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "not a format"),
        ("a.zip", zipped({"a.exe": "words"}), "1 .exe"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_its_true_reason(name, body, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_guarded(body, name, Settings())


def test_a_zip_bomb_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr("research_engine.readers.file.MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(zipfile.ZipFile, "read", None)
    with pytest.raises(UnreadableError, match="unpacks to more"):
        read_bytes(zipped({"word/document.xml": b" " * 2 * 10**6}), "a.docx")


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"reader_timeout": 0.1}, "READER_TIMEOUT"), ({"reader_memory_mb": 150}, "READER_MEMORY_MB")],
)
def test_a_reader_past_its_limit_is_stopped_and_the_next_file_is_read(limit, reason):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    swollen = zipped(
        {"word/document.xml": f"<w:document {space}><w:body>{'<w:p/>' * 5_000_000}</w:body></w:document>"}
    )
    with pytest.raises(UnreadableError, match=reason):
        read_guarded(swollen, "a.docx", Settings(**limit))
    assert read_guarded(b"Fine.", "a.txt", Settings()).text == "Fine.\n"


def test_a_row_with_stray_foreign_words_is_still_english():
    assert (
        detect("Costs: Company: Leidos; City: El Segundo; Region: El Paso; Calories per portion: 72") == "en"
    )


def test_a_row_is_cited_by_its_place_and_no_value_is_borrowed_from_another(ask, model, tmp_path):
    (path := tmp_path / "spans.csv").write_text("Bridge,Length\nVelmora,410\nAskel,95\n")
    model.script = ["The Velmora bridge has length 95.", "The Askel bridge has length 95."]
    mixed = ask("--file", path, question="What length have the Velmora and Askel bridge?")
    assert "The Velmora bridge has length 95." not in mixed.published
    result = ask("--file", path, question="What length has the Askel bridge?").result
    assert result["claims"][0]["citations"][0]["place"] == "row 3"
    assert "spans.csv, row 3" in result["report"]
    assert "95" in result["answer"] and "410" not in result["answer"]
