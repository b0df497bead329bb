"""Text whose look carries meaning reads rightly in every format that can have that look."""

import datetime

import docx
import openpyxl
import pptx
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from samples import epub, opendocument, saved, word_file

from research_engine.readers import read_bytes
from research_engine.readers.looks import HIDDEN, STRUCK
from research_engine.readers.number_formats import formatted

RUNS = [("Give ", ""), ("30", "struck"), ("60 days, and pump 10", ""), ("6", "raised"), (" litres.", "")]
RIGHT = "Give 60 days, and pump 10⁶ litres."


def marked(struck, raised, plain="{}"):
    return "".join({"": plain, "struck": struck, "raised": raised}[look].format(text) for text, look in RUNS)


def in_word():
    paragraph = (file := docx.Document()).add_paragraph()
    for text, look in RUNS:
        font = paragraph.add_run(text).font
        font.double_strike, font.superscript = look == "struck", look == "raised"
    return saved(file)


def in_slides():
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[1])
    for text, look in RUNS:
        run = slide.placeholders[1].text_frame.paragraphs[0].add_run()
        run.text = text
        run.font._element.attrib.update(
            {"struck": {"strike": "sngStrike"}, "raised": {"baseline": "30000"}}.get(look, {})
        )
    return saved(deck)


def in_excel():
    fonts = {"struck": InlineFont(strike=True), "raised": InlineFont(vertAlign="superscript")}
    cell = CellRichText(*(TextBlock(fonts[look], text) if look else text for text, look in RUNS))
    (book := openpyxl.Workbook()).active["A1"] = cell
    return saved(book)


def in_old_excel():
    fonts = {"": "", "struck": "struck_out on", "raised": "escapement superscript"}
    sheet = (book := xlwt.Workbook()).add_sheet("Terms")
    sheet.write_rich_text(0, 0, [(text, xlwt.easyfont(fonts[look])) for text, look in RUNS])
    return saved(book)


ODF_STYLES = """<style:style style:name="S"><style:text-properties style:text-line-through-style="solid"/>
    </style:style><style:style style:name="R"><style:text-properties style:text-position="super 58%"/>
    </style:style>"""
ODF = marked(*(f'<text:span text:style-name="{name}">{{}}</text:span>' for name in "SR"))
TAGS = marked("<del>{}</del>", "<sup>{}</sup>")
CLASSES = marked('<span class="a">{}</span>', '<span class="b">{}</span>')
CSS = ".a { text-decoration: line-through } /* notes */ .b{vertical-align:super}"
FILES = {
    "tags.html": f"<p>{TAGS}",
    "classes.html": f"<style>{CSS}</style><p>{CLASSES}",
    "a.epub": epub(f'<link rel="stylesheet" href="a.css"/><p>{CLASSES}</p>', CSS),
    "a.md": marked("~~{}~~", "<sup>{}</sup>"),
    "a.tex": marked(r"\sout{{{}}}", r"\textsuperscript{{{}}}"),
    "a.rtf": r"{\rtf1 " + marked(r"{{\strike {}}}", r"\super {}\nosupersub ") + "}",
    "a.xml": f"<article><p>{marked('<strike>{}</strike>', '<sup>{}</sup>')}</p></article>",
    "a.eml": f"Content-Type: text/html\n\n<p>{TAGS}",
    "a.docx": in_word(),
    "a.pptx": in_slides(),
    "a.xlsx": in_excel(),
    "a.xls": in_old_excel(),
    "a.odt": opendocument("text", f"<text:p>{ODF}</text:p>", ODF_STYLES),
    "a.odp": opendocument(
        "presentation", f"<draw:page><draw:frame><text:p>{ODF}</text:p></draw:frame></draw:page>", ODF_STYLES
    ),
    "a.ods": opendocument(
        "spreadsheet",
        f"<table:table><table:table-row><table:table-cell><text:p>{ODF}</text:p></table:table-cell>"
        "</table:table-row></table:table>",
        ODF_STYLES,
    ),
}


def read(name, body):
    return read_bytes(body if isinstance(body, bytes) else body.encode(), name)


