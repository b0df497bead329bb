"""What stylesheets hide, strike out or raise on a desktop's screen."""

import collections
import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from research_engine.readers.looks import STYLED_AWAY

SCREEN_PIXELS = 1280
MOST_SHEETS = 20  # that one page links to or imports
MOST_CHARS = 3_000_000  # of them all
MOST_SIBLINGS = 500  # for each, `~` searches all those before it
MOST_STATES = 50  # of one class
MOST_RULES = 1000  # of those that name only what the page has; each is a search of the page

# The values that count, by property. Any other takes them back.
_LOOKS = {
    "display": ("none", "display:none"),
    "visibility": ("hidden|collapse", "display:none"),
    "font-size": ("0[a-z%]*", "display:none"),
    **dict.fromkeys(("left", "top", "text-indent"), (r"-(?:999|\d{4,})px|-\d{3,}r?em", "display:none")),
    "text-decoration": (".*line-through.*", "text-decoration:line-through"),
    "vertical-align": ("super|sub", "vertical-align:{}"),
}
_ANY_LOOK = re.compile(
    r"display|visibility|font-size|-\d{3}|line-through|vertical-align|@import|@layer", re.I
)
_SIBLING = re.compile("~(?!=)")
_DESKTOP = {"screen", "all", "and", "only", "orientation:landscape", "hover:hover", "pointer:fine"}
# What common scripts show once they have run.
_SCRIPTED = re.compile(r"\.(?:wow|elementor-invisible|no-?js)\b|cloak|[#.](?:read-?)?more\b")
_WIDTH = re.compile(r"(?:(min|max)-width:|width([<>])=?)(\d{1,5}(?:\.\d+)?)(px|r?em)")


@dataclass(frozen=True)
class _Rule:
    selector: str
    names: frozenset[str]  # the classes and ids that a page must have for it to match
    weight: tuple[bool, int, int, int]  # whether it is important, and its specificity
    property: str
    look: str  # empty if it takes one back
    layer: str = ""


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
    links = "link[rel~='stylesheet' i]:not([rel~='alternate' i], noscript *, [disabled])"
    for node in page.css(f"style:not(noscript *), {links}"):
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
            return term in _DESKTOP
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
    layers = {name: at for at, name in enumerate(dict.fromkeys(rule.layer for rule in rules if rule.layer))}
    rules = _lasting(rules)
    if not any(rule.look for rule in rules):
        return
    names = {f"#{node.attrs.get('id')}" for node in page.css("[id]")}
    names |= {f".{name}" for node in page.css("[class]") for name in (node.attrs.get("class") or "").split()}
    rules = [rule for rule in rules if rule.names <= names]
    contested = {rule.property for rule in rules if rule.look}
    rules = [rule for rule in rules if rule.property in contested][-MOST_RULES:]
    if any(_SIBLING.search(rule.selector) for rule in rules) and _has_long_lists(page):
        rules = [rule for rule in rules if not (rule.look and _SIBLING.search(rule.selector))]
        rules = [replace(rule, selector=_SIBLING.split(rule.selector)[-1]) for rule in rules]

    def rank(rule: _Rule) -> tuple[int, ...]:
        important, layer = rule.weight[0], layers.get(rule.layer, len(layers))
        return important, -layer if important else layer, *rule.weight

    winners: dict[tuple[int, str], tuple[Any, _Rule]] = {}
    for rule in sorted(rules, key=rank):
        with contextlib.suppress(SelectolaxError, ValueError):
            for node in page.css(rule.selector):
                if rule.look or rule.property == "visibility" or (node.mem_id, rule.property) in winners:
                    winners[node.mem_id, rule.property] = node, rule
    visible = [node for node, rule in winners.values() if rule.property == "visibility" and not rule.look]
    around_visible = _ancestors(visible)
    waiting = [(node, rule) for node, rule in winners.values() if rule.look]
    for node, rule in waiting:
        if rule.property == "visibility" and node.mem_id in around_visible:
            children = (child for child in node.iter() if child.is_element_node)
            waiting += [(child, rule) for child in children if (child.mem_id, rule.property) not in winners]
        else:
            _mark(node, rule)


