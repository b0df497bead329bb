"""Pages that stand in front of the content: bot checks, consent walls, and shells that need a script."""

import re

from research_engine.core.records import Document

WALL_WORDS = 700  # a longer page has content of its own
THIN_CHARS = 200
MISSING_CHARS = 1000

_MISSING = re.compile(
    r"(?:(?:error|oops|sorry),? )?(?:404(?: error)?|"
    r"(?:404 )?(?:(?:page|file|article|content) )?not found(?: \(404\))?|nothing found|"
    r"(?:th(?:e|is|at) )?(?:requested )?page.{0,40} "
    r"(?:can.?t|cannot|could ?n.t|does ?n.t|is no longer|no longer|was not) "
    r"(?:be )?(?:found|exists?|available)|we (?:can.?t|cannot|could ?n.t) find.{0,30} page.{0,40}|"
    r"seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada|页面不存在)",
    re.I,
)

_BOT = re.compile(
    r"captcha|\b(?:ro)?bots?\b|\bhumans?\b|checking (?:your|if the site)|security (?:check|of your|service)|"
    r"unusual (?:traffic|activity)|automated|\bray id\b|ddos|access denied|been blocked|just a moment|"
    r"attention required|verif(?:y|ication|ying)|redirect|your browser|your (?:computer )?network|"
    r"javascript|this check|mensch|roboter|sicherheits(?:abfrage|überprüfung)|humain|验证",
    re.I,
)
_CONSENT = re.compile(
    r"cookie|consent|(?:accept|reject) all|privacy|personali[sz]ed|partners|personal data|"
    r"legitimate interest|before you continue|"
    r"your (?:choices|preferences|settings)|einwillig|zustimm|akzeptier|datenschutz|"
    r"personalisiert|consentement|accepter|aceptar",
    re.I,
)
# An article may say all of the above, but it neither speaks for the site nor gives its reader orders.
_BOT_DEMAND = re.compile(
    r"(?:verif\w{1,12}|confirm|prove|sure|know) (?:that )?you(?: are|['’]re) "
    r"(?:a |not a )?(?:human|real|(?:ro)?bot)|"
    r"are you a (?:human|robot)|checking (?:your browser|if the site)|unusual (?:traffic|activity) from your|"
    r"you were a bot|you have been blocked|complete the (?:security|captcha|challenge)|press (?:&|and) hold|"
    r"security of your connection|dass sie (?:ein mensch|kein roboter)|vous êtes (?:un )?humain|人机验证",
    re.I,
)
_CONSENT_DEMAND = re.compile(
    r"\bwe(?: and our[\w ]{1,30}|, [\w ]{1,30},)? (?:use|store|process)"
    r"[\w /]{0,30}(?:cookies|information|data)|"
    r"we (?:value|care about) your privacy|before you continue|wir (?:und unsere[\w ]{1,30} )?"
    r"(?:verwenden|nutzen) cookies|nous (?:et nos partenaires )?utilisons des cookies|utilizamos cookies",
    re.I,
)
_ASKS_FOR_CHOICE = re.compile(r"accept|agree|reject|consent|akzeptier|zustimm|einwillig|aceptar", re.I)
_DIRECT = re.compile(r"\b(?:you|your|we|our|please|sie|ihre?n?|wir|vous|nous|votre)\b|请", re.I)
_QUOTATION = re.compile(r"[“\"„«][^“”\"«»]{0,200}[”\"“»]")
_NEEDS_SCRIPT = re.compile(
    r"(?:enable|requires?|turn on|need|activate) javascript|javascript is|^loading", re.I
)


def wall_kind(document: Document) -> str | None:
    """What stands in the way, if most of the page is that, and speaks to the visitor."""
    if len(document.text) > WALL_WORDS * 7:
        return None
    text = _QUOTATION.sub("", document.text)
    sentences = [s for s in re.split(r"(?<=[.!?。])\s+|\n+", text) if s.strip()]
    if 3 * sum(len(s) for s in sentences if _DIRECT.search(s)) < len(text):
        return None
    for kind, subject, demands in (
        ("a bot check", _BOT, _BOT_DEMAND.search(f"{document.title} {text}")),
        ("a consent wall", _CONSENT, _CONSENT_DEMAND.search(text) and _ASKS_FOR_CHOICE.search(text)),
    ):
        if demands and 2 * sum(len(s) for s in sentences if subject.search(s)) > len(text):
            return kind
    return None


def is_missing(document: Document) -> bool:
    """A "not found" page that came with status 200. An article on such pages is longer."""
    if len(document.text) > MISSING_CHARS:
        return False
    heads = [document.title, document.text.partition("\n")[0]]
    parts = (part for head in heads for part in re.split(r" [-–—|·] |[.!:] ", head.strip("# ")))
    return any(_MISSING.fullmatch(part.strip(" .!")) for part in parts)


def is_thin(text: str) -> bool:
    return len(text) < THIN_CHARS or (len(text) < 3 * THIN_CHARS and is_placeholder(text))


def is_placeholder(text: str) -> bool:
    return bool(_NEEDS_SCRIPT.search(text)) or len(text) < 25
