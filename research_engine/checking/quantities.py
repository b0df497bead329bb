"""Numbers with their units, and dates, in a form that can be compared across spellings."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Bound = Literal["at most", "at least", "about"]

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
_AFTER_MONEY = {"k": 3, "m": 6, "b": 9}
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
# The first spelling of a physical unit is Pint's name for it.
_UNIT_SPELLINGS = """
    % percent prozent per-cent | $ dollar dollars usd | € euro euros eur | £ gbp | ¥ yen
    | km kilometre kilometres kilometer kilometers kilometern | m metre metres meter meters metern
    | cm centimetre centimetres centimeter centimeters | mm millimetre millimetres millimeter millimeters
    | µm μm micrometres micrometers microns | nm nanometre nanometres nanometer nanometers
    | mi mile miles meilen | ft foot feet | inch inches | acre acres | ha hectare hectares hektar
    | kg kilogram kilograms kilogramm | g gram grams gramm | mg milligram milligrams | µg mcg micrograms
    | lb lbs | tonne ton tons tonnes tonnen | l litre litres liter liters | ml millilitres milliliters
    | ms millisecond milliseconds | sec second seconds sekunden | min minute minutes minuten
    | hour h hours stunde stunden | day days tag tage tagen | week weeks woche wochen
    | month months monat monate monaten | year years jahr jahre jahren
    | decennium decade decades | century centuries
    | byte bytes | bit bits | kB kilobyte kilobytes | MB megabyte megabytes | GB gigabyte gigabytes
    | TB terabyte terabytes | degC °c celsius | degF °f fahrenheit | mph | km/h kph | watt watts
    | kW kilowatt kilowatts | MW megawatt megawatts | GW gigawatt gigawatts | kWh | MWh | GWh
    | Hz hertz | kHz kilohertz | MHz megahertz | GHz gigahertz | bc bce
