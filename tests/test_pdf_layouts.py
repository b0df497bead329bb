"""PDFs whose words mean what they do only by where they stand."""

import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, NameObject, NumberObject
from samples import drawn_over, placed_pdf

from research_engine.checking.checker import Checker
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages, wording
from research_engine.tables.grid import grids_of


def read(pieces, drawn=""):
    return read_bytes(drawn_over(placed_pdf(pieces), drawn), "a.pdf")


def table(*lines):
    """Each line is its height and its cells."""
    return [(50 + 150 * c, y, cell) for y, *cells in lines for c, cell in enumerate(cells) if cell]


def rules(*heights, left=45, right=520):
    return " ".join(f"{left} {792 - y} m {right} {792 - y} l S" for y in heights)


def rows(document):
    return [line for line in document.text.splitlines() if line.startswith("|")][2:]


def in_letters(letters, operators):
    """In a font whose codes from A on are these letters, each as wide as it is high."""
    writer = PdfWriter(clone_from=io.BytesIO(drawn_over(placed_pdf([]), operators)))
    font, codes = writer.pages[0]["/Resources"]["/Font"]["/F1"], DecodedStreamObject()
    pairs = " ".join(f"<{65 + n:02x}> <{ord(letter):04x}>" for n, letter in enumerate(letters))
    codes.set_data(f"begincmap {len(letters)} beginbfchar {pairs} endbfchar endcmap".encode())
    font[NameObject("/ToUnicode")] = writer._add_object(codes)
    font[NameObject("/FirstChar")], font[NameObject("/LastChar")] = NumberObject(65), NumberObject(126)
    font[NameObject("/Widths")] = ArrayObject([NumberObject(1000)] * 62)
    writer.write(out := io.BytesIO())
    return read_bytes(out.getvalue(), "a.pdf").text


def test_an_accent_that_is_drawn_apart_joins_its_letter_and_one_that_stands_alone_stays():
    words = r"[(In M) -110 (\310) 444 (unster, ) -170 (\302) 500 (Etienne typed a \301 b.)] TJ"
    assert read([], f"BT /F1 10 Tf 50 700 Td {words} ET").text == "In Münster, Étienne typed a ` b.\n"


