"""Decoding, and plain text."""

import codecs
import re
import unicodedata

from research_engine.errors import UnreadableError
from research_engine.sources.readers.extract import Extract, authors_in, doi_in, year_in

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Browsers read these labels as a superset, and pages rely on that.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
}
_CHARSET = re.compile(r"""(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.I)
_DECLARATION = re.compile(r"<(?:meta|\?xml)\b[^>]{0,300}>", re.I)
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"  # a terminal's colour, whole
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_LINE_END = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n|[ -].*\n){1,60}?)---\n")
UNSUPPORTED = "not a format that can be read; save it as PDF, DOCX, PPTX, XLSX or text"
LOCKED = "it is protected by a password; save an unlocked copy"
REFERENCES = re.compile(
    r"(?:[\dIVX]+\.? )?(?:references(?: and notes| cited)?|bibliography|works cited|literature cited|"
    r"literatur(?:verzeichnis)?|références|bibliographie|referencias|参考文献):?",
    re.I,
)


def decode(body: bytes, content_type: str = "") -> str:
    """By the byte order mark, the header, the page's own declaration, then detection."""
    for bom, encoding in _BOMS.items():
        if body.startswith(bom):
            return body.decode(encoding, errors="replace")
    head = body[:8192]
    if head.rstrip(b"\0").count(0) > 1 + len(head) / 1000:  # a stray one is no sign of anything
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) < len(head) / 4 or min(even, odd) > len(head) / 50:
            raise UnreadableError(UNSUPPORTED)
        return body.decode("utf-16-le" if odd > even else "utf-16-be", errors="replace")
    if head.startswith(b"{\\rtf") or len(re.findall(rb"[\x01-\x08\x0e-\x1a]", head)) > len(head) / 20 + 1:
        raise UnreadableError(UNSUPPORTED)
    declared = _CHARSET.findall(" ".join([content_type, *_DECLARATION.findall(head.decode("latin-1"))]))
    # Bytes beyond ASCII that are valid UTF-8 are so by intent, whatever an old header says.
    for label in [*declared, "utf-8"] if body.isascii() else ["utf-8", *declared]:
        try:
            name = codecs.lookup(label).name
            if not name.startswith(("utf-16", "utf-32")):
                return body.decode(_SUPERSETS.get(name, name))
        except (LookupError, UnicodeError):
            continue
    return _detect(body)


def _detect(body: bytes) -> str:
    damaged = body.decode("utf-8", errors="replace")
    lost = damaged.count("\ufffd")
    if len(damaged) - len(damaged.encode("ascii", errors="ignore")) > 3 * lost:
        return damaged  # UTF-8 with a few bad bytes
    import charset_normalizer

    # Western text has lone accents among ASCII letters, too few for statistics to tell code pages apart.
    sample = body[:200_000]
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if in_runs < 0.2 * len(re.findall(rb"[\x80-\xff]", sample)) and not re.search(
        rb"[\x81\x8d\x8f\x90\x9d]|[a-z][\xb3\xb9][a-z]", sample
    ):
        return body.decode("cp1252", errors="replace")
    guess = charset_normalizer.from_bytes(body).best()
    return str(guess) if guess else body.decode("cp1252", errors="replace")


def clean(text: str) -> str:
    """Line ends as `\\n`, composed accents, and nothing that could steer a terminal."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", _LINE_END.sub("\n", text)).replace("\xa0", " "))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def read_text(text: str, *, markdown: bool) -> Extract:
    text = "\n".join(line.rstrip() for line in clean(text).split("\n")).strip("\n") + "\n"
    if not markdown:
        return Extract(text)
    front = _FRONT_MATTER.match(text)
    stated = re.findall(r"^(\w+): *(.*(?:\n *- .*)*)", front[1], re.M) if front else []
    fields = {name.lower(): re.sub(r"\n *- ", ";", value).strip("\"'[]") for name, value in stated}
    text = text[front.end() :].lstrip("\n") if front else text
    heading = re.match(r"# +(.+)|(.+)\n=+\n", text)
    date = re.match(r"\d{4}-\d\d-\d\d", fields.get("date", ""))
    title = fields.get("title") or (heading[1] or heading[2] if heading else "")
    return Extract(
        text,
        title,
        date=date[0] if date else None,
        authors=authors_in((fields.get("authors") or fields.get("author", "")).replace('"', "")),
        year=year_in(fields.get("year") or fields.get("date", "")),
        doi=doi_in(fields.get("doi", "")),
    )
