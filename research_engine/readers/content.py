"""Which blocks of a page are its content. Trafilatura only chooses; the words are the page's own."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from research_engine.readers.elements import drop_all
from research_engine.readers.furniture import OPENS
from research_engine.readers.markup import HEADINGS, LABEL, Block, blocks_of

_MAIN = ("*[@role='main']", "main", "article", "*[@id='content' or @id='docContent']")
_TRAPPINGS = "descendant::*[self::footer[not(ancestor::blockquote)] or self::form[not(.//p or .//table)]]"
_PRICED = """(.. | descendant-or-self::*)[
    contains(@class, 'price') or contains(@class, 'Price') or @itemprop='price']"""
_IN_A_MENU = "ancestor-or-self::*[position() < 5][contains(@class, 'menu') or contains(@id, 'menu')]"
_DOCBOOK = re.compile("docbook|texinfo|makeinfo|doxygen|asciidoc|javadoc|rustdoc|pandoc", re.I)
_ESSENTIAL = re.compile(
    r"(?<![a-z])(?:warning|caution|danger|important|admonition|callout|note|tip|correction|appendix|"
    r"ingredients?|instructions?|directions|method|recipeingredient|recipeinstructions)(?![a-z])"
)
FEW_LINKS = 0.15  # of a document's text; a site's page has more
SENTENCE_WORDS = 8
MASTHEAD_PARTS = 4
MENU_LINKS = 3
MENU_ITEM_CHARS = 15
MOTTO_CHARS = 60
SHINGLE = 3
NEAR_BLOCKS = 2


def content_of(page: Any, *, scripted: bool) -> list[Block]:
    """Without a site's menu, which old pages do not mark as `nav`."""
    masthead = {inner for node in _masthead(page) for inner in node.iter()}
    blocks = [block for block in _content(page, scripted) if block.node not in masthead]
    return [
        b for b in blocks if not (b.linked >= len(b.text.removeprefix("- ")) and b.node.xpath(_IN_A_MENU))
    ]


def _masthead(page: Any) -> Iterator[Any]:
    """The links to other pages that stand above all of the text, with the motto beside them."""
    above = page.xpath("body[not(text()[normalize-space()])]/*")
    while len(above) == 1:  # a wrapper around the whole page
        above = [] if (above[0].text or "").strip() else list(above[0])
    for node in above[: min(MASTHEAD_PARTS, len(above) - 1)]:
        links = [a for a in node.iter("a") if not a.get("href", "#").startswith("#") and _letters(a)]
        linked = sum(map(_letters, links))
        words = _letters(node) - linked
        if words >= MOTTO_CHARS or next(node.iter("pre", "th", *HEADINGS), None) is not None:
            return
        is_prose = words and node.tag == "p"
        if len(links) >= MENU_LINKS and words < linked <= MENU_ITEM_CHARS * len(links) and not is_prose:
            yield node


def _letters(node: Any) -> int:
    return sum(map(str.isalnum, node.text_content()))


def _content(page: Any, scripted: bool) -> list[Block]:
    """Only the page of a site has boilerplate. A manual or a plain document is read whole."""
    main = next((found[0] for path in _MAIN if len(found := page.xpath(f"/descendant::{path}")) == 1), None)
    body = page.find("body")
    if body is None:
        return []
    if _is_manual(page, main):
        return _whole(body if main is None else main)
    blocks = list(blocks_of(body))
    if not scripted and _link_share(blocks) < FEW_LINKS:
        return _whole(body) if body.xpath(_TRAPPINGS) else blocks
    chosen = _chosen(page, blocks)
    return _with_the_missed(blocks, chosen) if chosen else _whole(body if main is None else main)


def _is_manual(page: Any, main: Any) -> bool:
    """Article extractors drop signatures, short definitions and small tables, which are a manual's point."""
    generator = page.xpath("string(//meta[@name='generator']/@content)")
    if _DOCBOOK.search(generator):
        return True
    if main is None:
        return bool(page.xpath("body/*[self::pre or self::dl or self::table[.//th]]"))
    return bool(
        re.search("sphinx|docutils|mkdocs", generator, re.I)
        or main.xpath("descendant::*[self::pre or self::dt[parent::dl] or self::th]")
    )


def _whole(content: Any) -> list[Block]:
    drop_all(content.xpath(_TRAPPINGS))
    return list(blocks_of(content))


