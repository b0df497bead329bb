"""PDF files, page by page. PDFium gives the words and their places, and the pdf_ modules lay them out."""

import functools
import io
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pypdfium2

from research_engine.core.errors import UnreadableError
from research_engine.readers import ocr
from research_engine.readers.extract import Extract, authors_in, doi_in, joined, year_heading
from research_engine.readers.file import File
from research_engine.readers.pdf_blocks import Block, Blocks
from research_engine.readers.pdf_cells import Rules
from research_engine.readers.pdf_layout import (
    columns_of,
    rows_of,
    without_line_numbers,
    without_running_headers,
)
from research_engine.readers.pdf_links import PdfLinks
from research_engine.readers.pdf_marks import filled_in, strokes
from research_engine.readers.pdf_runs import Run
from research_engine.readers.pdf_words import MOST_STROKES, runs_of
from research_engine.readers.shortfalls import SetupError, SetupNote
from research_engine.readers.text import REFERENCES, clean

_SERIAL_NUMBER = re.compile(r"[\d-]{10,}")  # as a filing has for a title. Its file's name says more
_FILE_NAME = re.compile(r"^untitled|^microsoft |\.\w{3,4}$|^\(?anonymous\)?$", re.I)
_CONTENTS = re.compile(r"(?:table of )?contents|inhalt(?:sverzeichnis)?|sommaire|índice", re.I)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff\ufb1d-\ufdff\ufe70-\ufefc]")
_DATED = re.compile(
    r"(?:©|\(c\)|copyright|published|accepted|arXiv:\S{1,40})[^\n]{0,40}?\b((?:19|20)\d\d)\b", re.I
)
STAMP_CHARS = 80  # a scan may carry this much real text, such as a page number or an archive's stamp


def read(file: File) -> Extract:
    tesseract, links = file.tesseract, PdfLinks()
    try:
        with opened(file.body, file.password) as pdf:
            pages, rules, scans = _pages(pdf, file, links)
            stated = {key: clean(value) for key, value in pdf.get_metadata_dict().items()}
    except pypdfium2.PdfiumError as error:
        locked = getattr(error, "err_code", None) == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise file.locked if locked else UnreadableError("a damaged PDF; get it again") from None
    if not any(pages):
        if scans and not tesseract:
            raise SetupError(f"a scanned PDF; {ocr.CURE}")
        raise UnreadableError("a PDF with no text")
    blocks, parts = _laid_out(pages, rules)
    text, starts = joined(parts)
    first_page = text[: starts[1] if len(starts) > 1 else None]
    dated = _DATED.search(first_page)
    how = "read by OCR, which can misread" if tesseract else f"scanned and not read; {ocr.CURE}"
    if empty := sorted({n for n, page in enumerate(pages, 1) if not page} - set(() if tesseract else scans)):
        file.notes.add(f"{_page_numbers(empty)} found to hold no text")
    return Extract(
        links.written(text) if file.links else text,
        _title(stated["Title"].strip(), blocks[0]),
        starts,
        authors=() if _FILE_NAME.search(stated["Author"]) else authors_in(stated["Author"]),
        year=int(dated[1]) if dated else year_heading(first_page),
        doi=doi_in(f"{stated['Subject']} {stated['Keywords']}") or doi_in(first_page),
        notes=(SetupNote(f"{_page_numbers(scans)} {how}"),) if scans else (),
    )


def opened(body: bytes, password: str | None) -> Any:
    """One password is given for all files, and those that need none refuse it."""
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError:
        pdf = pypdfium2.PdfDocument(body, password=password)
    pdf.init_forms()  # if it has any
    return pdf


def _title(stated: str, page: Sequence[Block]) -> str:
    """The stated one, else a heading at the top of the first page. Without one, the file's name serves."""
    if stated and not _FILE_NAME.search(stated):
        return "" if _SERIAL_NUMBER.fullmatch(stated) else stated
    headings = [block for block in page[:2] if block.kind == "heading" and _may_be_a_title(block.text)]
    if (largest := max(headings, key=lambda block: block.size, default=None)) is None:
        return ""
    # A letterhead is in capitals, as a title may be, but other lines of its page are as large.
    as_large = sum(block.size > largest.size - 0.5 for block in page)
    return "" if largest.text.isupper() and as_large > 1 else largest.text


def _may_be_a_title(heading: str) -> bool:
    """A lone word in capitals is a stamp."""
    is_a_stamp = heading.isupper() and len(heading.split()) == 1
    return not (is_a_stamp or REFERENCES.fullmatch(heading) or _CONTENTS.fullmatch(heading))


