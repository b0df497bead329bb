"""Cells stay under their own columns, whatever the format does to them."""

import openpyxl
import pytest
from samples import placed_pdf, saved, word_file

from research_engine.checking.cells import unrelated_rows
from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages


def read(*pieces):
    return read_bytes(placed_pdf(pieces), "a.pdf").text


def line(y, *cells):
    return [(x, y, text) for x, text in cells]


def test_a_name_above_the_years_and_a_sign_beside_a_figure_stay_with_them():
    text = read(
        (320, 88, "Year ended May 31,"),
        *line(100, (310, "2019"), (400, "2018")),
        (50, 114, "Income:"),
        *line(128, (60, "Fares"), (280, "$"), (310, "1,250"), (370, "$"), (400, "1,000")),
        *line(142, (60, "Freight"), (318, "300"), (408, "200")),
    )
    assert "|  | Year ended May 31, 2019 | Year ended May 31, 2018 |" in text
    assert "| Income: |  |  |\n| Fares | $1,250 | $1,000 |" in text


def test_a_value_stays_under_its_column_among_empty_cells():
    text = read(
        *line(100, (50, "Entry"), (200, "In"), (300, "Out"), (400, "Left")),
        *line(114, (50, "Fares"), (200, "910")),
        *line(128, (50, "Diesel"), (300, "375"), (400, "535")),
        *line(142, (50, "Paint"), (300, "35")),
    )
    assert "| Fares | 910 |  |  |\n| Diesel |  | 375 | 535 |\n| Paint |  | 35 |  |" in text


def test_a_cell_that_wraps_stays_in_its_row():
    text = read(
        *line(100, (50, "Payee"), (200, "For"), (450, "Amount")),
        *line(114, (50, "Alder"), (200, "Travel"), (450, "92.50")),
        (200, 126, "Ferry to Osk"),
        *line(140, (50, "Birch"), (200, "Travel"), (450, "7.00")),
        (200, 152, "Train to Norby"),
    )
    assert "| Alder | Travel Ferry to Osk | 92.50 |\n| Birch | Travel Train to Norby | 7.00 |" in text


def test_digits_that_are_drawn_together_but_stand_apart_are_two_cells():
    rows = [
        *line(100, (50, "Town"), (200, "Vans"), (240, "Buses")),
        *line(114, (50, "Osk"), (200, "4"), (240, "5")),
    ]
    with_letter_spacing = (200, 128, ") Tj 34 Tc (90")
    assert "| Norby | 9 | 0 |" in read(*rows, (50, 128, "Norby"), with_letter_spacing)


def test_a_merged_cell_is_repeated_and_a_title_is_not():
    sheet = (book := openpyxl.Workbook()).active
    for row in [["Our fleet"], ["Harbour", "Boat", "Seats"], ["Osk", "Tern", 12], [None, "Auk", 8]]:
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    text = read_bytes(saved(book), "a.xlsx").text
    assert "| Osk | Auk | 8 |" in text and text.count("Our fleet") == 1


@pytest.mark.parametrize(
    ("style", "shown"),
    [('0 "kg"', "340 kg"), ("[$CHF] #,##0", "CHF 340"), ("[$R$-416]#,##0", "R$340"), ('0,"k"', "340"),
     ('_("$"* #,##0_);_("$"* \\(#,##0\\)', "$340"), ("#,##0;[Red]-#,##0", "340")],
)  # fmt: skip
def test_a_number_keeps_the_unit_that_its_style_gives_it(style, shown):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["Item", "Value"])
    sheet.append(["Anchor", 340])
    sheet["B2"].number_format = style
    assert f"| Anchor | {shown} |" in read_bytes(saved(book), "a.xlsx").text


@pytest.mark.parametrize(
    ("name", "text", "row"),
    [
        ("a.tsv", 'item\tmaker\tprice\nPipe\tAcme\t10\nValve\t"\t20\nHose\t"\t30\n', '| Hose | " | 30 |'),
        ("a.csv", "```csv\nname,score\nAnn,3\n```\n", "| --- | --- |\n| Ann | 3 |\n"),
        ("a.csv", "name,team,score\nAnn,Red,3\n\nBob,Blue,n/a\nCy,Red,5\n", "| Bob | Blue | n/a |\n| Cy |"),
    ],
)
def test_a_ditto_or_an_empty_line_does_not_break_a_table(name, text, row):
    assert row in read_bytes(text.encode(), name).text


def test_a_quotation_mark_that_would_swallow_the_last_row_is_refused():
    with pytest.raises(UnreadableError, match="row 2 opens a quotation mark"):
        read_bytes(b'name,size\nPipe,"3\nHose,5', "a.csv")