def _lasting(rules: list[_Rule]) -> list[_Rule]:
    """Without those that hide only until a script, a click or the pointer changes an element's state."""
    states: dict[tuple[str, str], list[frozenset[str]]] = {}
    for rule in rules:
        if not rule.look and (len(rule.names) > 1 or ":" in rule.selector.replace("\\:", "")):
            for name in rule.names:
                states.setdefault((rule.property, name), []).append(rule.names)

    def is_lifted(rule: _Rule) -> bool:
        others = states.get((rule.property, min(rule.names, default="")), [])[:MOST_STATES]
        return bool(_SCRIPTED.search(rule.selector)) or any(rule.names <= names for names in others)

    return [rule for rule in rules if rule.look != "display:none" or not is_lifted(rule)]


def _has_long_lists(page: LexborHTMLParser) -> bool:
    children = collections.Counter(node.parent.mem_id for node in page.css("*") if node.parent)
    return max(children.values()) > MOST_SIBLINGS


def _ancestors(nodes: Iterable[Any]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        parent = node.parent
        while parent is not None and parent.mem_id not in found:
            found.add(parent.mem_id)
            parent = parent.parent
    return found


def _mark(node: Any, rule: _Rule) -> None:
    style = node.attrs.get("style") or ""
    if re.search(rf"(?<![\w-]){rule.property}\s*:", style) and not rule.weight[0]:
        return
    if rule.look != "display:none":
        node.attrs["style"] = f"{style};{rule.look}"
    elif rule.property != "font-size" or not any(child.is_element_node for child in node.iter()):
        node.attrs[STYLED_AWAY] = rule.property  # a size of 0 around other elements only closes their gaps


@functools.lru_cache(maxsize=16)  # the pages of a site share theirs
def _rules_in(sheet: str) -> tuple[_Rule, ...]:
    with contextlib.suppress(RecursionError):
        return tuple(_rules(tinycss2.parse_stylesheet(sheet, skip_comments=True)))
    return ()


def _rules(nodes: Iterable[Any]) -> Iterator[_Rule]:
    for node in nodes:
        if node.type == "qualified-rule":
            looks = dict(_looks(node.content))
            for selector in _selectors(node.prelude) if looks else ():
                names, specificity = _weighed(selector)
                for name, (important, look) in looks.items():
                    yield _Rule(tinycss2.serialize(selector), names, (important, *specificity), name, look)
        elif node.type == "at-rule":
            inner = _rules(tinycss2.parse_rule_list(node.content or [], skip_comments=True))
            if node.lower_at_keyword == "layer":  # its first mention gives it its rank
                names_given = (
                    tinycss2.serialize(node.prelude).strip() or f"@{node.source_line}:{node.source_column}"
                )
                layers = [name.strip().partition(".")[0] for name in names_given.split(",")]
                yield from (_Rule("", frozenset(), (False, 0, 0, 0), "", "", layer) for layer in layers)
                yield from (replace(rule, layer=layers[0]) for rule in inner)
            elif _holds(node, ""):
                yield from inner if _holds(node, "any") else (rule for rule in inner if not rule.look)


def _holds(group: Any, look: str) -> bool:
    """A container's size is not known, so its rules may only show."""
    kind, condition = group.lower_at_keyword, tinycss2.serialize(group.prelude).strip()
    return bool(
        (kind == "container" and not look)
        or (kind == "supports" and not condition.startswith("not"))
        or (kind == "media" and is_for_the_screen(condition))
    )


def _looks(content: Any) -> Iterator[tuple[str, tuple[bool, str]]]:
    for said in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if said.type == "declaration" and (name := said.lower_name.removesuffix("-line")) in _LOOKS:
            value, (counts, look) = tinycss2.serialize(said.value).strip().lower(), _LOOKS[name]
            yield name, (said.important, look.format(value) if re.fullmatch(counts, value) else "")
        elif said.type == "at-rule" and said.content:
            yield from (found for found in _looks(said.content) if _holds(said, found[1][1]))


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