def _link_share(blocks: Sequence[Block]) -> float:
    return sum(block.linked for block in blocks) / max(1, sum(len(block.text) for block in blocks))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.lower()))


def _shingles(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [words[at : at + SHINGLE] for at in range(max(1, len(words) - SHINGLE + 1))]


def _chosen(page: Any, blocks: Sequence[Block]) -> set[Block]:
    warnings.filterwarnings("ignore", "SOCKS support")  # for its own downloader, which we do not use
    import trafilatura

    article: Any = trafilatura.bare_extraction(page, include_comments=False, fast=True)
    pieces = [] if article is None else [_words(piece) for piece in article.body.itertext()]
    known = {*pieces, *_shingles(tuple(word for piece in pieces for word in piece))}
    found: dict[str, int] = {}  # of a text that stands twice, the later is the article's
    long = []
    for at, block in enumerate(blocks):
        shingles = _shingles(words := _words(re.sub(r"^\s*\d+\. ", "", block.text)))
        if words and 2 * sum(shingle in known for shingle in shingles) > len(shingles):
            is_long = len(words) >= SENTENCE_WORDS and block.node.tag not in HEADINGS
            found[block.text if is_long else f"\0{at}"] = at
            long += [block.text] * is_long
    places = sorted(found[text] for text in long)
    if not places:
        return {blocks[at] for at in found.values()}
    # A few words may match by chance anywhere, so they count only in or next to the article.
    first, last = places[0], places[-1]
    for at in sorted(found.values()):
        last = at if last < at <= last + NEAR_BLOCKS else last
    for at in sorted(found.values(), reverse=True):
        first = at if first - NEAR_BLOCKS <= at < first else first
    return {blocks[at] for at in found.values() if first <= at <= last}


def _with_the_missed(blocks: Sequence[Block], chosen: set[Block]) -> list[Block]:
    """Extractors miss the parts of a split article, boxes, panels and a price."""
    longest = max((block for block in blocks if block in chosen), key=lambda block: len(block.text))
    scope = next(
        iter(longest.node.xpath("(ancestor::main | ancestor::article | ancestor::*[@role='main'])[last()]")),
        None,
    )
    prose = {_setting(b) for b in chosen if len(b.text) > 100 and b.node.getparent().get("class")}
    said = {block.text for block in chosen}
    kept = set(chosen)
    for block in blocks:
        if block.text not in said and 2 * block.linked < len(block.text):
            line = [block.node, *block.node.iterancestors()]
            own = line[: line.index(scope)] if scope in line else []
            if any(map(_is_essential, own)) or (
                _setting(block) in prose and _is_sentence(block) and (own or scope is None)
            ):
                kept.add(block)
    kept.update(_price(blocks), _with_their_tabs(blocks, kept))
    added = kept - chosen
    kept.update(a for a, b in itertools.pairwise(blocks) if a.node.tag in HEADINGS and b in added)
    return [block for block in blocks if block in kept]


def _with_their_tabs(blocks: Sequence[Block], kept: set[Block]) -> list[Block]:
    """Tabs are kept together, each with its label, or one's words would pass for those of all."""
    sets = {
        block: {n.getparent() for n in (block.node, *block.node.iterancestors()) if LABEL in n.attrib}
        for block in blocks
    }
    wanted = {tabs for block in kept for tabs in sets[block]}
    return [block for block in blocks if sets[block] & wanted]


def _setting(block: Block) -> tuple[str | None, ...]:
    return block.node.tag, block.node.get("class"), block.node.getparent().get("class")


def _is_sentence(block: Block) -> bool:
    return bool(re.search(r"[.!?。][\"”’)]?$", block.text)) and 5 * block.linked < len(block.text)


def _is_essential(node: Any) -> bool:
    names = " ".join(node.get(name, "") for name in ("class", "role", "itemprop"))
    return OPENS in node.attrib or bool(_ESSENTIAL.search(names.lower()))


def _price(blocks: Sequence[Block]) -> list[Block]:
    """The first below the title. Those of other products come later."""
    title = next((at for at, block in enumerate(blocks) if block.node.tag == "h1"), len(blocks))
    for block in blocks[title + 1 : title + 15]:
        if re.search(r"\d", block.text) and len(block.text) < 100 and block.node.xpath(_PRICED):
            return [blocks[title], block]
    return []
