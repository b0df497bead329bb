"""The ways in which prose cites: links, numbers, notes, and authors with years. Each becomes a slot."""

import re
from collections.abc import Iterable, Sequence

from markdown_it.token import Token

from research_engine.auditing.references import LOWERED, URL, YEAR, References
from research_engine.checking.quantities import MONTHS
from research_engine.retrieval.words import STOP_WORDS

OURS = "\ue000\ue001\ue002"  # around a slot's number, and before a link's words
SLOT = re.compile("\ue000(\\d+)\ue001")
_RUN = "(?:[ ,;]*+\ue000\\d+\ue001)++"
SLOTS = rf"(?<![ ,;])(?:{_RUN}| ?\({_RUN}\))+"

_LINK = "\ue002[^\ue000\ue002]*\ue000\\d+\ue001"
_LINKS = rf"{_LINK}(?:[ ,;]*(?:and )?{_LINK}){{0,50}}+"
_POINTER = r"(?i:(?:sources?|see(?: also)?|refs?|via)\.?:? |[—–] ?)?"
# Links that may be no part of a sentence: in brackets of their own, or after its end.
_ASIDE = re.compile(
    rf"[(\[]{_POINTER}{_LINKS}[)\]]"
    rf"|(?:(?<=[.!?\ue001])|(?<=[.!?][\"”])|^) ?{_POINTER}{_LINKS}\.?(?=$| [^a-z(])"
)
_STATES = re.compile(  # but their words give a figure, or are a sentence
    r".*\ue002(?:[$€£]\d|[\d.,]+%)| ?\ue002(?:[^ \ue000]+ ){2,}[^ \ue000]+(?:\.\ue000|\ue000\d+\ue001\.)"
)
_ADDRESS = re.compile(rf"(?:(?<=\(){_POINTER}|<)?(?<!`)({URL})>?")
_NOTE = re.compile(r"\^\[[^\[\]]{0,500}\ue001[^\[\]]{0,500}\]")
_BARE_LINK = re.compile(  # its words only number it, or spell out its address
    r"\ue002 ?(?:[\[(]?\^?\d{1,3}[\])]?|[⁰¹²³⁴-⁹]+|source|link|https?:[^\s\ue000\ue002]+) ?(?=\ue000)", re.I
)
_NUMBERS = r"\d{1,4}(?: ?[,;–-] ?\d{1,4}){0,100}"
BRACKETED = re.compile(
    rf"\[\^([\w-]{{1,60}})\^?\]|(?<![a-z_]\w)\[(?i:sources? |cite: ?)?({_NUMBERS})"
    rf"(?:, pp?\. [\d–-]{{1,12}})?\]"
    rf"|\[(\d+)\](?=[.,;\[]|$)|(?<=[.,])\^\(?({_NUMBERS})[\^)]"
    r"|【(\d++)[^【】]*】|\ue200cite\ue202([^\ue200\ue201]*)\ue201"
)
_SPANNING = re.compile(r"(?<=\d)\] ?[–-] ?\[(?=\d)")  # [1]–[3]
# Not the power in 10² or m².
_RAISED = re.compile(
    r"(?:(?<=[^\W\d]{3})|(?<=[.,;:!?)”\"%])|(?<=\d{4}))[⁰¹²³⁴-⁹]{1,3}(?:(?:, ?|⁻)[⁰¹²³⁴-⁹]{1,3}){0,30}"
)
# What is left of a superscript in plain text: "It closed.2 It had carried cars 1, and vans."
_BARE = re.compile(
    r"(?<!\w)(?P<before>\w{1,40}[)”\"%]{0,2})(?:(?P<stop>[.!?][”\"]?)(?P<last>\d{1,3}(?:,\d{1,3}){0,30})"
    r"(?=$| (?P<next>[^\sa-z]\w*))| (?P<within>\d{1,3})(?=[,;:] |$))"
)
_ROUND = re.compile(rf"(?<= )\(({_NUMBERS})\)(?=[.,;]|$)")
_AUTHORS = r"(?:(?:van|von|de|der|den|di|la) ){0,2}[^\W\d_a-z][^();\d]{0,80}?"
_WORK = re.compile(
    rf"(?:(?:see|e\.g\.|cf\.|also),? ){{0,2}}({_AUTHORS}),? ({YEAR}(?:, {YEAR})*)(?:[,:] ?[^;]*)?"
)
_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]{6,400})[)\]]")
_NARRATED = re.compile(
    rf"\b([A-Z][\w'’-]{{1,30}}(?: (?:and|&) [A-Z][\w'’-]{{1,30}}| et al\.?)?)"
    rf"(?:['’]s)? \(({YEAR})(?:, [^()]{{1,20}})?\)"
)
_TAG = re.compile(
    r"<(/?)(a|b|i|u|p|br|em|img|div|span|strong|sup|sub|small|mark|cite|details|summary|center)\b", re.I
)
_HIDING = re.compile(r"display\s*:\s*none|\shidden\b", re.I)
_HREF = re.compile(r"href=[\"']([^\"']*)")


