"""Words that take back or weaken what follows them: negations, doubts, hearsay, plans and conditions."""

import re
from collections.abc import Sequence

from research_engine.retrieval.words import STOP_WORDS, overlap, stem, terms, tokens

_NEGATION = re.compile(  # not the name of an option, as in --no-tags
    r"\b(?:(?<!whether or )not(?! only| just)|(?!(?<=[-\[])no-)no(?!\.)|never|neither|nor|none|"
    r"cannot|without|nicht|kein\w*|nie|niemals|ohne)\b|n['’]t\b",
    re.I,
)
_IMPLIED_NEGATION = re.compile(
    r"\b(?:un(?!d|i[tovq]|til)\w{4,}|non-?\w+|i[nm](?:poss|mut|val|cap|suff|corr|act|compat|elig)\w+|\w{3,}less|"
    r"lack\w*|fail\w*|declin\w+|refus\w+|den[iy]\w+|prevent\w*|forbid\w*|prohibit\w*|avoid\w*|except|exclud\w+|"
    r"reject\w*|defeat\w*|ceas\w+|cancel\w*|"
    r"absen\w+|instead|rather|only|free|nothing|little|disallow\w*|disabl\w+|zero|false)\b",
    re.I,
)
_DOUBT = (
    r"(?<![Yy]ou )(?:may|might|could)(?! only| (?:\w+ ){0,2}be (?:better|best))|"
    r"possibly|perhaps|probably|potentially|(?<!most )likely|"
    r"(?:seem|appear)(?:s|ed)? to"
)
_HEARSAY = (
    r"allegedly|reportedly|supposedly|accused of|(?:allegation|accusation|rumou?r)s? (?:that|of)|"
    r"(?:alleg|claim|suspect|fear|speculat|believ|suggest|argu|insist|contend|assert|hop|predict|hypothesi[sz])"
    r"(?:e|es|s|ed)? that|(?:said|thought|rumou?red|alleged|claimed|believed|reputed) to|blamed for"
)
_PLAN = (
    r"(?:plan(?:s|ned|ning)?|intend(?:s|ed|ing)?|expect(?:s|ed|ing)?|hop(?:e|es|ed|ing)|aim(?:s|ed|ing)?|"
    r"propos(?:e|es|ed|ing)|scheduled|slated|projected|forecast|threaten(?:s|ed)|seek(?:s|ing)?) to|"
    r"(?:planned|scheduled|slated|expected) for|(?:projected|forecast|anticipated)(?= an? )"
)
_NOT_ALWAYS = (
    r"often|usually|normally|typically|generally|commonly|frequently|traditionally|sometimes|rarely|seldom|"
    r"[Oo]ne of the (?:most|\w+est)"
)
_ANY_SHARE = re.compile(
    rf"\b(?:{_NOT_ALWAYS}|tend\w*|most\w*|many|some|among|main\w*|common|usual|typical|normal|rare|one of|"
    r"by default)\b",
    re.I,
)
_HEDGE = re.compile(
    rf"\b(?:{_DOUBT}|{_HEARSAY}|(?P<share>(?<!more )(?<!how )(?:{_NOT_ALWAYS}))|(?P<plan>{_PLAN}|will))\b"
)
# A manual says "will" of what always happens, so it is a plan only against a claim about the past.
_PAST = re.compile(r"\b(?:was|were|(?:19|20)\d\d)\b")
_ANY_HEDGE = re.compile(
    r"\b(?:(?:may|maybe|might|can|cannot|could|would|should)\b|"
    r"possib|perhaps|probab|potential|likel|alleg|report|suppos|claim|"
    r"suspect|fear|speculat|believ|belief|suggest|said|say|thought|think|rumo|accord|allow|option|risk|able|"
    r"argu|insist|contend|assert|hop[ei]|predict|indicat|expect|seem|appear|apparent|accus|reput|view|"
    r"hypothes|chance|some\b|sometimes|others\b|blame|consider|maintain|held|permitted|entitle)\w*",
    re.I,
)
_ANY_PLAN = re.compile(
    r"\b(?:will|plan|inten[dt]|aim|propos|schedul|slated|project|forecast|threat|seek|sought|anticipat|goal|"
    r"mean[ts]|want|target|design|purpose|attempt|tr(?:y|ies|ied)|(?:due|set|is|are|was|were|out) to)\w*",
    re.I,
)
# "It fails to keep the owners" denies one thing. "It fails" denies all.
_DENIES_ONE_THING = re.compile(r"\b(?P<verb>fail|refus|ceas|declin)(?:e|e?s|ed|ing)? to\b")
_CLAUSE_END = re.compile(
    r"[;:.](?:\s|$)|[)\n]|, (?:and|so|with|who|as) |,? (?:but|while|whereas|because|although|which) "
)
_INSERTED = re.compile(r", [^,.]+,")  # "may, in dry years, fail"
_PAUSE = re.compile(r", | \(| and ")
_IN_AN_ASIDE = re.compile(
    r"\b(?:who|which|that|if|when|although|though|while|because|since|unless)\b[^,.;]*$", re.I
)
_CONDITION = re.compile(
    r"(?<!\w)(?<!even )(?<!as )(?:if|unless|as long as|provided that|only when|in (?:some|certain) \w+)\b"
    r"(?! not\b| you (?:want|need|wish|would like))",
    re.I,
)
_ANY_CONDITION = re.compile(
    r"\b(?:if|unless|when|where|only|some|certain|case|without|otherwise|provided)\b", re.I
)
_SCOPE_CHARS = 200
_SHOWN_WORDS = 4


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def lost_negation(claim: str, evidence: str) -> str | None:
    if is_negated(claim) and not (is_negated(evidence) or _IMPLIED_NEGATION.search(evidence)):
        return "the evidence has no such negation"
    asserted = terms(claim)
    if not (is_negated(claim) or _IMPLIED_NEGATION.search(claim)):
        for found in _NEGATION.finditer(evidence):
            governed, only_there = _scope(found, evidence)
            if governed and asserted.issuperset(governed[:2]) and governed[0] in only_there:
                return f"the source negates it: “{_opening(found, evidence)}”"
    for found in _DENIES_ONE_THING.finditer(evidence):
        outright = re.compile(rf"\b{found['verb']}(?:e|e?s|ed|ing)?\b(?! to\b)")
        denied = _scope(found, evidence)[1]
        if outright.search(claim) and not outright.search(evidence) and denied and not denied & asserted:
            return f"the source only says “{_opening(found, evidence)}”"
    return None


