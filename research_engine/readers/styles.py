"""What stylesheets hide, strike out or raise on a desktop's screen."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from research_engine.readers.looks import STYLED_AWAY

SCREEN_PIXELS = 1280
MOST_SHEETS = 20  # that one page links to or imports
MOST_CHARS = 3_000_000  # of them all
MOST_RULES = 1000  # of those that name only what the page has; each is a search of the page

# The values that count, by property. Any other takes them back.
_LOOKS = {
    "display": ("none", "display:none"),
    "visibility": ("hidden|collapse", "display:none"),
    "font-size": ("0[a-z%]*", "display:none"),
    **dict.fromkeys(("left", "top", "text-indent"), (r"-\d{3,}(?:px|r?em)", "display:none")),
    "text-decoration": (".*line-through.*", "text-decoration:line-through"),
    "vertical-align": ("super|sub", "vertical-align:{}"),
}
_ANY_LOOK = re.compile(r"display|visibility|font-size|-\d{3}|line-through|vertical-align|@import", re.I)
_WIDTH = re.compile(r"(?:(min|max)-width:|width([<>])=?)(\d{1,5}(?:\.\d+)?)(px|r?em)")


@dataclass(frozen=True)
class _Rule:
    selector: str
    names: frozenset[str]  # the classes and ids that a page must have for it to match
    weight: tuple[bool, int, int, int]  # whether it is important, and its specificity
    property: str
    look: str  # empty if it takes one back


def sheets_of(page: LexborHTMLParser, linked: Callable[[str], str]) -> list[str]:
    """In the order of the cascade. `linked` gives a sheet by its address, or nothing."""
    seen: set[str] = set()

    def loaded(address: str) -> Iterator[str]:
        if address and address not in seen and len(seen) < MOST_SHEETS:
            seen.add(address)
            yield from with_imports(linked(address), address)

    def with_imports(sheet: str, base: str) -> Iterator[str]:
        for address in imports_in(sheet, base):
            yield from loaded(address)
        yield sheet

    sheets: list[str] = []
    for node in page.css("style:not(noscript *), link[rel='stylesheet' i]:not(noscript *, [disabled])"):
        if is_for_the_screen(node.attrs.get("media") or ""):
            own = node.tag == "style"
            sheets += with_imports(node.text(), "") if own else loaded((node.attrs.get("href") or "").strip())
    return sheets


def imports_in(sheet: str, base: str) -> Iterator[str]:
    """They can only stand at a sheet's beginning."""
    opening = re.sub(r"/\*.*?(?:\*/|$)", "", sheet[:5000], flags=re.S)
    for address, media in re.findall(r"""@import\s*+(?:url\()?['"]?([^'")\s;]++)['"]?\)?([^;]*+)""", opening):
        with contextlib.suppress(ValueError):
            yield from [urljoin(base, address)] * is_for_the_screen(media)


def is_for_the_screen(media: str) -> bool:
    def holds(term: str) -> bool:
        if not (width := _WIDTH.fullmatch(term)):
            return term in ("screen", "all", "and", "only")
        pixels = float(width[3]) * (1 if width[4] == "px" else 16)
        return pixels <= SCREEN_PIXELS if (width[1] or width[2]) in ("min", ">") else pixels >= SCREEN_PIXELS

    for query in media.lower().split(","):
        terms = ["".join(term.strip("()").split()) for term in re.findall(r"\([^()]*\)|[\w-]+", query)]
        negated = terms[:1] == ["not"]
        if all(map(holds, terms[negated:])) != negated:
            return True
    return False


def apply(sheets: Iterable[str], page: LexborHTMLParser) -> None:
    """An element is marked with the look that wins the cascade."""
    rules: list[_Rule] = []
    room = MOST_CHARS
    for sheet in sheets:
        rules += _rules_in(sheet[:room]) if room > 0 and _ANY_LOOK.search(sheet) else ()
        room -= len(sheet)
    if not any(rule.look for rule in rules):
        return
    names = {f"#{node.attrs.get('id')}" for node in page.css("[id]")}
    names |= {f".{name}" for node in page.css("[class]") for name in (node.attrs.get("class") or "").split()}
    rules = [rule for rule in rules if rule.names <= names]
    contested = {rule.property for rule in rules if rule.look}
    rules = [rule for rule in rules if rule.property in contested][-MOST_RULES:]
    winners: dict[tuple[int, str], tuple[Any, _Rule]] = {}
    for rule in sorted(rules, key=lambda rule: rule.weight):
        with contextlib.suppress(SelectolaxError, ValueError):
            for node in page.css(rule.selector):
                if rule.look or (node.mem_id, rule.property) in winners:
                    winners[node.mem_id, rule.property] = node, rule
    for node, rule in winners.values():
        if rule.look:
            _mark(node, rule)


def _mark(node: Any, rule: _Rule) -> None:
    style = node.attrs.get("style") or ""
    if re.search(rf"(?<![\w-]){rule.property}\s*:", style) and not rule.weight[0]:
        return
    if rule.look != "display:none":
        node.attrs["style"] = f"{style};{rule.look}"
    elif rule.property != "font-size" or not any(child.is_element_node for child in node.iter()):
        node.attrs[STYLED_AWAY] = "1"  # a size of 0 around other elements only closes their gaps


@functools.lru_cache(maxsize=16)  # the pages of a site share theirs
def _rules_in(sheet: str) -> tuple[_Rule, ...]:
    return tuple(_rules(tinycss2.parse_stylesheet(sheet, skip_comments=True)))


def _rules(nodes: Iterable[Any]) -> Iterator[_Rule]:
    for node in nodes:
        if node.type == "qualified-rule":
            looks = dict(_looks(node.content))
            for selector in _selectors(node.prelude) if looks else ():
                names, specificity = _weighed(selector)
                for name, (important, look) in looks.items():
                    yield _Rule(tinycss2.serialize(selector), names, (important, *specificity), name, look)
        elif node.type == "at-rule" and node.content:
            kind, condition = node.lower_at_keyword, tinycss2.serialize(node.prelude).strip()
            if (
                kind == "layer"
                or (kind == "supports" and not condition.startswith("not"))
                or (kind == "media" and is_for_the_screen(condition))
            ):
                yield from _rules(tinycss2.parse_rule_list(node.content, skip_comments=True))


def _looks(content: Any) -> Iterator[tuple[str, tuple[bool, str]]]:
    for said in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if said.type == "declaration" and (name := said.lower_name.removesuffix("-line")) in _LOOKS:
            value, (counts, look) = tinycss2.serialize(said.value).strip().lower(), _LOOKS[name]
            yield name, (said.important, look.format(value) if re.fullmatch(counts, value) else "")


def _selectors(prelude: list[Any]) -> Iterator[list[Any]]:
    commas = [at for at, token in enumerate(prelude) if token == ","]
    for start, end in zip([-1, *commas], [*commas, len(prelude)], strict=True):
        yield prelude[start + 1 : end]


def _weighed(selector: list[Any]) -> tuple[frozenset[str], tuple[int, int, int]]:
    names, ids, classes, tags = set(), 0, 0, 0
    for before, token in zip([None, *selector], selector, strict=False):
        if token.type == "hash":
            names.add(f"#{token.value}")
            ids += 1
        elif token.type == "ident" and before == ".":
            names.add(f".{token.value}")
            classes += 1
        elif token.type == "[] block" or before == ":":
            classes += getattr(token, "lower_name", "") != "where"
        else:
            tags += token.type == "ident"
    return frozenset(names), (ids, classes, tags)