@pytest.mark.parametrize("name", FILES)
def test_struck_words_are_left_out_aloud_and_raised_digits_stay_raised(name):
    document = read(name, FILES[name])
    assert RIGHT in document.text and STRUCK in document.notes


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("2<sup>n</sup> on the 1<sup>st</sup>", "2^n on the 1st"),
        ("10<sup>−3</sup> or 10<sup>2.5</sup>", "10⁻³ or 10^(2.5)"),
        ("CO<sub>2</sub> and 101<sub>2</sub>", "CO2 and 101₂"),
        ("2<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math> cups", "2 3/4 cups"),
        ("<math><msqrt><msup><mi>a</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt></math>", "√(a²+1)"),
        ('It is <span><span hidden><math><mn>7</mn></math></span><img class="math" alt="7"></span>.',
         "It is 7."),
        ('It is <span><math><mn>7</mn></math><span class="katex-html">7</span></span>.',
         "It is 7."),
        (r'It is <script type="math/tex">\frac{1}{2}</script>.', r"It is \frac{1}{2}."),
        ('<ol start="7"><li>Pay.<ol type="a"><li>Now.</ol><li>Go.</ol>',
         "7. Pay.\n\n    - a. Now.\n\n8. Go."),
    ],
)  # fmt: skip
def test_formulas_and_numbers_keep_their_meaning(markup, text):
    assert read("a.html", f"<html><body>{markup}").text == f"{text}\n"


def test_word_s_equations_changes_and_hidden_text():
    fraction = "<m:f><m:num><m:r><m:t>a+1</m:t></m:r></m:num><m:den><m:r><m:t>8</m:t></m:r></m:den></m:f>"
    body = f"""<w:p><w:r><w:t xml:space="preserve">It is </w:t></w:r><m:oMath>{fraction}</m:oMath>
        <w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:moveTo><w:r><w:t> by</w:t></w:r></w:moveTo>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>secret</w:t></w:r>
        <w:fldSimple><w:r><w:t> clause 7.</w:t></w:r></w:fldSimple></w:p>"""
    document = read("a.docx", word_file(body))
    assert (document.text, set(document.notes)) == ("It is (a+1)/8 by clause 7.\n", {STRUCK, HIDDEN})


def test_clauses_have_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/><w:lvlText '
        f'w:val="{text}"/></w:lvl>'
        for n, (start, kind, text) in enumerate(
            [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerRoman", "(%3)")]
        )
    )
    rules = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    rules += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>'
        "x</w:t></w:r></w:p>"
        for n in (0, 1, 2, 2, 1, 0, 1)
    )
    words = read("a.docx", word_file(body, numbering=rules)).text.split()
    assert [word for word in words if word not in "-x"] == ["4.", "4.1", "(i)", "(ii)", "4.2", "5.", "5.1"]


def chart_deck():
    data = CategoryChartData(number_format="0%")
    data.categories = [datetime.date(2031, 3, 1), datetime.date(2031, 4, 1)]
    data.add_series("Full", [0.15, 0.4])
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6])
    return deck, slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 900, 900, data).chart


def test_a_chart_keeps_its_dates_and_percentages_on_a_slide_and_in_word():
    deck, chart = chart_deck()
    drawing = (
        '<w:p><w:r><w:drawing><graphicData><chart r:id="c"/><relIds r:dm="d"/></graphicData></w:drawing>'
        "</w:r></w:p>"
    )
    links = (
        '<Relationships><Relationship Id="c" Target="c.xml"/><Relationship Id="d" Target="d.xml"/>'
        "</Relationships>"
    )
    diagram = (
        '<m xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><pt><a:p><a:r><a:t>Paint '
        "it</a:t></a:r></a:p></pt></m>"
    )
    parts = {"word/c.xml": chart.part.blob, "word/d.xml": diagram, "word/_rels/document.xml.rels": links}
    table = "| 2031-03-01 | 15% |\n| 2031-04-01 | 40% |"
    assert table in read("a.pptx", saved(deck)).text
    assert f"{table}\n\n- Paint it" in read("a.docx", word_file(drawing, parts=parts)).text


def test_hidden_rows_and_columns_are_left_out_aloud():
    sheet = (book := openpyxl.Workbook()).active
    for row in [["Boat", "Cost", "Fare"], ["Tern", 1, 20], ["Draft", 2, 99], ["Auk", 3, "=C2*2"]]:
        sheet.append(row)
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
    document = read("a.xlsx", saved(book))
    assert document.text.endswith("| Tern | 20 |\n| Auk |  |\n")
    assert [note.split()[0] for note in document.notes] == ["formulas", "hidden"]
    assert document.place_at(document.text.index("Auk")) == "sheet Sheet, row 4"


def test_markdown_shows_its_front_matter_and_no_comment_but_leaves_code_alone():
    source = (
        "---\ntitle: Crane\nload: 18 t\nauthors: [A. Ek, B. Ek]\n---\nSee [[Yard/Shed|the shed]] <!-- no "
        "-->%% no %%\n"
    )
    code = "Use `List<String>` and `~~a~~`.\n\n```\n<!-- kept -->\n```\n"
    document = read("a.md", source + code)
    assert document.text.split() == ["-", "load:", "18", "t", "See", "the", "shed", *code.split()]
    assert (document.title, document.authors) == ("Crane", ("A. Ek", "B. Ek"))


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("a.html", '<p>5 <span style="font-family: Symbol">m</span>g'),
        ("a.rtf", r"{\rtf1{\fonttbl{\f3\froman\fcharset2 Symbol;}}5 {\f3 m}g}"),
        (
            "a.docx",
            word_file(
                '<w:p><w:r><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>5 m</w:t></w:r><w:r><w:t>'
                "g</w:t></w:r></w:p>"
            ),
        ),
    ],
    ids=["html", "rtf", "docx"],
)
def test_a_microgram_in_the_symbol_font_is_no_milligram(name, body):
    assert read(name, body).text == "5 μg\n"