def _pages(pdf: Any, file: File, links: PdfLinks) -> tuple[list[list[Run] | str], list[Rules], list[int]]:
    """Each page as runs, or as text where it has no positions; its rules; and which pages are scanned."""
    pages: list[list[Run] | str] = []
    rules, scans, in_logical_order = [], [], None
    for number, page in enumerate(pdf, 1):
        marked = functools.partial(links.marked, pdf, page) if file.links else iter
        rules.append(Rules((drawn := strokes(page))[-MOST_STROKES:]))
        runs = runs_of(page.get_textpage(), drawn, file.notes, marked) + filled_in(pdf, page)
        pages.append(runs)
        text = "".join(run.text for run in runs)
        if len(text) < STAMP_CHARS and _is_picture(page, blank=not text):
            scans.append(number)
            pages[-1] = (file.tesseract and _recognised(page, file.tesseract)) or runs
        elif len(_RIGHT_TO_LEFT.findall(text)) > len(text) / 4:
            in_logical_order = in_logical_order or _pypdf(file)
            pages[-1] = clean(in_logical_order.pages[number - 1].extract_text())
        page.close()
        file.alive()
    return pages, rules, scans


def _pypdf(file: File) -> Any:
    """PDFium gives Arabic and Hebrew in the order in which they are drawn, which is backwards."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns of every flaw that it works around
    reader = pypdf.PdfReader(io.BytesIO(file.body))
    if reader.is_encrypted and not reader.decrypt(""):
        reader.decrypt(file.password or "")
    return reader


def _is_picture(page: Any, *, blank: bool) -> bool:
    """Whether images cover half the page, or it has no text but images or letters drawn as curves."""
    kinds = pypdfium2.raw.FPDF_PAGEOBJ_IMAGE, pypdfium2.raw.FPDF_PAGEOBJ_PATH
    objects = list(page.get_objects(kinds))
    images = [drawn.get_bounds() for drawn in objects if drawn.type == kinds[0]]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(area > page.get_width() * page.get_height() / 2 or (blank and (images or len(objects) > 50)))


def _recognised(page: Any, tesseract: ocr.Tesseract) -> str:
    scale = min(300 / 72, (ocr.MOST_PIXELS / (page.get_width() * page.get_height())) ** 0.5)
    picture = page.render(scale=scale, grayscale=True).to_pil().convert("L")
    return clean(tesseract.read(picture.width, picture.height, picture.tobytes())).strip()


def _laid_out(
    pages: Sequence[list[Run] | str], rules: Sequence[Rules]
) -> tuple[list[list[Block]], Iterator[str]]:
    placed = [page if isinstance(page, list) else [] for page in pages]
    sizes: Counter[float] = Counter()
    for run in (run for runs in placed for run in runs):
        sizes[round(run.size, 1)] += len(run.text)
    body_size = max(sizes, key=sizes.__getitem__, default=10.0)
    maker = Blocks(body_size, (p if isinstance(p, str) else " ".join(r.text for r in p) for p in pages))
    frames = list(map(_frames, placed))
    bodies = without_running_headers([rows_of(without_line_numbers(own[0])) for own in frames], body_size)
    blocks = []
    for page, rows, own, drawn in zip(pages, bodies, frames, rules, strict=True):
        columns = [column for frame in (rows, *map(rows_of, own[1:])) for column in columns_of(frame)]
        blocks.append(maker.of_text(page) if isinstance(page, str) else maker.of_page(columns, drawn))
    for one, following in itertools.pairwise(blocks):
        maker.turn_the_page(one, following)
    return blocks, _written(blocks, maker)


def _frames(runs: list[Run]) -> list[list[Run]]:
    """What stands sideways is laid out on its own."""
    turns = dict.fromkeys(run.turn for run in runs)
    return [[run for run in runs if run.turn == turn] for turn in turns] or [[]]


def _written(pages: list[list[Block]], maker: Blocks) -> Iterator[str]:
    sizes = sorted({round(b.size) for page in pages for b in page if b.kind == "heading"}, reverse=True)
    levels = {size: level for level, size in enumerate(sizes[:6], 1)}
    for page, following in zip(pages, [*pages[1:], []], strict=True):
        texts = [
            f"{'#' * levels.get(round(b.size), 6)} {b.text}" if b.kind == "heading" else b.text for b in page
        ]
        if page and following and (glued := maker.run_on(page[-1], following[0])) is not None:
            yield "\n\n".join([*texts[:-1], glued])
        else:
            yield "".join(f"{text}\n\n" for text in texts)


def _page_numbers(numbers: Sequence[int]) -> str:
    """As in "pages 2, 5–7 were"."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][-1] == number - 1:
            spans[-1][1:] = [number]
        else:
            spans.append([number])
    listed = ", ".join("–".join(map(str, span)) for span in spans)
    return f"page {listed} was" if len(numbers) == 1 else f"pages {listed} were"