class Marks:
    """With `bare`, the report has no other kind of mark, so a number after a full stop may be one."""

    def __init__(self, references: References, *, bare: bool) -> None:
        self._references, self._bare = references, bare
        self._slots: list[tuple[str, ...]] = []

    def targets_in(self, text: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(target for n in SLOT.findall(text) for target in self._slots[int(n)]))

    def prose(self, tokens: Sequence[Token], *, cell: bool = False) -> str:
        """A link's words are kept only if they are part of the sentence, or begin a `cell`."""
        text = self._linked(tokens)
        text = text[1:] if cell and re.match(r"\ue002[^\[^]", text) else text
        text = _SPANNING.sub("-", _BARE_LINK.sub("\ue002", text))
        text = BRACKETED.sub(lambda mark: self._labels(mark[mark.lastindex or 0]), text)
        text = _ASIDE.sub(lambda aside: aside[0] if _STATES.match(aside[0]) else _slots_in(aside), text)
        text = _ADDRESS.sub(lambda url: self._slot([url[1]]), text.replace("\ue002", ""))
        text = _NOTE.sub(_slots_in, text)
        if self._references.labelled:
            text = _RAISED.sub(self._raised, text)
        if self._references.labelled and self._bare:
            text = _ROUND.sub(self._round, _BARE.sub(self._bare_number, text))
        if self._references.dated:
            text = re.sub(rf" \[[A-Z]{{2,8}}\](?=, {YEAR})", "", text)
            text = _NARRATED.sub(self._narrated, _IN_BRACKETS.sub(self._works, text))
        return text

    def sources(self, tokens: Sequence[Token]) -> tuple[str, ...]:
        """Of a cell that holds only sources, whose numbers and names need no brackets."""
        text = self.prose(tokens).strip()
        if re.fullmatch(_NUMBERS, text.translate(LOWERED)):
            return tuple(self._references.by_labels(text))
        return self.targets_in(text) or self.targets_in(_IN_BRACKETS.sub(self._works, f"({text})"))

    def _slot(self, targets: Iterable[str]) -> str:
        self._slots.append(tuple(targets))
        return f"\ue000{len(self._slots) - 1}\ue001"

    def _labels(self, labels: str) -> str:
        return self._slot(self._references.by_labels(labels.replace("\ue202", ",")))

    def _raised(self, mark: re.Match[str]) -> str:
        """Where the list has no entry 12, ¹² is two marks."""
        labels = mark[0].translate(LOWERED)
        return self._labels(",".join(labels) if labels.isdigit() and not self._are_listed(labels) else labels)

    def _round(self, mark: re.Match[str]) -> str:
        return self._labels(mark[1]) if self._are_listed(mark[1]) else mark[0]

    def _are_listed(self, numbers: str) -> bool:
        return all(number in self._references.labelled for number in re.findall(r"\d+", numbers))

    def _linked(self, tokens: Sequence[Token]) -> str:
        parts, address, hidden_by = list[str](), "", ""
        for token in tokens:
            tag = _TAG.match(token.content) if token.type == "html_inline" else None
            name = f"{tag[1]}{tag[2]}".lower() if tag else ""
            if hidden_by:
                hidden_by = "" if name == f"/{hidden_by}" else hidden_by
            elif name in ("span", "div") and _HIDING.search(token.content):
                hidden_by = name
            elif token.type == "link_open" or name == "a":
                address = str(token.attrGet("href") or "".join(_HREF.findall(token.content)[:1]))
                address = "" if address.startswith(("#", "mailto:")) else address
                parts.append("\ue002" * bool(address))
            elif token.type == "link_close" or name == "/a":
                parts.append(self._slot([address]) if address else "")
            elif token.type.endswith("break") or name == "br":
                parts.append(" ")
            elif token.type != "image" and not tag:
                parts.append(f"`{token.content}`" if token.type == "code_inline" else token.content)
        return "".join(parts).replace("[cite_start]", "")

    def _bare_number(self, found: re.Match[str]) -> str:
        word, numbers = found["before"], found["last"] or found["within"]
        is_a_year = bool(re.fullmatch(YEAR, word))
        if found["within"]:
            is_a_mark = is_a_year or (word.islower() and word not in STOP_WORDS)
        elif word[-1].isdigit():  # else a decimal
            is_a_mark = is_a_year or (found["next"] or "").lower() in STOP_WORDS
        else:
            is_a_mark = len(word) > 1
        if is_a_mark and self._are_listed(numbers):
            return f"{word}{found['stop'] or ''}{self._labels(numbers)}"
        return found[0]

    def _works(self, brackets: re.Match[str]) -> str:
        """One that the list lacks is a citation too, if it is spelled as one."""
        targets = []
        for part in brackets[1].split(";"):
            if not (work := _WORK.fullmatch(part.strip())) or work[1] in MONTHS:
                return brackets[0]
            for year in work[2].split(", "):
                found = self._references.by_author(work[1], year)
                if not found and (self._references.labelled or f", {year}" not in part):
                    return brackets[0]
                targets += found or [f"[{work[1]}, {year}]"]
        return self._slot(targets)

    def _narrated(self, work: re.Match[str]) -> str:
        targets = self._references.by_author(re.sub("['’]s$", "", work[1]), work[2])
        return work[0].rpartition(" (")[0] + self._slot(targets) if targets else work[0]


def _slots_in(found: re.Match[str]) -> str:
    return "".join(slot[0] for slot in SLOT.finditer(found[0])) + "." * found[0].endswith(".")
