"""MathML and Office's equations on one line, such as `c = (a+b)/2`."""

import re
from typing import Any

from research_engine.readers.elements import name_of
from research_engine.readers.looks import SUPERSCRIPT

_UNSEEN = {"annotation", "annotation-xml", "mphantom", "none"}
_SIMPLE = re.compile(r"[\d.,]+|[^\W\d]|\([^()]*\)")


def linear(formula: Any) -> str:
    return " ".join(re.sub("[\u2061-\u2064]", " ", _linear(formula)).split())


def _linear(node: Any) -> str:
    name = name_of(node)
    if name in _UNSEEN or name.endswith("Pr"):
        return ""
    parts = [_linear(child) for child in node if not name_of(child).endswith("Pr")]
    first, second, third, *_ = *parts, "", "", ""
    match name:
        case "mfrac" | "f" if node.get("linethickness", "").startswith("0") or _set(node, "type") == "noBar":
            return f"{first} over {second}"
        case "mfrac" | "f":
            return f" {_grouped(first)}/{_grouped(second)} "  # apart, or 2¾ would be 23/4
        case "msup" | "sSup" | "mover" | "limUpp":
            return _grouped(first, base=True) + _power(second)
        case "msub" | "sSub" | "munder" | "limLow":
            return f"{first}_{_grouped(second)} "
        case "msubsup" | "sSubSup" | "munderover":
            return f"{first}_{_grouped(second)}{_power(third)}"
        case "msqrt":
            return f"√({''.join(parts)})"
        case "mroot" | "rad":
            base, degree = (first, second) if name == "mroot" else (parts[-1], "".join(parts[:-1]))
            return f"{_grouped(base)}^(1/{_grouped(degree)})" if degree else f"√({base})"
        case "nary":
            return f"{_set(node, 'chr') or '∫'}{f'_{_grouped(first)}' * bool(first)}{_power(second)} {third}"
        case "mfenced":
            return f"{node.get('open', '(')}{', '.join(parts)}{node.get('close', ')')}"
        case "d":
            return f"{_set(node, 'begChr', '(')}{', '.join(parts)}{_set(node, 'endChr', ')')}"
        case "acc" | "bar":
            return first + (_set(node, "chr") or ("\u0302" if name == "acc" else "\u0304"))
        case "mtable" | "m" | "eqArr" | "oMathPara":
            return "; ".join(parts)
        case "mtr" | "mr" | "mlabeledtr":
            return ", ".join(parts)
        case "func" | "mspace":
            return " ".join(parts) or " "
        case "t" | "mtext":
            return "".join(node.itertext())
    return (node.text or "").strip() + "".join(parts)


def _set(node: Any, setting: str, default: str = "") -> str:
    found = node.find(f"{{*}}{name_of(node)}Pr/{{*}}{setting}")
    return default if found is None else next(iter(found.values()), default)


def _grouped(text: str, *, base: bool = False) -> str:
    text = text.strip()
    return text if not text or _SIMPLE.fullmatch(text) or (base and text.isalpha()) else f"({text})"


def _power(text: str) -> str:
    if re.fullmatch(r"[-−+]?[0-9]+", text := text.strip()):
        return text.translate(SUPERSCRIPT)
    return f"^{_grouped(text)} " if text else ""