"""
_UNITS = {
    spelling.casefold(): group.split()[0]
    for group in _UNIT_SPELLINGS.split("|")
    for spelling in group.split()
}
_CASED_UNITS = {"mW": "mW", "Mb": "Mbit", "Gb": "Gbit"}
_POWERS = {"²": "**2", "³": "**3"}
_BOUND_SPELLINGS: dict[Bound, str] = {
    "at most": "(?<!went )(?<!gone )(?<!goes )up to|at most|(?:no|not) more than|"
    "(?:less|fewer|lower) than|under|below|a maximum of|"
    "as (?:many|much|high|large|big|far|long|fast) as|not exceed(?:ing)?|bis zu|höchstens|weniger als",
    "at least": "at least|(?:no|not) (?:less|fewer) than|(?:more|greater|higher) than|over|above|"
    "upwards of|in excess of|exceed(?:s|ed|ing)?|a minimum of|mindestens|mehr als",
    "about": "about|around|approximately|roughly|nearly|almost|close to|some|an estimated|"
    "just (?:over|under)|etwa|rund|fast|knapp",
}
_BOUND_BEFORE = re.compile(
    rf"\b(?:{'|'.join(f'({spellings})' for spellings in _BOUND_SPELLINGS.values())}) (?-i:[A-Z]{{2,3}} ?)?$",
    re.I,
)
_BOUND_AFTER = re.compile(r" or (?:(less|fewer|under|younger)|(more|over|above|older|longer)|(so))\b")
_DENIED = re.compile(r"(?:\bnot|n['’]t|\bcannot|\bnever) (?:\w+ ){0,2}$")
_FISCAL_YEAR = re.compile(r"(?:(?<=FY)|(?<=FY[ '’]))\d\d(?![\d%]|[.,]\d)")
_RANGE = re.compile(r" ?(?:to|[-–—]) ?")
_MONTH_SPELLINGS = (
    "January Jan Januar|February Feb Februar|March Mar März|April Apr|May Mai|June Jun Juni|July Jul Juli|"
    "August Aug|September Sept Sep|October Oct Oktober|November Nov|December Dec Dezember"
)
MONTHS = {name: n for n, group in enumerate(_MONTH_SPELLINGS.split("|"), 1) for name in group.split()}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_QUANTITY = re.compile(
    rf"(?P<currency>[$€£¥])? ?(?P<minus>(?<![\w)%.,-])(?<![\d%] )[-−](?=\d))?"
    rf"(?:(?P<digits>\d{{1,3}}(?:[ \u202f\u2009']\d{{3}})+(?![\d.,]\d?)|"
    r"(?<![\d/])\d/\d(?![\d/])|(?<![\w.)])\.\d+|\d+(?:[.,]\d+)*)(?:st|nd|rd|th)?"
    rf"|\b(?P<word>(?:{_any_of(_TENS)})[- ](?:{_any_of(_SMALL[1:10] + _ORDINALS[1:10])})|"
    rf"{_any_of(_WORDS)})\b)"
    rf"(?: ?(?P<scale>{_any_of(_SCALES)}|(?(currency)(?<=\d)[kmb]|(?!)))(?![a-z]))?"
    rf"(?:[ -]?(?:degrees |grad )?(?P<unit>{_any_of(_UNITS)})(?P<power>[²³])?(?![a-z]))?",
    re.I,
)
_MONTH = _any_of(MONTHS)
_DATE = re.compile(
    rf"(?:\b(?P<day>\d\d?)(?:st|nd|rd|th|\.)? (?:of )?)?\b(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<late_day>\d\d?)(?:st|nd|rd|th)?\b)?"
    rf"(?:,? (?:of )?(?P<year>\d{{4}})\b(?P<more>(?:(?:,|,? and) \d{{4}}\b){{0,9}}))?"
)
_NUMERIC_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b|\b(\d\d?)\.(\d\d?)\.(\d{4})\b")


@dataclass(frozen=True)
class Quantity:
    text: str
    value: Decimal | str  # text for a version such as 3.11.2
    unit: str | None
    idiom: bool = False
    power: int = 0  # of ten, for a word such as "million", which `value` includes
    bound: Bound | None = None
    phrase: str = ""  # the text with the words of its bound
    start: int = 0  # of the phrase

    @property
    def end(self) -> int:
        return self.start + len(self.phrase)

    @property
    def is_year(self) -> bool:
        return self.text.isdigit() and bool(re.fullmatch(r"1\d{3}|20\d\d", str(self.value)))

    def is_backed_by(self, other: "Quantity") -> bool:
        # 3.1 and 3.10 are one number but two versions, so without a unit the decimals must agree.
        if (
            isinstance(self.value, Decimal)
            and isinstance(other.value, Decimal)
            and not self.unit
            and self.value >= 1
        ):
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
    found: list[Quantity] = []
    plain = _NUMERIC_DATE.sub(lambda date: re.sub(r"\D", ";", date[0]), text).replace("per cent", "per-cent")
    for match in _QUANTITY.finditer(plain):
        word, scale = ((match[name] or "").lower() for name in ("word", "scale"))
        value = (
            Decimal(sum(_WORDS.get(w, 0) for w in re.split("[- ]", word)))
            if word
            else _value(match["digits"], decimal_comma)
        )
        power = _SCALES.get(scale) or _AFTER_MONEY.get(scale, 0)
        if isinstance(value, Decimal):
            value = _scaled(-value if match["minus"] else value, power)
        spelled = match["unit"] or ""
        unit = match["currency"] or _CASED_UNITS.get(spelled) or _UNITS.get(spelled.casefold())
        unit = unit and unit + _POWERS.get(match["power"], "")
        start, end = match.start() + match[0].startswith(" "), match.end()
        if _FISCAL_YEAR.match(text, start):
            value = Decimal(f"20{text[start : start + 2]}")
        idiom = word in _IDIOMS and not (scale or unit)
        quantity = Quantity(text[start:end], value, unit, idiom, power, None, text[start:end], start)
        if found and _RANGE.fullmatch(text, found[-1].end, start):
            found[-1] = _as_start_of_range(found[-1], quantity)
            if found[-1].is_year and re.fullmatch(r"\d\d", quantity.text):  # 2019–20
                found.append(quantity)
                quantity = dataclasses.replace(
                    quantity, value=Decimal(found[-2].text[:2] + quantity.text), idiom=True
                )
        found.append(quantity if quantity.is_year or idiom else _with_bound(quantity, text))
    return found


def _scaled(value: Decimal, power: int) -> Decimal:
    return value.scaleb(power).to_integral_value() if power else value


def _as_start_of_range(first: Quantity, last: Quantity) -> Quantity:
    """In "5 to 8 million", the five is millions too."""
    if first.power or first.is_year or isinstance(first.value, str) or isinstance(last.value, str):
        return first
    value = _scaled(first.value, last.power)
    return dataclasses.replace(first, value=value, power=last.power) if value <= last.value else first


def _with_bound(quantity: Quantity, text: str) -> Quantity:
    start, end = quantity.start, quantity.start + len(quantity.text)
    words = _BOUND_BEFORE.search(text, max(0, start - 30), start) or _BOUND_AFTER.match(text, end)
    if words is None or words.lastindex is None:
        return quantity
    start, end, bound = min(start, words.start()), max(end, words.end()), list(_BOUND_SPELLINGS)
    if words.lastindex < 3 and (denial := _DENIED.search(text, max(0, start - 30), start)):
        start, bound = denial.start(), bound[1::-1]  # "do not take more than"
    return dataclasses.replace(
        quantity, bound=bound[words.lastindex - 1], phrase=text[start:end], start=start
    )


def _value(digits: str, decimal_comma: bool) -> Decimal | str:
    digits = "0" * digits.startswith(".") + re.sub(r"[ \u202f\u2009']", "", digits)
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
            for each in [year, *re.findall(r"\d+", match["more"] or "")]:  # "June 30, 2019 and 2018"
                number = MONTHS[match["month"]]
                found.append(Date(match[0], int(each) if each else None, number, int(day) if day else None))
    for match in _NUMERIC_DATE.finditer(text):
        year, month, day = match.group(1, 2, 3) if match[1] else match.group(6, 5, 4)
        found.append(Date(match[0], int(year), int(month), int(day)))
    return found