def test_vertical_japanese_is_read_from_the_right_without_its_ruby():
    text = "港の灯台は明治三年に建てられた。高さは二十米である。"
    letters = [*dict.fromkeys(text), "み"]
    places = [(400 - 22 * (at // 9), 700 - 12 * (at % 9), 12, letter) for at, letter in enumerate(text)]
    places += [(412, 700 - 6 * n, 6, "み") for n in range(3)]
    drawn = (f"BT /F1 {size} Tf {x} {y} Td <{65 + letters.index(c):x}> Tj ET" for x, y, size, c in places)
    assert in_letters(letters, " ".join(drawn)) == f"{text}\n"


def test_what_is_printed_twice_is_read_once():
    cells = table((100, "Boat", "Oars"), (114, "Auk", "11"), (128, "Tern", "11"), (142, "All", "22"))
    again = [(x + 0.4, y + 0.2, text) for x, y, text in cells[:2] + cells[-2:]]
    assert rows(read([*cells, *again])) == ["| Auk | 11 |", "| Tern | 11 |", "| All | 22 |"]


@pytest.mark.parametrize("matrix", ["0 1 -1 0 {y} {x}", "0 -1 1 0 {down} {back}"])
def test_a_sideways_table_beside_upright_prose_is_a_table(matrix):
    prose = [
        (50, 60 + 12 * n, "The boats were counted in the spring, and again in the autumn.") for n in range(3)
    ]
    cells = table((300, "Boat", "Oars"), (314, "Auk", "4"), (328, "Tern", "9"))
    drawn = (
        f"BT /F1 10 Tf {matrix.format(x=x, y=y, down=600 - y, back=500 - x)} Tm ({t}) Tj ET"
        for x, y, t in cells
    )
    assert rows(read(prose, " ".join(drawn))) == ["| Auk | 4 |", "| Tern | 9 |"]


BEGUN = [
    (50, 100, "The keepers counted the boats on each day of the"),
    (50, 112, "year, and found that the toll had risen to"),
]
ENDED = "12 crowns, which nobody had foreseen in the spring."


@pytest.mark.parametrize("caption", [(90, 300, "Figure 2: The lock.", 8), (50, 300, "Fig. 2. The lock")])
@pytest.mark.parametrize("place", ["within the page", "at its foot", "on the next"])
def test_a_sentence_that_a_figure_cuts_is_read_whole(caption, place):
    pages = {
        "within the page": [[*BEGUN, caption, (50, 340, ENDED)]],
        "at its foot": [[*BEGUN, caption], [(50, 100, ENDED)]],
        "on the next": [BEGUN, [caption, (50, 340, ENDED)]],
    }[place]
    paragraphs = read_bytes(placed_pdf(*pages), "a.pdf").text.strip().split("\n\n")
    assert sorted(paragraphs) == [caption[2], f"{BEGUN[0][2]} {BEGUN[1][2]} {ENDED}"]


@pytest.mark.parametrize(("gap", "drawn"), [(12, ""), (18, ""), (12, rules(103, 129))])
def test_wrapped_cells_stay_in_their_row(gap, drawn):
    lines = [
        (100, "Boat", "Crew", "Outcome"),
        (114, "Auk", "Two men and", "It sank after"),
        (126, "", "a boy", "3 days"),
        (126 + gap, "Tern", "Five women from", "It came home"),
        (138 + gap, "", "the islands", "in ballast"),
    ]
    assert rows(read(table(*lines), drawn)) == [
        "| Auk | Two men and a boy | It sank after 3 days |",
        "| Tern | Five women from the islands | It came home in ballast |",
    ]


HEAD = (100, "Port", "Boat", "Oars")
BOATS = [
    (120 + 16 * n, "", boat, str(9 - n)) for n, boat in enumerate(["Auk", "Tern", "Gull", "Skua", "Loon"])
]


@pytest.mark.parametrize(
    ("osk", "norby", "drawn"),
    [(120, 168, ""), (136, 176, ""), (152, 184, rules(105, 157, 190))],
    ids=["at the top", "in the middle", "between rules"],
)
def test_a_name_that_spans_rows_is_in_each(osk, norby, drawn):
    document = read(table(HEAD, *BOATS, (osk, "Osk"), (norby, "Norby")), drawn)
    assert [row.split(" | ")[:2] for row in rows(document)] == [
        [f"| {port}", boat] for port, (_, _, boat, _) in zip(["Osk"] * 3 + ["Norby"] * 2, BOATS, strict=True)
    ]


def test_a_figure_that_spans_rows_of_a_grid_is_in_each():
    cells = table(
        (100, "Boat", "Oars", "Fare"),
        (120, "Auk", "4"),
        (128, "", "", "30"),
        (136, "Tern", "9"),
        (152, "Gull", "2", "45"),
    )
    document = read(cells, f"{rules(105, 141, 157)} {rules(125, right=340)}")
    assert rows(document) == ["| Auk | 4 | 30 |", "| Tern | 9 | 30 |", "| Gull | 2 | 45 |"]


@pytest.mark.parametrize(
    "lines",
    [
        [HEAD, *BOATS, (152, "Osk"), (184, "Norby")],
        [HEAD, (120, "Osk", "Auk"), (128, "", "", "9"), (136, "Osk", "Tern"), (152, "Norby", "Gull", "7")],
    ],
    ids=["names", "a figure"],
)
def test_a_table_whose_cells_could_belong_to_other_rows_backs_no_figure(lines):
    document = read(table(*lines))
    found = list(passages(document))
    assert "uncertain" in document.notes[0] and "| 7 |" in document.text
    assert not Checker(None).check("The boat Gull has 7 oars.", found).published
    assert not any(letter.isdigit() for passage in found for letter in wording(passage))
    assert not any("number" in grid.kinds for grid in grids_of(document))


def test_a_stacked_fraction_is_one_figure():
    line = [(50, 100, "Add 2"), (79, 96, "3", 7), (79, 103.5, "4", 7), (87, 100, "cups of tar.")]
    assert read(line, rules(97.5, left=78.5, right=83.5)).text == "Add 2 3/4 cups of tar.\n"


def test_a_fraction_in_a_cell_stays_there_and_a_sum_under_its_rule_is_none():
    cells = table(
        (100, "Bolt", "Inches", "Count"),
        (124, "Short", "", "30"),
        (148, "Long", "2", "40"),
        (162, "All", "3", "70"),
    )
    stacked = [(203, 119, "5"), (200, 131, "16")]
    drawn = f"{rules(121.5, left=199.5, right=212)} {rules(151, left=349.5, right=362)}"
    assert rows(read(cells + stacked, drawn)) == [
        "| Short | 5/16 | 30 |",
        "| Long | 2 | 40 |",
        "| All | 3 | 70 |",
    ]


@pytest.mark.parametrize(("heading", "year"), [("3 March 1998", 1998), ("Outlook for 2040", None)])
def test_the_year_is_the_one_that_a_paper_states_and_never_that_of_its_file(heading, year):
    writer = PdfWriter(clone_from=io.BytesIO(placed_pdf([(50, 60, heading, 14), (50, 100, "It stands.")])))
    writer.add_metadata({"/CreationDate": "D:20230101000000"})
    writer.write(out := io.BytesIO())
    assert read_bytes(out.getvalue(), "a.pdf").year == year


def test_a_total_without_a_name_takes_none_from_the_row_above():
    lines = ["Item|Kind|Cost", "Rent|Fixed|100", "Food|Variable|200", "Fuel|Variable|300", "|Total|600"]
    document = read(table(*((100 + 14 * at, *line.split("|")) for at, line in enumerate(lines))))
    assert rows(document)[-2:] == ["| Fuel | Variable | 300 |", "|  | Total | 600 |"]
