"""Cells stay under their own columns, whatever the format does to them."""

import openpyxl
import pytest
from samples import placed_pdf, saved

from research_engine.readers import read_bytes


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
