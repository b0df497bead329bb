"""Where a claim's words part from its evidence. A reason puts them in “quotes”, and readers mark those."""

import difflib
import re

from research_engine.retrieval.words import terms

SHOWN_PHRASES = 3
SWAPPED_WORDS = 4
_WORD = re.compile(r"[^\W_](?:[\w'’%-]|[.,](?=\d))*")


def difference(claim: str, evidence: str) -> str:
    """A clause to follow the words "the evidence", or nothing if the claim has no word of its own."""
    known, own = terms(evidence), list(_WORD.finditer(claim))
    theirs = list(_WORD.finditer(evidence))
    mine, other = ([" ".join(sorted(terms(w[0]))) or w[0].lower() for w in words] for words in (own, theirs))
    added, swaps, matcher = [], [], difflib.SequenceMatcher(a=mine, b=other, autojunk=False)
    for kind, first, end, their_first, their_end in matcher.get_opcodes():
        novel = [word for word in own[first:end] if kind != "equal" and terms(word[0]) - known]
        if novel:
            added.append(claim[novel[0].start() : novel[-1].end()])
            if kind == "replace" and max(end - first, their_end - their_first) <= SWAPPED_WORDS:
                swaps.append(evidence[theirs[their_first].start() : theirs[their_end - 1].end()])
    if len(added) == len(swaps) == 1 and terms(swaps[0]) - terms(claim):
        return f", which has “{swaps[0]}” for “{added[0]}”"
    longest = sorted(added, key=len)[-SHOWN_PHRASES:]
    return ", which lacks " * bool(added) + " and ".join(f"“{words}”" for words in added if words in longest)


def marked_parts(text: str, reason: str) -> list[str]:
    """The text in pieces, of which every second is something that the reason quotes."""
    phrases = sorted(re.findall("“([^“”]+)”", reason), key=len, reverse=True)
    spelled = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in phrases if phrase.strip())
    return re.split(rf"(?<!\w)({spelled})(?!\w)", text) if spelled else [text]