@pytest.mark.parametrize(
    "cell", ["12<div>5</div>", "<b>12</b><p>5", "12<a><div>5</div></a>", "12<ul><li>5</ul>"]
)
def test_the_blocks_of_a_cell_or_a_caption_stay_apart(cell):
    page = f"<table><caption>Pier 1<br>2030</caption><tr><th>Boat<th>Oars<tr><td>Auk<td>{cell}</table>"
    text = read_bytes(page.encode(), "a.html").text
    assert text.startswith("Pier 1 2030\n") and text.endswith("| Auk | 12 5 |\n")


def test_an_attribute_named_value_does_not_replace_its_element_s_text():
    menu = b'<menu><port value="1">Osk</port><port value="2">Ek</port></menu>'
    assert read_bytes(menu, "a.xml").text.endswith("| Osk | 1 |\n| Ek | 2 |\n")


def rtf_row(first, joining, *cells):
    return (
        rf"\trowd{first}\cellx10{joining}\cellx20\cellx30 "
        + "".join(rf"\intbl {c}\cell " for c in cells)
        + r"\row "
    )


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "a.rtf",
            r"{\rtf1 "
            + rtf_row("", "", "Port", "Out", "In")
            + rtf_row(r"\clvmgf", "", "Osk", "1", "")
            + rtf_row(r"\clvmrg", "", "", "2", "3")
            + rtf_row(r"\clmgf", r"\clmrg", "All", "", "6")
            + "}",
        ),
        *(
            (
                "a.tex",
                rf"""\begin{{tabular}}{{lrr}} Port & Out & In \\ \cmidrule(lr){{2-3}} {upper} & 1 & \\
                {lower} & 2 & 3 \\ \multicolumn{{2}}{{c}}{{All}} & 6 \end{{tabular}}""",
            )
            for upper, lower in [(r"\multirow[t]{2}{*}{Osk}", ""), ("", r"\multirow{-2}*{Osk}")]
        ),
    ],
    ids=["rtf", "down", "up"],
)
def test_a_merged_cell_of_a_text_is_repeated_and_an_empty_one_stays_empty(name, source):
    rows = read_bytes(source.encode(), name).text.splitlines()[2:]
    assert rows == ["| Osk | 1 |  |", "| Osk | 2 | 3 |", "| All | All | 6 |"]


def wide_row(edges, *cells):
    layout = "".join(rf"\cellx{edge}" for edge in edges)
    return rf"\trowd{layout} " + "".join(rf"\intbl {cell}\cell " for cell in cells) + r"\row "


@pytest.mark.parametrize(
    ("edges", "row"),
    [
        ((2010, 3000), "| All | All | 6 |"),
        ((1000, 3000), "| All | 6 | 6 |"),
        ((1500, 3000), "| [uncertain layout] All | 6 |"),
    ],
)
def test_a_wide_cell_in_rtf_covers_the_columns_under_it(edges, row):
    even = 1000, 2000, 3000
    rows = wide_row(even, "Port", "Out", "In") + wide_row(even, "Osk", 1, 2) + wide_row(edges, "All", 6)
    assert read_bytes(rf"{{\rtf1 {rows}}}".encode(), "a.rtf").text.endswith(f"{row}\n")


@pytest.mark.parametrize(
    "cell",
    [r"\makecell[l]{Osk\\ bay}", r"\shortstack{Osk\\ bay}", r"\begin{tabular}{c}Osk\\ bay\end{tabular}"],
)
def test_the_lines_of_a_cell_in_latex_are_no_rows(cell):
    source = rf"\begin{{tabular}}{{lr}} Port & In \\ \multirow{{4}}*{{{cell}}} & 1"
    source += r" \\ & 2 \\ Ek & 3 \\ & 6 \end{tabular}"
    rows = read_bytes(source.encode(), "a.tex").text.splitlines()[2:]
    assert rows == ["| Osk bay | 1 |", "| Osk bay | 2 |", "| Ek | 3 |", "|  | 6 |"]


def tables_in(csv):
    return [part.splitlines() for part in read_bytes(csv.encode(), "a.csv").text.split("\n\n")]


@pytest.mark.parametrize(
    ("csv", "count"),
    [
        ("name,score\nAnn,3\n\nBob,absent\nCy,5\n", 1),
        ("Name,Team,Score\nAnn,Red,3\n,,\nBob,Red,Absent\nCy,Blue,5\n", 1),
        ("Name,Score\n\nAnn,3\n\nBob,Absent\n\nCy,5\n", 1),
        ("Name,Score\nAnn,3\nBob,4\n\nTeam,Wins\nRed,5\n", 2),
        ("Name,Unit,Sales\nAsh,kg,1\nElm,kg,2\n\nProduct,per,Returns\nOak,kg,5\nYew,kg,6\n", 2),
        ("Town,People\n\nAsh,100\nElm,200\n\nRiver,Length\nTees,137\nWear,96\n", 2),
        ("Town,People\nAsh,100\nElm,200\n\nRiver,Length\n\nTees,137\nWear,96\n", 2),
        ("Name,Score\nAnn,3\n\nName,Fine\nAnn,5\n", 2),
    ],
)
def test_a_record_after_an_empty_row_is_no_header(csv, count):
    assert len(tables_in(csv)) == count