def lost_hedge(claim: str, evidence: str) -> str | None:
    asserted = terms(claim)
    for found in [] if _is_hedged(claim, evidence) else _HEDGE.finditer(evidence):
        if (found[0] == "will" and not _PAST.search(claim)) or (found["share"] and _ANY_SHARE.search(claim)):
            continue
        governed, only_there = _scope(found, evidence)
        taken = asserted & only_there
        telling = any(word[0].isdigit() or word == governed[0] for word in taken)
        if len(taken) + telling > 1 and not (found["plan"] and _ANY_PLAN.search(claim)):
            return f"the source only says “{_opening(found, evidence)}”"
    return None


def lost_condition(claim: str, sentences: Sequence[str]) -> str | None:
    """The claim is taken from a sentence that sets a condition, and keeps nothing of that."""
    asserted = terms(claim)
    source = max(sentences, key=lambda sentence: len(asserted & terms(sentence)))
    for found in [] if _ANY_CONDITION.search(claim) else _CONDITION.finditer(source):
        condition = re.split(r"[,;:)]|\.(?: |$)| then ", source[found.end() :][:_SCOPE_CHARS])[0]
        rest = terms(source.replace(found[0] + condition, " "))
        if (own := terms(condition) - rest) and not own & asserted and overlap(asserted, rest) > 0.5:
            return f"the source only says so “{' '.join([found[0], *condition.split()[: 2 * _SHOWN_WORDS]])}”"
    return None


def _scope(qualifier: re.Match[str], evidence: str) -> tuple[list[str], frozenset[str]]:
    """The stems that a qualifier governs, in order, and those of them that stand nowhere else."""
    scope = _rest_of_clause(qualifier, evidence)
    governed = [stem(token) for token in tokens(scope) if token not in STOP_WORDS]
    return governed, frozenset(governed) - terms(evidence.replace(qualifier[0] + scope, " "))


def _rest_of_clause(qualifier: re.Match[str], evidence: str) -> str:
    """A hedge reaches past a comma, unless it stands in an aside. A negation does not."""
    rest = evidence[qualifier.end() : qualifier.end() + _SCOPE_CHARS]
    if inserted := _INSERTED.match(rest):
        return inserted[0] + _PAUSE.split(_CLAUSE_END.split(rest[inserted.end() :])[0])[0]
    rest = _CLAUSE_END.split(rest)[0]
    aside = _IN_AN_ASIDE.search(evidence, max(0, qualifier.start() - _SCOPE_CHARS), qualifier.start())
    return _PAUSE.split(rest)[0] if aside or qualifier.re is _NEGATION else rest


def _opening(qualifier: re.Match[str], evidence: str) -> str:
    before = re.split(r"\W", evidence[max(0, qualifier.start() - 12) : qualifier.start()])[-1]
    return " ".join(
        [before + qualifier[0], *_rest_of_clause(qualifier, evidence).split()[:_SHOWN_WORDS]]
    ).strip(",")


def _is_hedged(claim: str, evidence: str) -> bool:
    """In "it may lower the risk" and "it lowers the risk", the noun that both have is no hedge."""
    return any(
        word != "May"
        and not (re.match("risk|option|report|claim|view|chance", word) and f" {word}" in evidence)
        for word in _ANY_HEDGE.findall(claim)
    )
