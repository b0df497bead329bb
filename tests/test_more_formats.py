import email.message
import io
import json
import random
import re
import shutil

import docx
import msoffcrypto.format.ooxml
import pypdfium2
import pytest
import xlwt
from conftest import need
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import BRIDGE, opendocument, pdf, saved, zipped
from writers import DOCUMENTS, TABLES, as_bytes

from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes
from research_engine.readers.ocr import find_tesseract
from research_engine.retrieval.passages import passages, wording

WORDS = st.lists(st.text("abéøжλ01", min_size=1, max_size=5).map("zq{}".format), min_size=1, max_size=6)


def located(name, body, **options):
    document = read_bytes(as_bytes(body), name, **options)
    return {wording(p): document.place_at(p.start) for p in passages(document)}


def words_in(name, body):
    return re.findall(r"zq\w*", read_bytes(as_bytes(body), name).text)


@pytest.mark.parametrize("name", DOCUMENTS)
@settings(max_examples=15)
@given(st.lists(WORDS, min_size=1, max_size=8))
def test_every_word_of_a_document_comes_back_once_in_order(name, paragraphs):
    body = DOCUMENTS[name]([" ".join(words) for words in paragraphs])
    assert words_in(name, body) == [word for words in paragraphs for word in words]


@pytest.mark.parametrize("name", TABLES)
@settings(max_examples=15)
@given(st.lists(st.lists(WORDS.map(" ".join), min_size=3, max_size=3), min_size=2, max_size=6))
def test_every_word_of_a_table_comes_back_once_in_order(name, rows):
    assert words_in(name, TABLES[name](rows)) == " ".join(map(" ".join, rows)).split()


@pytest.mark.parametrize("name", [*DOCUMENTS, *TABLES])
def test_a_damaged_file_gives_text_or_our_own_error(name):
    chance, outcomes = random.Random(name), set()
    whole = as_bytes(DOCUMENTS[name]([BRIDGE] * 3) if name in DOCUMENTS else TABLES[name]([["a", "1"]] * 3))
    for _ in range(30):
        at = chance.randrange(len(whole))
        try:
            outcomes.add(
                type(
                    read_bytes(
                        whole[:at] + chance.randbytes(3) + whole[at + chance.randrange(40) :], name
                    ).text
                )
            )
        except UnreadableError as error:
            assert len(str(error)) < 300
            outcomes.add(UnreadableError)
    assert outcomes <= {str, UnreadableError} and outcomes


def test_a_mail_is_decoded_and_its_attachments_are_places():
    message = email.message.EmailMessage()
    message["Subject"], message["From"] = "Café", "Ann Ek <ann@a.example>"
    message["Date"] = "Mon, 3 Mar 2031 09:00:00 +0000"
    message.set_content("It costs €5.", charset="iso-8859-15", cte="base64")
    message.add_attachment(pdf("One.", "Two."), "application", "pdf", filename="plan.pdf")
    message.add_attachment(b"MZ", "application", "octet-stream", filename="run.exe")
    document, places = read_bytes(message.as_bytes(), "a.eml"), located("a.eml", message.as_bytes())
    assert (document.title, document.authors, document.date) == ("Café", ("Ann Ek",), "2031-03-03")
    assert (places["It costs €5."], places["Two."]) == ("", "attachment plan.pdf, page 2")
    assert document.notes == ("files in it that were not read: 1 .exe",)


def test_an_archive_s_members_keep_their_places_and_a_damaged_one_costs_only_itself():
    inner = zipped({"t.csv": "Boat,Seats\nTern,12\n"})
    body = zipped({"in.zip": inner, "bad.json": "{", "__MACOSX/._in.zip": "x"})
    assert located("a.zip", body) == {"Boat: Tern; Seats: 12": "in.zip, t.csv, row 2"}
    assert read_bytes(body, "a.zip").notes[0].startswith("bad.json was not read: not valid JSON")


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"a.txt": "Deep."})