@pytest.mark.parametrize(
    ("csv", "last_rows"),
    [
        ("Boat,Oars,,Port,Toll\nAuk,4,,Osk,2\nTern,9,,Ek,3\n", ["| Tern | 9 |", "| Ek | 3 |"]),
        ("Boat,Oars,,Year,Toll\nAuk,4,,2030,2\nTern,9,,2031,3\nGull,2\n", ["| Gull | 2 |", "| 2031 | 3 |"]),
        ("Name,Age,,Joined,Fee\nAnn,31,,2020,5\nBob,40,,2021,7\n", ["| Bob | 40 | 2021 | 7 |"]),
        ("Name,Age,,Joined,Fee\nAnn,31,,2020-05-04,5\n", ["| Ann | 31 | 2020-05-04 | 5 |"]),
        ("Name,Age,,Joined,Fee\nAnn,31,,May 2020,5\n", ["| Ann | 31 | May 2020 | 5 |"]),
        ("Boat,Oars,,Tons,Toll\nAuk,4,,5,2\n,,,10,3\n", ["| Auk | 4 |", "| 10 | 3 |"]),
        ("Boat,Q1,Q2,,Q3,Q4\nAuk,1,2,,3,4\nTern,2,2,,,\nGull,3,3,,,\n", ["| Gull | 3 | 3 |  |  |"]),
        ("Name,Age,,Email,Score\nAnn,31,,ann@a.example,5\n", ["| Ann | 31 | ann@a.example | 5 |"]),
        ("Boat,Oars,,Out,In\nAuk,4,,5,2\nTern,9,,6,3\n", ["| Tern | 9 | 6 | 3 |"]),
    ],
)
def test_an_empty_column_parts_two_tables_but_not_figures_from_their_names(csv, last_rows):
    assert [table[-1] for table in tables_in(csv)] == last_rows


@pytest.mark.parametrize(
    ("csv", "header"),
    [
        (
            ",May,,June,,\nBoat,Out,In,Out,In,All\nAuk,1,2,3,4,10",
            "Boat | May Out | May In | June Out | June In | All",
        ),
        (
            ",,2030,,,2031,\nBoat,A,B,C,A,B,C\nAuk,1,2,3,4,5,6",
            "Boat | 2030 A | 2030 B | 2030 C | 2031 A | 2031 B | 2031 C",
        ),
        (",Prepared by Ann,,Draft,\nBoat,A,B,C,D\nAuk,1,2,3,4\nTern,5,6,7,8", "Boat | A | B | C | D"),
        (",Our fleet,\nBoat,Out,In\nAuk,1,2", "Boat | Out | In"),
    ],
)
def test_a_heading_that_is_typed_once_names_the_columns_of_its_group(csv, header):
    assert tables_in(csv)[-1][0] == f"| {header} |"


def test_a_word_file_without_page_marks_claims_no_page():
    paragraph = "<w:p><w:r>{}<w:t>It stands.</w:t></w:r></w:p>"
    assert read_bytes(word_file(paragraph.format("")), "a.docx").pages == ()
    broken = paragraph.format("") + paragraph.format('<w:br w:type="page"/>')
    assert len(read_bytes(word_file(broken), "a.docx").pages) == 2


@pytest.mark.parametrize(
    ("keeper", "claim", "refused"),
    [
        ("Ann", "The port of Auk is Osk.", True),
        ("Ann", "Auk pays a toll of 2.", True),
        ("Ann", "Auk has 4 oars, and the toll at Osk is 2.", False),
        ("Auk", "Auk pays a toll of 2 at Osk.", False),
    ],
)
def test_rows_of_two_tables_are_joined_only_by_a_cell_that_they_share(keeper, claim, refused):
    document = read_bytes(f"Boat,Oars,,Port,User,Toll\nAuk,4,,Osk,{keeper},2\n".encode(), "a.csv")
    assert bool(unrelated_rows(claim, list(passages(document)))) == refused


def test_rows_of_like_tables_may_be_compared():
    table = "# {0}\n\n| Town | People |\n|-|-|\n| {0} | {1} |\n\n"
    document = read_bytes((table.format("Ash", 100) + table.format("Elm", 200)).encode(), "a.md")
    assert unrelated_rows("Elm is larger than Ash.", list(passages(document))) is None


def test_a_row_that_fits_no_columns_in_rtf_puts_only_itself_in_doubt():
    even = 1000, 2000, 3000
    rows = wide_row(even, "Port", "Out", "In") + wide_row(even, "Osk", 1, 2)
    rows += wide_row((1500, 3000), "Signed", "Ann")
    lines = read_bytes(rf"{{\rtf1 {rows}}}".encode(), "a.rtf").text.splitlines()[2:]
    assert lines == ["| Osk | 1 | 2 |", "| [uncertain layout] Signed | Ann |"]
