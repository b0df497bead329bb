"""Text on its way to and from a chat model."""

import re

# llama.cpp turns markers such as <|im_end|> or [INST] into control tokens wherever they stand.
_MARKER = re.compile(r"<(?=[|｜]|/?[\w:]+\|?>)|\[(?=/?[A-Z_]{4,}\])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DENSE = re.compile("[^\x00-/:-\u024f]")
_SHORTEST_LOOP, _LONGEST_LOOP = 12, 600
_SHORTEST_WORDLESS_LOOP = 100  # a table's rule or an indent repeats itself too


def defuse(text: str) -> str:
    """Text that cannot forge a turn, or make the server fail."""
    return _MARKER.sub(r"\g<0> ", _SURROGATE.sub("\ufffd", text))


def estimate_tokens(text: str) -> int:
    """Near enough for budgets: four Latin characters a token, and one for a digit or other script."""
    dense = len(_DENSE.findall(text))
    return (len(text) - dense) // 4 + dense + 1


def as_meant(reply: str) -> str:
    """Without reasoning, and with what it copied of defused text (`< name>`, `[ WARN]`) whole again."""
    return re.sub(r"(?<=<) (?=/?[\w:]+>)|(?<=\[) (?=/?[A-Z_]{4,}\])", "", without_reasoning(reply))


def without_reasoning(text: str) -> str:
    """Drop `<think>` blocks, including one that was never opened or never closed."""
    after = re.split(r"</think(?:ing)?>", text, flags=re.I)[-1]
    return re.split(r"<think(?:ing)?>", after, flags=re.I)[0].strip()


def cut_loop(text: str) -> str | None:
    """If the text ends with the same words three times over, the text without the last round."""
    for period in range(_SHORTEST_LOOP, min(_LONGEST_LOOP, len(text) // 3) + 1):
        repeats = text[-1] == text[-1 - period] and text.endswith(text[-period:] * 3)
        if repeats and (period >= _SHORTEST_WORDLESS_LOOP or any(map(str.isalnum, text[-period:]))):
            return text[:-period]
    return None
