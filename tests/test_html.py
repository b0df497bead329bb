"""What counts as a page's content."""

import pytest
from samples import BRIDGE

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages
from research_engine.sources.pages import Pages

PROSE = "".join(
    f"<p>In year {n} the keepers of the lock wrote down every boat that passed, with its cargo, its "
    f"master and the toll that it paid at gate {n}.</p>"
    for n in range(5)
)
MENU = "".join(f'<li><a href="/{n}">Section {n} of the site</a>' for n in range(30))


def site(content, head=""):
    page = f"""<!doctype html><title>The lock</title><script src="/a.js"></script>{head}
        <ul class="menu">{MENU}</ul>{content}<div class="sidebar"><p>Subscribe to our newsletter.</p></div>"""
    return read_bytes(page.encode(), "http://a.example/")


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        ('<aside class="warning"><p>Never swim here.</p></aside>', "Never swim here."),
        (
            '<div class="ad">Ad</div><div><div class="part"><p>It shut in 1990.</p></div></div>',
            "It shut in 1990.",
        ),
        (
            '<button aria-controls="x">Dogs?</button><div id="x" hidden>They go free.</div>',
            "Dogs?\n\nThey go free.",
        ),
        ('<div role="tabpanel" style="display:none"><p>It weighs 4 kg.</p></div>', "It weighs 4 kg."),
        ('<div class="buy"><span class="price">€12.50</span></div>', "€12.50"),
    ],
)
def test_what_an_extractor_misses_of_an_article_is_kept_and_the_site_is_not(more, kept):
    text = site(f'<article><h1>The lock</h1><div><div class="part">{PROSE}</div></div>{more}</article>').text
    assert kept in text and "gate 4" in text and "Section" not in text and "Subscribe" not in text


def test_comments_and_replies_stand_apart_under_their_authors():
    def comment(author, text, replies=""):
        signature = f'<div class="comment-author"><b class="fn">{author}</b> says:</div>'
        return (
            f'<li class="comment">{signature}<div class="comment-content"><p>{text}</div><ol>'
            f"{replies}</ol></li>"
        )

    thread = comment("Ann", "It leaks.", comment("Bo", "No longer.")) + comment("Cy", "Thanks.")
    document = site(f'<article>{PROSE}</article><ol id="comments">{thread}</ol>')
    said = [(p.quote, p.headings[-1:], document.place_at(p.start)) for p in passages(document)]
    assert said[4][2] == "" and said[5:] == [
        (text, (f"Comment by {name}",), f"comment by {name}")
        for name, text in (("Ann", "It leaks."), ("Bo", "No longer."), ("Cy", "Thanks."))
    ]


def test_a_thread_s_posts_are_its_content_and_teasers_are_not_posts():
    post = '<article class="message" data-author="{}"><div class="bbWrapper">{}</div></article>'
    teaser = '<div class="post"><h3><a href="/b">Read on</a></h3><i class="author">Di</i></div>'
    text = site(post.format("Ann", "Why E41?") + post.format("Bo", "Swap the leads.") + teaser * 2).text
    assert text.endswith("## Comment by Ann\n\nWhy E41?\n\n## Comment by Bo\n\nSwap the leads.\n")


@pytest.mark.parametrize(
    "page",
    [
        f'<div class="content">{PROSE}</div><div class="annex"><p>It ends.</div>',
        "<div><p>Open." * 600 + "<p>It ends.",
        "<!doctype html><title>T</title><nav>Home</nav><article><p>It ends.</article>",
        "<p>Early.</body></html><table>It ends.</table>",
    ],
    ids=["annex", "unclosed", "no body", "misplaced"],
)
def test_a_document_is_read_whole_as_a_browser_reads_it(page):
    assert read_bytes(page.encode(), "a.html").text.endswith("It ends.\n")


@pytest.mark.parametrize(
    ("head", "date", "year"),
    [
        ('<script>{"datePublished":"2002-01-05T","dateModified":"2031-03-04T"}</script>', "2031-03-04", 2002),
        ('<meta name="citation_date" content="2017/6/12">', "2017-06-12", 2017),
    ],
)
def test_a_page_s_date_is_its_last_change_and_its_year_the_first(head, date, year):
    document = site(PROSE, head)
    assert (document.date, document.year) == (date, year)


async def test_a_refresh_is_followed_under_the_address_rules_and_a_missing_page_is_unread(serve):
    other = serve(lambda exchange: exchange.reply(BRIDGE))
    moved = '<html><meta http-equiv="Refresh" content="0; URL={}"><p>It has moved.'
    pages = {
        "/old": moved.format("new"),
        "/new": BRIDGE,
        "/away": moved.format(other.url),
        "/loop": moved.format("loop"),
    }
    pages["/gone"] = "<html><title>Oops! That page can’t be found | Locks</title><p>Try the search."
    ours, reader = serve(lambda exchange: exchange.reply(pages[exchange.route])), Pages(Settings.load())
    assert (await reader.read(f"{ours.url}/old", typed=True)).location == f"{ours.url}/new"
    for route, reason in (("away", "not a public address"), ("loop", "lead on"), ("gone", "no such page")):
        with pytest.raises(UnreadableError, match=reason):
            await reader.read(f"{ours.url}/{route}", typed=True)
    assert not other.requests


def test_a_callout_mark_is_no_part_of_a_command():
    page = b"<h1>Undo</h1><pre>undo --soft   <b>&lt;1&gt;</b>\nredo</pre><pre>list &lt;2&gt;</pre>"
    text = read_bytes(page, "a.html").text
    assert "undo --soft\nredo" in text and "list <2>" in text


def test_a_menu_that_is_not_marked_as_navigation_is_no_part_of_a_manual():
    menu = '<div class="menu mainmenu"><ul><li><a href="/">Home</a><li><a href="/buy">Purchase</a></ul></div>'
    dishes = '<ul class="menu"><li>Eel pie, <a href="/eel">smoked</a></ul>'
    text = read_bytes(f"<html><body>{menu}{dishes}<pre>pump --stop</pre>".encode(), "page.html").text
    assert text == "- Eel pie, smoked\n\n```\npump --stop\n```\n"
