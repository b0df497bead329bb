import pytest
from samples import pdf

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.readers import read_bytes
from research_engine.readers.file import MAX_FILE_BYTES
from research_engine.retrieval.passages import passages, with_context
from research_engine.sources.files import read_file

TEXT = "Café Müller opened in 1932.\n\nIt cost €5 – a “small” sum.\n"
JAPANESE = "東京の橋は1932年に開通しました。"
MANUAL = """<html><head><title>spam — Manual</title></head><body><nav>Home | Index</nav>
<div role="main"><h1>spam<a class="headerlink">¶</a></h1>
<dl><dt>spam.fry(<em>eggs</em>)</dt><dd><p>Return 10<sup>2</sup> slices.</p>
<pre>&gt;&gt;&gt; for egg in eggs:
...     fry(egg)</pre></dd></dl><p>The options are:</p><ul><li>crisp</li></ul>
<table><thead><tr><th>Code</th><th>Meaning</th></tr></thead><tbody><tr><td>%a</td><td>Weekday</td></tr></tbody></table>
<p style="display: none">Hidden words.</p></div></body></html>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_do_not_change_the_text(tmp_path, encoding, line_end):
    (path := tmp_path / "Mes Résumés.TXT").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_file(path, Settings()).text == TEXT


@pytest.mark.parametrize(
    ("meta", "header"),
    [('<meta charset="Shift_JIS">', ""), ('<meta charset="latin1">', "; charset=shift_jis"), ("", "")],
)
def test_a_charset_comes_from_the_header_then_the_page_then_detection(meta, header):
    page = f"<html><head>{meta}</head><body><p>{JAPANESE * 5}</p></body></html>".encode("shift_jis")
    assert JAPANESE in read_bytes(page, "http://a.example/", f"text/html{header}").text


def test_utf_16_without_its_mark_is_refused_with_the_cure():
    with pytest.raises(UnreadableError, match="UTF-8 text"):
        read_bytes(TEXT.encode("utf-16-le"), "a.txt")


def test_a_stray_nul_or_a_terminal_s_colours_do_not_change_the_text():
    assert read_bytes(b"\x1b[32mIt op\0ened.\x1b[0m It", "a.txt").text.startswith("It opened. It")


def test_the_leading_bytes_choose_the_reader():
    assert read_bytes(pdf("One."), "http://a.example/download", "application/octet-stream").pages == (0,)
    assert (
        read_bytes(b"<html><body><p>Two.</p></body></html>", "http://a.example/a.pdf", "application/pdf").text
        == "Two.\n"
    )


def test_a_manual_keeps_its_definitions_code_lists_and_tables():
    document = read_bytes(MANUAL.encode(), "spam.html")
    assert [with_context(passage) for passage in passages(document)] == [
        "spam › spam.fry(eggs): Return 10² slices.",
        "spam › spam.fry(eggs): >>> for egg in eggs: ... fry(egg)",
        "spam: The options are:",
        "spam: The options are: crisp",
        "spam: Code: %a; Meaning: Weekday",
    ]
    assert "...     fry(egg)" in document.text


def test_a_pdf_has_page_numbers_and_whole_sentences():
    document = read_bytes(
        pdf("First page.", "", "The bridge was de-\nsigned by a woman\nfrom Tromvik."), "a.pdf"
    )
    assert document.page_at(document.text.index("The bridge was designed by a woman from Tromvik.")) == 3


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"%PDF-1.7 and no more", "damaged"),
        (pdf(""), "no text"),
        (pdf("Secret.", password="x"), "password"),
        (bytes(range(256)) * 9, "not a format"),
        (b"plain words", "not a PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_its_true_reason(body, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_bytes(body, "a.pdf")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, research):
    with (path := tmp_path / "huge.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for outcome in (research("read", path), research("ask", "--file", path, "Why?")):
        assert outcome.status == 1
        assert "200 MB" in outcome.error
