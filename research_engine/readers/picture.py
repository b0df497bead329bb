"""Pictures, through OCR. Each frame of a TIFF is a page."""

import io
import re
import warnings

from PIL import Image, ImageOps, ImageSequence

from research_engine.core.errors import UnreadableError
from research_engine.readers import ocr
from research_engine.readers.extract import Extract, joined
from research_engine.readers.file import File
from research_engine.readers.shortfalls import SetupError, SetupNote
from research_engine.readers.text import one_line

MOST_PIXELS = 120_000_000
ICON_PIXELS = 64 * 64


def read(file: File) -> Extract:
    if not file.tesseract:
        raise SetupError(ocr.PICTURE)
    too_large = UnreadableError(f"larger than the limit of {MOST_PIXELS // 10**6} megapixels; scale it down")
    pages = []
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(file.body)) as picture:
            for frame in ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]:
                if frame.width * frame.height > MOST_PIXELS:
                    raise too_large
                pages.append(_words(frame, file.tesseract))
                file.alive()
    except Image.DecompressionBombError:
        raise too_large from None
    text, starts = joined(pages)
    return Extract(
        text, pages=starts if pages[1:] else (), notes=(SetupNote("it was read by OCR, which can misread"),)
    )


def _words(frame: Image.Image, tesseract: ocr.Tesseract) -> str:
    if frame.width * frame.height <= ICON_PIXELS:
        return ""
    upright = ImageOps.exif_transpose(frame).convert("LA")
    grey = Image.new("L", upright.size, 255)
    grey.paste(upright.getchannel("L"), mask=upright.getchannel("A"))
    if (scale := (ocr.MOST_PIXELS / (grey.width * grey.height)) ** 0.5) < 1:
        grey = ImageOps.scale(grey, scale)
    paragraphs = map(one_line, re.split(r"\n\s*\n", tesseract.read(grey.width, grey.height, grey.tobytes())))
    return "".join(f"{text}\n\n" for text in paragraphs if _is_writing(text))


def _is_writing(text: str) -> bool:
    """In a photograph Tesseract finds stray letters and signs."""
    return 2 * sum(map(len, re.findall(r"\w{3,}|\d[\d.,]+", text))) > len(text.replace(" ", ""))