REPEATED = """<table:table><table:table-row table:number-rows-repeated="1000000">
    <table:table-cell table:number-columns-repeated="9999"><text:p>x</text:p></table:table-cell>
    </table:table-row></table:table>"""


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("a.zip", nested(4), "more than 3 archives"),
        ("a.zip", zipped({f"{n}.txt": "" for n in range(10_001)}), "10,000 files"),
        ("a.ods", opendocument("spreadsheet", REPEATED), "unpacks to more"),
        ("a.html", "<div>" * 30_000, "never closed"),
        ("a.xml", "<a>" * 5000 + "</a>" * 5000, "depth"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "notes.txt">]><a>&e;</a>', "XML that cannot be read"),
        ("a.tex", "{" * 5000, "nested too deeply"),
        ("a.js", "a=1;" * 5000, "minified"),
        ("a.srt", "No times here.", "no timed lines"),
        ("a.png", b"\x89PNG", "Tesseract"),
        ("a.gif", b"GIF89aG\x01a\0\xf7\0\0", "Tesseract"),  # its height, 97, is a letter
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_or_of_no_use_is_refused_with_its_reason(name, body, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_bytes(as_bytes(body), name)


def test_a_notebook_gives_its_cells_and_their_output():
    table = {"text/html": ["<table><tr><th>Boat<th>Seats<tr><td>Tern<td>12</table>"], "text/plain": ["x"]}
    outputs = [{"text": ["0.93\n"]}, {"data": table}]
    cells = [
        {"cell_type": "markdown", "source": "It fits."},
        {"cell_type": "code", "source": ["fit()"], "outputs": outputs},
    ]
    assert located("a.ipynb", json.dumps({"cells": cells})) == {
        "It fits.": "cell 1",
        "fit()": "cell 2",
        "0.93": "output of cell 2",
        "Boat: Tern; Seats: 12": "output of cell 2",
    }


def test_latex_keeps_the_values_of_its_macros_formulas_and_tables():
    source = r"""\documentclass{article}\newcommand{\score}{93.4}
    \title{On M\"{o}en}\author{A. Ek \and B. Ek}
    \begin{document}\maketitle\section{Result}\label{r}
    It scores \score\% on $10^{6}$ rows~\cite{ek}, % or not
    and \other{} elsewhere.
    \begin{tabular}{lr}\hline Boat & Seats \\ Tern & 12 \\ \end{tabular}\input{more}\end{document}"""
    document = read_bytes(source.encode(), "a.tex")
    assert list(map(wording, passages(document))) == [
        r"It scores 93.4% on 10^{6} rows [ek], and \other elsewhere.",
        "Boat: Tern; Seats: 12",
    ]
    assert (document.title, document.authors) == ("On Möen", ("A. Ek", "B. Ek"))
    assert "includes" in document.notes[0]


def test_subtitles_are_sentences_with_a_time_and_a_speaker():
    cues = "WEBVTT\n\nNOTE draft\n\nintro\n01:02.000 --> 01:04.000\n<v Ann>It opened\n\n"
    cues += "01:04.000 --> 01:05.000\nIt opened\nin <i>1932</i>.\n\n02:00.000 --> 02:01.000\nThanks.\n"
    cues = cues.replace("It opened\nin", "<v Ann>It opened\nin")
    assert located("a.vtt", cues) == {"Ann: It opened in 1932.": "at 0:01:02", "Thanks.": "at 0:02:00"}


def test_code_is_kept_as_typed_and_cited_by_its_line():
    first, second = "class A {\n" + "    int a;\n" * 5 + "}", "List<String> b;"
    document = read_bytes(f"{first}\n\n{second}\n".encode(), "A.java")
    assert [(p.quote, document.place_at(p.start)) for p in passages(document)] == [
        (first, "line 1"),
        (second, "line 9"),
    ]


def test_rtf_keeps_its_code_page_links_footnotes_and_cells():
    source = rb"""{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}\'cc\'ee\'f1\'f2\~
{\field{\*\fldinst{HYPERLINK "x"}}
{\fldrslt{stands}}}{\*\footnote Since 1932.}.\par\intbl Boat\cell Seats\cell\row Tern\cell 12\cell\row}"""
    assert list(located("a.rtf", source)) == ["Мост stands (Since 1932.).", "Boat: Tern; Seats: 12"]


def test_rtf_keeps_an_equation_and_a_heading():
    styles = r"{\stylesheet{\s1\b heading 1;}}"
    equation = r"{\mmath{\*\moMath{\mf{\mnum{\mr 3}}{\mden{\mr\u960?}}}}{\mmathPict{\pict 00ff}}}"
    source = rf"{{\rtf1{styles}\s1 Law\par\pard It is {equation} now.}}"
    assert read_bytes(source.encode(), "a.rtf").text == "# Law\n\nIt is 3/π now.\n"


def test_old_and_open_sheets_keep_dates_units_and_merged_cells():
    sheet = (book := xlwt.Workbook()).add_sheet("S")
    for column, name in enumerate(["Port", "Day", "Load"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, "Osk")
    sheet.write(2, 1, 45444, xlwt.easyxf(num_format_str="dd.mm.yy"))
    sheet.write(2, 2, 3.25, xlwt.easyxf(num_format_str='0.0 "kg"'))

    def row(*cells):
        written = (
            f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>" for text, more in cells
        )
        return f"<table:table-row>{''.join(written)}</table:table-row>"

    rows = row(("Port", ""), ("Day", ""), ("Load", "")) + row(("Osk", 'table:number-rows-spanned="2"'))
    day = "01.06.24", 'office:value-type="date" office:date-value="2024-06-01"'
    rows += row(("", ""), day, ("3,3 kg", 'office:value-type="float" office:value="3.25"'))
    free = opendocument("spreadsheet", f'<table:table table:name="S">{rows}</table:table>')
    for name, body in (("a.xls", saved(book)), ("a.ods", free)):
        assert located(name, body)["Port: Osk; Day: 2024-06-01; Load: 3.25 kg"] == "sheet S, row 3"


def locked_word_file():
    (file := docx.Document()).add_paragraph("Secret.")
    msoffcrypto.format.ooxml.OOXMLFile(io.BytesIO(saved(file))).encrypt("sésame", out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_a_password_can_be_given(research, tmp_path, monkeypatch, name):
    monkeypatch.setenv("FILE_PASSWORD", "")
    (path := tmp_path / name).write_bytes(
        pdf("Secret.", password="sésame") if name == "a.pdf" else locked_word_file()
    )
    assert "--password" in research("read", path).error
    assert "does not open" in research("read", path, "--password", "x").error
    assert research("read", path, "--password", "sésame").out == "Secret.\n"


def test_a_guessed_encoding_is_named():
    document = read_bytes("город;мост\nМосква;Крымский\nКазань;Миллениум\n".encode("cp1251"), "a.csv")
    assert "Крымский" in document.text and "cp1251" in document.notes[0]


def test_what_a_folder_holds_besides_is_counted(research, ask, model, notes, tmp_path, monkeypatch):
    monkeypatch.setenv("OCR_LANGUAGES", "none")
    (folder := tmp_path / "mixed").mkdir()
    (folder / "node_modules").mkdir()
    shutil.copy(notes, folder)
    for name, body in {"a.mp3": b"", "b.MP3": b"", "c.png": b"\x89PNG"}.items():
        (folder / name).write_bytes(body)
    counts = "2 .mp3, 1 folder of packages, 1 .png (OCR needs Tesseract)"
    assert counts in ask("--data-dir", folder).result["report"]
    assert counts in research("ingest", folder, "--no-embed").err


def test_angle_brackets_stay_in_the_source_the_quote_and_the_report(ask, model, tmp_path):
    sentence = "The method names returns a List<String> of the bridges."
    (path := tmp_path / "api.html").write_text(f"<p>{sentence.replace('<', '&lt;')}")
    model.script = [sentence]
    result = ask("--file", path, question="What does the method names return?").result
    assert result["claims"][0]["citations"][0]["quote"] == result["claims"][0]["text"] == sentence
    assert result["report"].replace("\\", "").count("List<String>") >= 2


@pytest.mark.real
def test_a_picture_is_read_by_ocr_however_the_camera_was_held():
    need(shutil.which("tesseract"), "Tesseract")
    picture = pypdfium2.PdfDocument(pdf(BRIDGE[:45]))[0].render(scale=3).to_pil().rotate(90, expand=True)
    (exif := picture.getexif())[274] = 6
    picture.convert("RGB").save(out := io.BytesIO(), "JPEG", exif=exif)
    document = read_bytes(out.getvalue(), "IMG_1.JPG", tesseract=find_tesseract("eng"))
    assert document.text == f"{BRIDGE[:45]}\n" and "OCR" in document.notes[0]


def test_an_rtf_font_without_a_character_set_does_not_take_that_of_the_next():
    source = rb"{\rtf1{\fonttbl{\f0\fnil Arial;}{\f1\fcharset204 Arial;}}\f0 caf\'e9 \f1\'cc\'ee\'f1\'f2\par}"
    assert read_bytes(source, "a.rtf").text == "café Мост\n"


@pytest.mark.parametrize(
    ("text", "encoding"), [("Möen costs €5", "cp1252"), ("Möen 经北 ✅ 😀", "utf-8"), ("Möen", "utf-8-sig")]
)
def test_letters_that_were_typed_into_rtf_unescaped_are_kept(text, encoding):
    assert read_bytes(rf"{{\rtf1\ansi {text}\par}}".encode(encoding), "a.rtf").text == f"{text}\n"
