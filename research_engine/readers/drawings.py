"""What Word and PowerPoint draw: text in shapes, charts and SmartArt."""

from collections.abc import Iterator
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel

from research_engine.readers.file import File
from research_engine.readers.formulas import linear
from research_engine.readers.looks import Look, is_symbol_font, numeral, written
from research_engine.readers.number_formats import LONGEST_STYLE, formatted
from research_engine.readers.tables import table_lines
from research_engine.readers.text import one_line

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
MOST_SERIES = 255  # of a chart, as in Office
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def paragraphs(shape: Any, notes: set[str]) -> Iterator[str]:
    counts: dict[str, int] = {}  # by level
    for paragraph in shape.iter(f"{_A}p"):
        if not (text := one_line(written(map(_run, paragraph), notes))):
            continue
        level = next((setting.get("lvl", "0")[:1] for setting in paragraph.iterfind(f"{_A}pPr")), "0")
        auto = paragraph.find(f"{_A}pPr/{_A}buAutoNum")
        counts = {k: n for k, n in counts.items() if k < level or (k == level and auto is not None)}
        if auto is not None:
            counts[level], kind = counts.get(level, int(auto.get("startAt", 1)) - 1) + 1, auto.get("type", "")
            number = numeral(counts[level], _NUMERALS.get(kind[:7], "1"))
            text = f"{'(' * ('Both' in kind)}{number}{')' if 'Paren' in kind else '.'} {text}"
        yield text


def _run(node: Any) -> tuple[Look, str]:
    if (formula := node.find(".//{*}oMath")) is not None:
        return "", linear(formula)
    style: Any = next(node.iterfind(f"{_A}rPr"), {})
    rise = float(style.get("baseline", "0").rstrip("%"))
    look: Look = "raised" if rise > 0 else "lowered" if rise < 0 else ""
    faces = [face.get("typeface") for face in node.iterfind(f"{_A}rPr/{_A}latin")]
    look = look or ("symbol" if any(map(is_symbol_font, faces)) else "")
    text = " " if node.tag == f"{_A}br" else node.findtext(f"{_A}t", "")
    return "struck" if style.get("strike", "noStrike") != "noStrike" else look, text


def graphics(frame: Any, links: dict[str, str], file: File) -> Iterator[str]:
    """The blocks of the charts and diagrams that an element refers to."""
    for chart in frame.iter("{*}chart"):
        yield from _chart(file.xml(links[chart.get(f"{_R}id")]), file.notes)
    for diagram in frame.iter("{*}relIds"):
        for point in file.xml(links[diagram.get(f"{_R}dm")]).iter("{*}pt"):
            yield from (f"- {text}" for text in paragraphs(point, file.notes))


def _chart(chart: Any, notes: set[str]) -> Iterator[str]:
    for title in chart.iterfind("{*}chart/{*}title"):
        yield from paragraphs(title, notes)
    in_1904 = any(flag.get("val", "1") in ("1", "true") for flag in chart.iter("{*}date1904"))
    axes = {axis.find("{*}axId").get("val"): axis for axis in chart.iter("{*}catAx", "{*}dateAx", "{*}valAx")}
    for plot in (node for node in chart.iterfind(".//{*}plotArea/*") if node.find("{*}ser") is not None):
        across, up, *_ = *(axes.get(key.get("val")) for key in plot.iterfind("{*}axId")), None, None
        columns: list[tuple[str, dict[int, str]]] = []
        labels: dict[int, str] = {}
        first, unit = _axis_title(across, notes), _axis_title(up, notes)
        for series in plot.iterfind("{*}ser"):
            own = _points(series, "cat", across, in_1904) or _points(series, "xVal", across, in_1904)
            # In a scatter chart each series has its own.
            if columns and (own != labels or len(columns) == MOST_SERIES):
                yield _table(first, labels, columns)
                columns = []
            name = one_line(" ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v")))
            values = _points(series, "val", up, in_1904) or _points(series, "yVal", up, in_1904)
            columns.append((f"{name} ({unit})" if name and unit else name or unit, values))
            labels = own
        yield _table(first, labels, columns)


def _axis_title(axis: Any, notes: set[str]) -> str:
    return (
        ""
        if axis is None
        else " ".join(t for title in axis.iterfind("{*}title") for t in paragraphs(title, notes))
    )


def _table(first: str, labels: dict[int, str], columns: list[tuple[str, dict[int, str]]]) -> str:
    places = sorted({at for _, values in columns for at in values})
    rows = ([labels.get(at, ""), *(values.get(at, "") for _, values in columns)] for at in places)
    return "\n".join(table_lines([first, *(name for name, _ in columns)], rows))


def _points(series: Any, role: str, axis: Any, in_1904: bool) -> dict[int, str]:
    """In the format of their cells, else of their labels, else of their axis."""
    if (data := series.find(f"{{*}}{role}")) is None:
        return {}
    shown = [] if axis is None else axis.findall("{*}numFmt")
    shown[:0] = series.findall("{*}dLbls/{*}numFmt") if role in ("val", "yVal") else []
    styles = [data.findtext(".//{*}formatCode"), *(style.get("formatCode") for style in shown)]
    dated = axis is not None and axis.tag.endswith("dateAx")
    style = next(
        (s for s in styles if s and s != "General" and len(s) <= LONGEST_STYLE),
        "yyyy-mm-dd" if dated else "General",
    )
    numeric, points = (
        data.find(".//{*}numCache") is not None or data.find("{*}numLit") is not None,
        dict[int, str](),
    )
    for point in data.iter("{*}pt"):
        text, at = one_line(point.findtext("{*}v", "")), int(point.get("idx"))
        if numeric and text.strip("-")[:1].isdigit():
            epoch = CALENDAR_MAC_1904 if in_1904 else CALENDAR_WINDOWS_1900
            text = formatted(from_excel(float(text), epoch) if is_date_format(style) else float(text), style)
        points[at] = f"{text} {points.get(at, '')}".strip()  # a label may have several levels
    return points
