"""An article's comments, a thread's posts and a question's answers, each with its author."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from research_engine.readers.elements import drop_all
from research_engine.readers.markup import HEADINGS, blocks_of, to_text
from research_engine.readers.text import one_line

Kind = Literal["comment", "answer", "accepted answer"]

_COMMENT = re.compile(r"(?:li-)?(?:comment|reply|comtr|usercomments)(?:[-_]*(?:\d+|item|entry|container))?")
_POST = re.compile(
    r"(?:forum|topic|crawler|accepted|suggested)?[-_]?(?:post|message|answer|discussionforumposting)(?:[-_]*(?:\d+|item))?"
)
_ANSWER = re.compile(r"(?:suggested)?[-_]?answer(?:[-_]*(?:\d+|item))?")
_ACCEPTED = re.compile(
    r"^(?:.*[-_])?(?:(?:accepted|best)[-_]?(?:answer|solution)|is[-_](?:accepted|solution))"
)
_AUTHOR = re.compile(
    r"^(?:.*[-_])?(?:author|user|username|hnuser|creator|poster|commenter)(?:[-_]*(?:name|link|details))?|fn"
)
_NAME = "descendant::*[@itemprop='name' or contains(@class, 'name') or @class='fn' or self::cite or self::a]"
_BODY = re.compile(
    r"(?:comment|reply|post|message|answer|js-post)[-_]*(?:content|body|text|copy)|content|body|text|commtext|bbwrapper|md|cooked"
)
_ASIDE = re.compile(
    r"^(?:.*[-_])?(?:meta|metadata|date|time|avatar|signature|actions|votes?|reply-link|reply)"
)
_CONTAINERS = """body/descendant::*[self::div or self::li or self::article or self::section or self::tr
    or self::shreddit-comment]
    [@class or @id or @itemprop or @itemtype or @author]"""


@dataclass(frozen=True)
class Comment:
    author: str
    text: str
    kind: Kind


def take_comments(page: Any) -> list[Comment]:
    """They leave the tree. A reply within a comment follows it."""
    nodes = [node for node in page.xpath(_CONTAINERS) if _is(node, _COMMENT) or _is(node, _POST)]
    nodes = [node for node in nodes if node.find(".//h1") is None and not node.xpath("ancestor::pre")]
    posts = [node for node in nodes if not _is(node, _COMMENT) and _is_post(node)]
    wanted = {post for post in posts if len(posts) > 1 or _is(post, _ANSWER) or _is(post, _ACCEPTED)} | {
        node for node in nodes if _is(node, _COMMENT)
    }
    comments, taken = [], []
    for node in reversed(nodes):
        if node in wanted and (comment := _comment(node)):
            comments.append(comment)
            node.clear(keep_tail=True)  # so that it is no part of the comment around it
            node.tag = "span"
            taken.append(node)
    drop_all(taken)
    return comments[::-1]


def _is(node: Any, pattern: re.Pattern[str]) -> bool:
    kind = node.get("itemtype", "").rpartition("/")[2]
    names = f"{node.get('class', '')} {node.get('id', '')} {node.get('itemprop', '')} {kind}"
    names += " comment" * (node.tag == "shreddit-comment")
    return any(map(pattern.fullmatch, names.lower().split()))


def _first(node: Any, pattern: re.Pattern[str]) -> Any:
    return next((inner for inner in node.iterdescendants() if _is(inner, pattern)), None)


def _is_post(node: Any) -> bool:
    """As opposed to a teaser, whose heading leads to another page."""
    links = (
        link.get("href", "#")
        for heading in node.iter(*HEADINGS)
        for link in heading.iter("a")
        if not (_is(link, _AUTHOR) or _is(heading, _AUTHOR))
    )
    return all("#" in link for link in links) and bool(
        node.get("data-author") or _first(node, _AUTHOR) is not None
    )


def _comment(node: Any) -> Comment | None:
    signed = next(iter(node.xpath(".//*[@itemprop='author']")), _first(node, _AUTHOR))
    author = node.get("data-author") or node.get("author", "")
    if signed is not None and not author:
        names = (one_line(name.text_content()) for name in [*signed.xpath(_NAME), signed])
        author = next(filter(None, names), "")
    among_comments = node.xpath("ancestor::*[contains(@id, 'comments') or contains(@class, 'comments')]")
    if not (author or among_comments) or node.find(".//textarea") is not None:
        return None
    body = _first(node, _BODY)
    body = node if body is None else body
    drop_all(
        [n for n in body.iterdescendants() if n is signed or n.tag in ("footer", "form") or _is(n, _ASIDE)]
    )
    for heading in list(body.iterdescendants(*HEADINGS)):  # or its text would leave its author's heading
        heading.tag = "p"
    for quoted in body.xpath(".//blockquote[not(ancestor::blockquote)][not(.//pre)]"):  # someone else's words
        words = one_line(to_text(blocks_of(quoted)))
        quoted.clear(keep_tail=True)
        quoted.text = f"Quoting: “{words}”"
    text = to_text(blocks_of(body)).strip()
    kind: Kind = "accepted answer" if _is(node, _ACCEPTED) else "answer" if _is(node, _ANSWER) else "comment"
    return Comment(one_line(author)[:80], text, kind) if text else None
