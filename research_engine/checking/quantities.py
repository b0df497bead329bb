"""Numbers with their units, and dates, in a form that can be compared across spellings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_GERMAN = ["zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "neun", "zehn", "elf", "zwölf"]
_WORDS = (
    {word: n for words in (_SMALL, _ORDINALS) for n, word in enumerate(words)}
    | {word: 10 * n for n, word in enumerate(_TENS, 2)}
    | {word: n for n, word in enumerate(_GERMAN, 2) if word != "elf"}
    | {"twice": 2, "dozen": 12}
)
_IDIOMS = ("one", "first", "second")  # too often no number at all to be demanded of the evidence
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "bn": 9}
_SCALES |= {
    "tausend": 3,
    "millionen": 6,
    "mio": 6,
    "milliarde": 9,
    "milliarden": 9,
    "mrd": 9,
    "万": 4,
    "亿": 8,
}
_UNIT_SPELLINGS = """
    % percent prozent per-cent | $ dollar dollars usd | € euro euros eur | £ gbp | ¥ yen
    | km kilometre kilometres kilometer kilometers kilometern | m metre metres meter meters metern
    | cm centimetre centimetres centimeter centimeters | mm millimetre millimetres millimeter millimeters
    | mi mile miles meilen | ft foot feet | inch inches | acre acres | ha hectare hectares hektar
    | kg kilogram kilograms kilogramm | g gram grams gramm | mg milligram milligrams | µg mcg micrograms
    | lb lbs | ton tons tonne tonnes tonnen | l litre litres liter liters | ml millilitres milliliters
    | ms millisecond milliseconds | sec second seconds sekunden | min minute minutes minuten
    | h hour hours stunde stunden | day days tag tage tagen | week weeks woche wochen
    | month months monat monate monaten | year years jahr jahre jahren | decade decades
    | byte bytes | bit bits | kb kilobyte kilobytes | mb megabyte megabytes | gb gigabyte gigabytes
    | tb terabyte terabytes | °c celsius | °f fahrenheit | mph | km/h kph | watt watts | kw kilowatts
    | mw megawatt megawatts | gw gigawatts | kwh | mwh | hz | khz | mhz | ghz | bc bce
"""
_UNITS = {spelling: group.split()[0] for group in _UNIT_SPELLINGS.split("|") for spelling in group.split()}
_MONTH_SPELLINGS = (
    "January Jan Januar|February Feb Februar|March Mar März|April Apr|May Mai|June Jun Juni|July Jul Juli|"
    "August Aug|September Sept Sep|October Oct Oktober|November Nov|December Dec Dezember"
)
MONTHS = {name: n for n, group in enumerate(_MONTH_SPELLINGS.split("|"), 1) for name in group.split()}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_QUANTITY = re.compile(
    rf"(?P<currency>[$€£¥])? ?(?P<minus>(?<![\w)%.,-])(?<!\d )[-−](?=\d))?"
    rf"(?:(?P<digits>\d{{1,3}}(?:[ \u202f\u2009']\d{{3}})+(?![\d.,]\d?)|\d+(?:[.,]\d+)*)(?:st|nd|rd|th)?"
    rf"|\b(?P<word>(?:{_any_of(_TENS)})[- ](?:{_any_of(_SMALL[1:10] + _ORDINALS[1:10])})|"
    rf"{_any_of(_WORDS)})\b)"
    rf"(?: ?(?P<scale>{_any_of(_SCALES)})(?![a-z]))?"
    rf"(?:[ -]?(?:degrees |grad )?(?P<unit>{_any_of(_UNITS)})(?![a-z]))?",
    re.I,
)
_MONTH = _any_of(MONTHS)
_DATE = re.compile(
    rf"(?:\b(?P<day>\d\d?)(?:st|nd|rd|th|\.)? (?:of )?)?\b(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<late_day>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? (?:of )?(?P<year>\d{{4}})\b)?"
)
_NUMERIC_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b|\b(\d\d?)\.(\d\d?)\.(\d{4})\b")


@dataclass(frozen=True)
class Quantity:
    text: str
    value: Decimal | str  # text for a version such as 3.11.2
    unit: str | None
    idiom: bool = False

    def is_backed_by(self, other: "Quantity") -> bool:
        # 3.1 and 3.10 are one number but two versions, so without a unit the decimals must agree.
        if isinstance(self.value, Decimal) and isinstance(other.value, Decimal) and not self.unit:
            places = {len(str(value).partition(".")[2]) for value in (self.value, other.value)}
            if len(places - {0}) > 1:
                return False
        return self.value == other.value and (self.unit == other.unit or None in (self.unit, other.unit))


@dataclass(frozen=True)
class Date:
    text: str
    year: int | None
    month: int
    day: int | None

    def is_backed_by(self, other: "Date") -> bool:
        same_year = self.year == other.year or None in (self.year, other.year)  # years are numbers too
        return self.month == other.month and self.day in (None, other.day) and same_year


def quantities(text: str, *, decimal_comma: bool = False) -> list[Quantity]:
    found = []
    text = _NUMERIC_DATE.sub(lambda date: " ; ".join(filter(None, date.groups())), text)
    for match in _QUANTITY.finditer(text.replace("per cent", "per-cent")):
        word = (match["word"] or "").lower()
        value = (
            Decimal(sum(_WORDS.get(w, 0) for w in re.split("[- ]", word)))
            if word
            else _value(match["digits"], decimal_comma)
        )
        if isinstance(value, Decimal):
            value = -value if match["minus"] else value
            if match["scale"]:
                value = value.scaleb(_SCALES.get(match["scale"].lower(), 0)).to_integral_value()
        unit = match["currency"] or _UNITS.get((match["unit"] or "").lower())
        found.append(
            Quantity(match[0].strip(), value, unit, word in _IDIOMS and not (match["scale"] or unit))
        )
    return found


def _value(digits: str, decimal_comma: bool) -> Decimal | str:
    digits = re.sub(r"[ \u202f\u2009']", "", digits)
    for group, point in [(".", ","), (",", ".")][:: 1 if decimal_comma else -1]:
        if group == "." and not decimal_comma and "," not in digits:
            continue
        if re.fullmatch(rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{point}]\d+)?", digits):
            return Decimal(digits.replace(group, "").replace(point, "."))
    return digits


def dates(text: str) -> list[Date]:
    found = []
    for match in _DATE.finditer(text):
        day, year = match["day"] or match["late_day"], match["year"]
        # "May" and "Jan" are other words too.
        if day or year or (len(match["month"]) > 3 and match.start() > 0):
            found.append(
                Date(match[0], int(year) if year else None, MONTHS[match["month"]], int(day) if day else None)
            )
    for match in _NUMERIC_DATE.finditer(text):
        year, month, day = match.group(1, 2, 3) if match[1] else match.group(6, 5, 4)
        found.append(Date(match[0], int(year), int(month), int(day)))
    return found