@pytest.mark.parametrize(
    ("name", "body", "text"),
    [
        ("a.html", '<p>2<span class="sr-only">+</span><span>1</span>/4 miles', "2 1/4 miles"),
        (
            "a.html",
            '<p>At <span class="a-offscreen">$2.50</span><span aria-hidden="true">$250</span>.',
            "At $2.50.",
        ),
        ("a.html", '<table><tr><td>Dogs<td><img alt="No"></table>', "| Dogs | No |"),
        (
            "a.tex",
            r"\numrange{10}{20} at \url{http://a.example/%20} now",
            r"\numrange{10}{20} at http://a.example/%20 now",
        ),
        (
            "a.xml",
            '<p>In <choice><sic>1891</sic><corr>1819</corr></choice><xref ref-type="bibr">3</xref>.</p>',
            "In 1819 [3].",
        ),
        ("a.xml", '<!DOCTYPE p SYSTEM "a.dtd"><p>1&ndash;10<hi rend="superscript">3</hi></p>', "1–10³"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nThe total was\n350\n", "The total was 350"),
    ],
)
def test_no_two_figures_join_and_none_is_lost(name, body, text):
    assert read(name, body).text == f"{text}\n"


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (-40, '0 "CR";0 "DR"', "40 DR"),
        (-40, "$0;($0)", "$-40"),
        (2500000, '0.0,,"M"', "2500000"),
        (1, '"Yes";;"No"', "Yes"),
    ],
)
def test_a_number_format_changes_no_value(value, style, shown):
    assert formatted(value, style) == shown


def test_a_fixed_space_in_the_symbol_font_is_no_euro_sign():
    page = '<p>It takes 5<span style="font-family:Symbol">&nbsp;m</span>g.'
    assert read_bytes(page.encode(), "a.html").text == "It takes 5 μg.\n"


def test_a_footnote_keeps_its_looks():
    run = "<w:r><w:rPr>{}</w:rPr><w:t>{{}}</w:t></w:r>".format
    runs = marked(run("<w:strike/>"), run('<w:vertAlign w:val="superscript"/>'), run(""))
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    notes = f'<w:footnotes {space}><w:footnote w:id="2"><w:p>{runs}</w:p></w:footnote></w:footnotes>'
    body = '<w:p><w:r><w:t>Terms.</w:t><w:footnoteReference w:id="2"/></w:r></w:p>'
    assert read("a.docx", word_file(body, parts={"word/footnotes.xml": notes})).text.endswith(
        f"[1] {RIGHT}\n"
    )
    article = f"<article><p>Terms.<fn><label>1</label><p>{TAGS}</p></fn></p></article>"
    assert read("a.xml", article).text == f"Terms. (1 {RIGHT})\n"


def test_a_whole_cell_in_the_symbol_font_is_what_it_shows():
    (new := openpyxl.Workbook()).active["A1"] = "5 mW"
    new.active["A1"].font = openpyxl.styles.Font(name="Symbol")
    (old := xlwt.Workbook()).add_sheet("S").write(0, 0, "5 mW", xlwt.easyxf("font: name Symbol"))
    for name, book in (("a.xlsx", new), ("a.xls", old)):
        assert "5 \u03bc\u03a9" in read(name, saved(book)).text


def test_a_hidden_shape_or_section_is_left_out_aloud():
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "It costs 7.", "It costs 5."
    slide.placeholders[1].element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    section = '<text:section text:display="none"><text:p>It costs 5.</text:p></text:section>'
    odt = opendocument("text", f"{section}<text:p>It costs 7.</text:p>")
    for document in (read("a.pptx", saved(deck)), read("a.odt", odt)):
        assert "7" in document.text and "5" not in document.text and HIDDEN in document.notes


def test_a_comment_that_is_opened_within_a_line_and_never_closed_hides_nothing():
    text = "Type <!-- to begin one.\n\nIt costs 7.\n"
    assert read("a.md", text).text == text


def test_a_lowered_digit_in_latex_is_no_part_of_its_number():
    assert read("a.tex", r"CO\textsubscript{2} and 101\textsubscript{2}").text == "CO2 and 101₂\n"
