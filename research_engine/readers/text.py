"""Text as every reader leaves it."""

import itertools
import re
import unicodedata

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"  # a terminal's colour, whole
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff\uffff]"
)
_LINE_END = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
MOST_MARKS = 30  # on one letter, as in Unicode's stream-safe text; sorting more takes time by their square
_SIGNS = re.compile(rf"[^\w\0-\u02ff]{{{MOST_MARKS},}}")
REFERENCES = re.compile(
    r"(?:[\dIVX]+\.? )?(?:references(?: and notes| cited)?|bibliography|works cited|literature cited|"
    r"literatur(?:verzeichnis)?|références|bibliographie|referencias|参考文献):?",
    re.I,
)


def clean(text: str) -> str:
    """Line ends as `\\n`, composed accents, and nothing that could steer a terminal."""
    text = _INVISIBLE.sub("", _LINE_END.sub("\n", text)).replace("\xa0", " ")
    return text if text.isascii() else unicodedata.normalize("NFC", _SIGNS.sub(_with_few_marks, text))


def _with_few_marks(signs: re.Match[str]) -> str:
    runs = itertools.groupby(signs[0], lambda sign: unicodedata.category(sign)[0] == "M")
    return "".join("".join(run)[: MOST_MARKS if marks else None] for marks, run in runs)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def tidy(text: str) -> str:
    """Clean, with no space at the end of a line and no empty line at either end."""
    return "\n".join(line.rstrip() for line in clean(text).split("\n")).strip("\n") + "\n"


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`{3,}", code))])
    return f"{fence}\n{code}\n{fence}"
