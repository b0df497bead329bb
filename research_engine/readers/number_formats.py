"""A spreadsheet's value, with what its number format adds to its meaning."""

import datetime
import re

LONGEST_STYLE = 500  # twice what Excel allows. A longer one is ignored, since it is read again for each cell.


def _words(style: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", " ".join(re.findall(r'"[^"]*"|\\.', style))))


def formatted(value: object, style: str) -> str:
    """Dates are written one way, and numbers unrounded, but with the unit that their style gives them."""
    style = style if len(style) <= LONGEST_STYLE else ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * (
            "s" in style.lower()
        )
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", style):
        return percentage(value)
    if re.fullmatch("00+", style) and value == int(value):  # a postal code or an id
        return str(int(value)).zfill(len(style))
    plain = re.sub(r"[_*].|\[(?!\$)[^\[\]]*\]", "", style)  # without padding and colours
    style, negative, zero, *_ = *re.findall(r'(?:"[^"]*"|\\.|[^;])*+(?:;|$)', plain), "", ""
    style, own = style.rstrip(";"), (negative if value < 0 else zero if value == 0 else "").rstrip(";")
    if _words(own) - _words(style):  # a word stands for the sign, as in 40 DR
        style, value = own, value if "-" in own else abs(value)
    if _words(style) and not re.search("[0#?]|General", re.sub(r'"[^"]*"|\\.', "", style)):
        return re.sub(r'["\\]', "", style).strip()
    if "," in re.findall(r"[0#?](,?),*(?![\d#?,.])", style):  # its unit is for the value in thousands
        style = re.sub(r'"[^"$€£¥₹]*"|\\[^$€£¥₹]', "", style)
    parts = re.split(r'("[^"]*"|\\.|\[\$[^\[\]]*\]|[$€£¥₹])', style)
    digits = next((at for at in range(0, len(parts), 2) if re.search("[0#?]|General", parts[at])), len(parts))
    before, after = (
        "".join(re.sub(r'^\[\$|(?:-\w+)?\]$|["\\()]', "", part) for part in side).strip(" -")
        for side in (parts[1:digits:2], parts[digits + 1 :: 2])
    )
    return with_unit(before, value, after)


def percentage(value: float) -> str:
    return f"{value * 100:.13g}%"


def with_unit(before: str, value: float, after: str) -> str:
    return f"{before}{' ' * before[-1:].isalpha()}{value:.15g} {after}".strip()
