"""PDF files, page by page."""

import io
import logging
import re
import unicodedata

import pypdf

from research_engine.errors import UnreadableError
from research_engine.sources.readers.text import Extract, clean

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BULLET = re.compile(r"^[•▪◦‣●]\s*")
_FILE_NAME = re.compile(r"^untitled|^microsoft |\.\w{3,4}$", re.I)
SHORT_LINE = 0.6  # of the page's usual width; such a line ends a paragraph


def read_pdf(body: bytes) -> Extract:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns of every flaw that it works around
    try:
        reader = pypdf.PdfReader(io.BytesIO(body))
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadableError("it is protected by a password; save an unlocked copy")
        pages = [_paragraphs(page.extract_text()) for page in reader.pages]
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except UnreadableError:
        raise
    except Exception as error:  # noqa: BLE001 - a damaged file makes pypdf raise anything
        raise UnreadableError(f"a damaged PDF ({str(error)[:100] or type(error).__name__})") from None
    if not any(pages):
        raise UnreadableError("a PDF with no text, probably a scan; run OCR on it first")
    parts, starts, length = [], [], 0
    for page, following in zip(pages, [*pages[1:], ""], strict=True):
        runs_on = following[:1].islower() and page[-1:].isalpha()
        starts.append(length)
        parts.append(page + (" " if runs_on else "\n\n") if page else "")
        length += len(parts[-1])
    return Extract("".join(parts).rstrip() + "\n", "" if _FILE_NAME.search(title) else title, tuple(starts))


def _paragraphs(text: str) -> str:
    """Join a page's lines into paragraphs."""
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), clean(text))
    lines = [_BULLET.sub("- ", " ".join(line.split())) for line in text.split("\n") if line.strip()]
    if not lines:
        return ""
    width = sorted(map(len, lines))[len(lines) * 4 // 5]
    parts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if re.search(r"[a-z] ?-$", line) and following[:1].islower():
            parts.append(line[:-1].rstrip())
        elif following.startswith("- ") or (len(line) < SHORT_LINE * width and not following[:1].islower()):
            parts.append(line + "\n\n")
        else:
            parts.append(line + " ")
    return "".join(parts).strip()
