"""Inputs so large that a reader whose time grew by their square would take minutes."""

import io
import json
import zipfile

import lxml.html
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import opendocument, placed_pdf, saved, word_file, zipped
from writers import as_bytes, each

from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes
from research_engine.readers.elements import drop_all
from research_engine.readers.nesting import MOST_OPEN

pytestmark = pytest.mark.timeout(60)

CUE = "1\n00:00:01,000 --> 00:00:02,000\nEnd"
CELL = "<table:table-cell><text:p>End</text:p></table:table-cell>"
COLUMNS = '<table:table-column table:number-columns-repeated="16384"/>'
NUMBERED = '<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>End</w:t></w:r></w:p>'


def workbook(rows, style="General"):
    (book := openpyxl.Workbook()).active["A1"].number_format = style
    archive = zipfile.ZipFile(io.BytesIO(saved(book)))
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{space}"><sheetData>{rows}</sheetData></worksheet>'
    return zipped(
        {name: archive.read(name) for name in archive.namelist()} | {"xl/worksheets/sheet1.xml": sheet}
    )


def book(times, chapter):
    package = '<item id="a" href="a" media-type="html"/>' + '<itemref idref="a"/>' * times
    container = '<container><rootfile full-path="b"/></container>'
    return zipped({"META-INF/container.xml": container, "b": f"<p>{package}</p>", "a": chapter})


def aliases():
    first, second, third = (each(form, range(500)) for form in ("k{}: v,", "k{}: *a,", "c{}: *b\n"))
    return f"---\na: &a {{{first}}}\nb: &b {{{second}}}\n{third}---\nEnd"


def clauses(count):
    levels = each('<w:lvl w:ilvl="{}"><w:lvlText w:val="%1."/></w:lvl>', range(count * 10))
    rules = f'<w:abstractNum w:abstractNumId="1">{levels}</w:abstractNum>'
    return word_file(NUMBERED * count, rules + '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>')


def listing(count):
    levels = each('<text:level text:level="{}" style:num-format="1"/>', range(1, count * 30))
    items = "<text:list-item><text:p>End</text:p></text:list-item>" * count
    style = f'<text:list-style style:name="l">{levels}</text:list-style>'
    return opendocument("text", f'<text:list text:style-name="l">{items}</text:list>', style)


def sheet(rows, times=1):
    return opendocument("spreadsheet", f"<table:table>{rows}</table:table>" * times)


# Each has its maker, and how its text ends.
READ = {
    "accents.txt": (lambda: "a" + "\u0315\u0300" * 200_000 + " End", "End"),
    "scripts.html": (lambda: "<p>" + f"<script></script>{'word' * 50}" * 20_000 + " End", "word End"),
    "buttons.html": (lambda: "<p>Press" + "<button> End</button> " * 20_000, "End End"),
    "wide.html": (lambda: "<table><tr>" + "<td>a" * 12_000 + "<tr><td>End" * 12_000, "| End |"),
    "style.html": (lambda: "<p>End<style>" + "text-decoration" * 100_000, "End"),
    "rules.html": (
        lambda: (
            f"<style>{each('.c{} b{{display:none}}', range(20_000))}</style>"
            + each('<p class="c{}">End', range(20_000))
        ),
        "End",
    ),
    "tabs.html": (
        lambda: "<div>" + '<ul role="tablist"><li role="tab">a</ul><div role="tabpanel">End</div>' * 10_000,
        "End",
    ),
    "sides.csv": (
        lambda: "a,b,," * 5000 + "\n" + "c,End,," * 5000 + "\n" + "1,End\n" * 25_000,
        "| c | End |",
    ),
    "fields.rtf": (lambda: r"{\rtf1 " + r"{\field\fftype1}" * 20_000 + "End}", "End"),
    "sloppy.html": (lambda: "<table>" + "<tr><td><div><p>a<td><b>End" * MOST_OPEN, "| a | End |"),
    "unclosed.html": (lambda: "<div><p>End" * (MOST_OPEN - 10), "End"),
    "wide.csv": (lambda: "a," * 25_000 + "\n" + "1,End\n" * 25_000, "| 1 | End |"),
    "aliases.md": (aliases, "End"),
    "word.rst": (lambda: "a-" * 200_000 + "End", "a-a-End"),
    "dollars.tex": (lambda: r"\begin{equation}a" + "$" * 20_000 + r"End\end{equation}", "$End"),
    "columns.tex": (lambda: r"\multicolumn{50}{c}{" * 9 + "End" + "}" * 9, "End End"),
    "fonts.rtf": (lambda: r"{\rtf1{\fonttbl" + r"{\f1\fcharset0 }" * 10_000 + "}End}", "End"),
    "record.json": (lambda: json.dumps([{"k" * 500_000: dict.fromkeys(range(50_000), "End")}]), "49999: End"),
    "lines.srt": (lambda: CUE + "\n" * 500_000 + "x", "End x"),
    "brackets.srt": (lambda: CUE + "<v{" * 80_000, "<v{<v{"),
    "from.eml": (lambda: "From a Mon " + "2020" * 300_000 + "End", "# No subject"),
    "notes.xml": (lambda: "<a><p>" + "<note>a</note>" * 20_000 + "End</p></a>", "(a) (a)End"),
    "spine.epub": (lambda: book(10_000, "<p>End" * 10_000), "End"),
    "levels.docx": (lambda: clauses(700), "700. End"),
    "levels.odt": (lambda: listing(2000), "2000 End"),
    "columns.ods": (
        lambda: sheet(f"{COLUMNS}<table:table-row>{CELL}</table:table-row>", 4000),
        "| End |",
    ),
    "far.xlsx": (lambda: workbook('<row r="2000000000"><c><v>7</v></c></row>'), "| 7 |"),
    "style.xlsx": (lambda: workbook('<row><c s="1"><v>7</v></c></row>' * 2000, "0" + "[" * 10_000), "| 7 |"),
    "column.pdf": (lambda: placed_pdf([(x, 12 * y, "7") for y in range(15_000) for x in (50, 200)]), "7 |"),
    "row.pdf": (lambda: placed_pdf([(30 * x, y, "7") for y in (100, 112, 124) for x in range(5000)]), "7 7"),
}


@pytest.mark.parametrize("name", READ)
def test_a_file_that_is_made_to_be_slow_is_read(name):
    make, end = READ[name]
    assert read_bytes(as_bytes(make()), name).text.rstrip().endswith(end)


FAR = (
    f'<table:table-row><table:table-cell table:number-columns-repeated="900000000"/>{CELL}</table:table-row>'
)


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("closed.html", "<div>" * 400_000 + "</div>" * 400_000, "nested or never closed"),
        ("lists.html", "<p>" + "<ul><li>" * 200_000, "nested or never closed"),
        ("attributes.html", f"<p {each('a{} ', range(300_000))}>End", "5,000 attributes"),
        ("brackets.tex", r"\sqrt[" * 40, "never closed"),
        ("far.ods", sheet(FAR), "unpacks to more"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_file_that_can_only_be_slow_is_refused(name, body, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_bytes(as_bytes(body), name)


@given(st.lists(st.sampled_from(["<i>", "</i>", "<b>", "</b>", "one", "two "]), max_size=25))
def test_dropping_elements_together_is_dropping_them_one_by_one(pieces):
    ours, theirs = (lxml.html.fromstring(f"<div>{''.join(pieces)}</div>") for _ in range(2))
    drop_all(ours.findall(".//i"))
    for node in theirs.findall(".//i"):
        node.drop_tree()
    assert lxml.html.tostring(ours) == lxml.html.tostring(theirs)
