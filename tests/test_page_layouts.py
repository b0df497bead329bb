"""What a page shows by its roles and stylesheets is what is read."""

import base64

import pytest
from conftest import need
from samples import word_file, zipped
from test_html import PROSE, site

from research_engine.core.settings import Settings
from research_engine.readers import read_bytes
from research_engine.readers.looks import HIDDEN
from research_engine.retrieval.passages import passages
from research_engine.sources.browser import find_chromium, render
from research_engine.sources.fetcher import Download, StatusError
from research_engine.sources.pages import Pages
from research_engine.sources.stylesheets import Stylesheets

ONE, TWO = "<p>It needs 4 oars.</p>", "<p>It needs 9 oars.</p>"
TABS = {
    "in order": f"""<ul role="tablist"><li role="tab">Skiff<li role="tab">Barge</ul>
        <div><div role="tabpanel">{ONE}</div><div role="tabpanel" hidden>{TWO}</div></div>""",
    "by id": f"""<div role="tablist"><button role="tab" aria-controls="a">Skiff</button>
        <button role="tab" aria-controls="b">Barge</button></div>
        <div id="b" style="display:none">{TWO}</div><div id="a">{ONE}</div>""",
    "by link": f"""<style>.pane{{display:none}} .pane.on{{display:block}}</style>
        <ul class="nav-tabs"><li><a href="#a">Skiff</a><li><a href="#b">Barge</a></ul>
        <div class="pane on" id="a">{ONE}</div><div class="pane" id="b">{TWO}</div>""",
    "by label": f"""<div class="tabbed-set"><input type="radio" checked><input type="radio">
        <div class="tabbed-labels"><label>Skiff</label><label>Barge</label></div>
        <div class="tabbed-content"><div class="tabbed-block">{ONE}</div><div class="tabbed-block">{TWO}</div>
        </div></div>""",
    "alternating": f"""<style>.tab-content{{display:none}}</style><div class="tab-set">
        <input type="radio" checked><label>Skiff</label><div class="tab-content">{ONE}</div>
        <input type="radio"><label>Barge</label><div class="tab-content">{TWO}</div></div>""",
    "with headings": f"""<ul role="tablist"><li role="tab">Skiff<li role="tab">Barge</ul>
        <div role="tabpanel"><h2>Oars</h2>{ONE}</div><div role="tabpanel" hidden><h2>Oars</h2>{TWO}</div>
        <h2>Care</h2>""",
}


def text_of(markup):
    return read_bytes(f"<html><body>{markup}".encode(), "a.html").text


@pytest.mark.parametrize("kind", TABS)
@pytest.mark.parametrize("on_a_site", [False, True])
def test_each_tab_s_label_stands_with_its_own_panel(kind, on_a_site):
    article = (
        f"<article><h1>Boats</h1>{PROSE}{TABS[kind]}<p>Every one of them is tarred each spring.</article>"
    )
    document = site(article) if on_a_site else read_bytes(article.encode(), "a.html")
    under = {p.quote: {"Skiff", "Barge"} & set(p.headings) for p in passages(document)}
    assert (under["It needs 4 oars."], under["It needs 9 oars."]) == ({"Skiff"}, {"Barge"})
    assert not under["Every one of them is tarred each spring."] and document.text.count("Skiff") == 1


def test_a_lone_panel_is_that_of_the_selected_tab():
    strip = '<div role="tablist"><b role="tab">Skiff</b><b role="tab" aria-selected="true">Barge</b></div>'
    assert text_of(f'{strip}<div role="tabpanel">{TWO}</div>') == "Barge\n\n    It needs 9 oars.\n"


def test_a_table_of_roles_is_a_table():
    def row(role, *cells):
        return '<div role="row">' + "".join(f'<i><b role="{role}">{c}</b></i>' for c in cells) + "</div>"

    rows = row("columnheader", "Boat", "Oars") + f'<div role="rowgroup">{row("gridcell", "Auk", 4)}</div>'
    assert text_of(f'<div role="grid">{rows}</div>') == "| Boat | Oars |\n| --- | --- |\n| Auk | 4 |\n"


def test_a_reading_never_breaks_up_its_word():
    assert text_of("<ruby>図<rp>(</rp><rt>と</rt><rp>)</rp>書<rt>しょ</rt></ruby>館") == "図書館\n"
    ruby = "<w:ruby><w:rt><w:r><w:t>と</w:t></w:r></w:rt>"
    ruby += "<w:rubyBase><w:r><w:t>図</w:t></w:r></w:rubyBase></w:ruby>"
    body = word_file(f"<w:p><w:r>{ruby}</w:r><w:r><w:t>書館</w:t></w:r></w:p>")
    assert read_bytes(body, "a.docx").text == "図書館\n"


FARES = '<h1>Fares</h1><p>It costs <b class="old x">5</b> <b id="new" class="x">7</b> crowns.</p>'


@pytest.mark.parametrize(
    "sheet",
    [
        ".old { display: none }",
        "/* b { display: none } */ p > .old, .other { visibility: hidden }",
        "#new { display: inline } .x { display: none }",
        ".old { display: none !important } p b.x { display: inline }",
        "@media print { #new { display: none } }"
        "@media screen and (min-width: 40em) { .old { display: none } }",
        "@media (max-width: 600px) { #new { display: none } } @layer a { .old { font-size: 0 } }",
        ".old { position: absolute; left: -9999px } #new::after, #new:hover { display: none }",
        ".old { text-decoration: line-through }",
    ],
)
def test_what_a_stylesheet_hides_on_a_screen_is_not_read(sheet):
    assert text_of(f"<style>{sheet}</style>{FARES}") == "# Fares\n\nIt costs 7 crowns.\n"


def test_a_page_that_is_hidden_until_its_script_has_run_is_read():
    assert "gate 4" in text_of(f'<style>.app{{display:none}}</style><div class="app">{PROSE}</div>')


LINKED, HIDING = f'<html><link rel="stylesheet" href="s/a.css?v=1">{FARES}', ".old{display:none}"


def book(chapter, sheets):
    item = '<item id="c" href="c.xhtml" media-type="application/xhtml+xml"/>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="in/c.opf"/></container>',
            "in/c.opf": f'<package><metadata/>{item}<itemref idref="c"/></package>',
            "in/c.xhtml": chapter,
            **{f"in/{name}": sheet for name, sheet in sheets.items()},
        }
    )


def test_a_chapter_takes_only_the_stylesheets_that_it_links_to():
    sheets = {"s/a.css": '@import "b.css";', "s/b.css": HIDING, "cover.css": "#new{display:none}"}
    assert "It costs 7 crowns." in read_bytes(book(LINKED, sheets), "a.epub").text
    assert "It costs 5 7 crowns." in read_bytes(book(FARES, sheets), "a.epub").text


def test_a_saved_page_s_stylesheets_are_found_beside_it(tmp_path):
    (tmp_path / "s").mkdir()
    (tmp_path / "s/a.css").write_text('@import url("b.css");')
    (tmp_path / "s/b.css").write_text(HIDING)
    packed = zipped({"in/a.html": LINKED, "in/s/a.css": HIDING})
    for body, name in (
        (LINKED.encode(), str(tmp_path / "a.html")),
        (packed, "a.zip"),
        (book(LINKED, {"s/a.css": HIDING}), "a.epub"),
    ):
        assert "It costs 7 crowns." in read_bytes(body, name).text
    assert "5 7" in read_bytes(LINKED.encode(), f"http://a.example{tmp_path}/a.html").text


@pytest.mark.parametrize(("count", "noted"), [(6, 0), (7, 1)])
async def test_stylesheets_past_the_limit_are_noted(count, noted):
    async def fetch(url):
        return Download(url, b"", "text/css")

    links = "".join(f'<link rel="stylesheet" href="{n}.css">' for n in range(count)).encode()
    found, notes = await Stylesheets().of(Download("http://a.example/", links, "text/html"), links, fetch)
    assert (len(found), len(notes)) == (6, noted)


async def test_a_site_s_stylesheets_are_fetched_once_and_a_missing_one_hides_nothing():
    sheets, asked = (
        {
            "/s/a.css?v=1": '@import "gone.css"; @import "//b.example/c.css"; @import "b.css";',
            "/s/b.css": HIDING,
        },
        [],
    )

    async def fetch(url):
        asked.append(path := url.removeprefix("http://a.example"))
        if path not in sheets:
            raise StatusError("not found", 404)
        return Download(url, sheets[path].encode(), "text/css")

    page, known = Download("http://a.example/a", LINKED.encode(), "text/html"), Stylesheets()
    for _ in range(2):
        found, notes = await known.of(page, page.body, fetch)
        assert notes == ()
        assert "It costs 7 crowns." in read_bytes(page.body, page.url, stylesheets=found).text
    assert asked == ["/s/a.css?v=1", "/s/gone.css", "http://b.example/c.css", "/s/b.css"]


@pytest.mark.parametrize(("name", "line_end"), [("a.mht", "\r"), ("a.mht", " \n"), ("download", "\r\n")])
def test_a_page_that_was_saved_as_one_file_is_decoded(name, line_end):
    page = base64.encodebytes(LINKED.replace("crowns", "€").encode("cp1252")).decode()
    saved = f"""From: <Saved by Blink>\nContent-Type: multipart/related; boundary="b"\n
--b\nContent-Type: text/html; charset=windows-1252\nContent-Transfer-Encoding: base64
Content-Location: http://a.example/a\n\n{page}
--b\nContent-Type: text/css\nContent-Location: http://a.example/s/a.css?v=1\n\n{HIDING}\n--b--\n"""
    assert read_bytes(saved.replace("\n", line_end).encode(), name).text == "# Fares\n\nIt costs 7 €.\n"


def test_answers_are_no_comments():
    def post(names, author, text, more=""):
        return (
            f'<div {names}><div class="post-text"><p>{text}</div><i class="author">{author}</i>{more}</div>'
        )

    remark = post('class="comment"', "Cy", "Thanks.")
    document = site(
        f"<main><h1>Why E41?</h1>{PROSE}"
        + post('class="answer accepted-answer"', "Ann", "Swap the leads.", remark)
        + post('itemprop="suggestedAnswer"', "Bo", "Buy another.")
    )
    assert [(p.quote, p.headings, document.place_at(p.start)) for p in passages(document)][-3:] == [
        ("Swap the leads.", ("Answers", "Accepted answer by Ann"), "accepted answer by Ann"),
        ("Buy another.", ("Answers", "Answer by Bo"), "answer by Bo"),
        ("Thanks.", ("Comments", "Comment by Cy"), "comment by Cy"),
    ]


def test_the_menu_and_motto_above_a_text_are_not_its_words_but_a_list_of_links_within_it_is():
    links = "".join(
        f'<li><a href="/{name}">{name}</a>' for name in ("Download", "Support", "Purchase", "About")
    )
    text = text_of(f"<div><p>Row. Rest.</p><ul>{links}</ul></div><h1>Oars</h1><ul>{links}</ul><pre>row</pre>")
    assert text.startswith("# Oars\n\n- Download")


@pytest.mark.real
async def test_what_a_script_s_own_rules_hide_is_not_read():
    need(find_chromium(Settings()), "Chromium")
    script = (
        "document.head.appendChild(document.createElement('style')).sheet.insertRule('.old{display:none}')"
    )
    page = Download("http://127.0.0.1/", f"{FARES}{PROSE}<script>{script}</script>".encode(), "text/html")

    async def refuse(url):
        raise StatusError("not found", 404)

    assert "It costs 7 crowns." in read_bytes(await render(page, refuse, Settings.load()), "a.html").text


async def test_what_a_web_page_s_linked_stylesheet_hides_is_not_read(serve):
    sheet, page = (HIDING, 200, "text/css"), (LINKED, 200, "text/html")
    ours = serve(lambda exchange: exchange.reply(*(sheet if ".css" in exchange.route else page)))
    assert "It costs 7 crowns." in (await Pages(Settings.load()).read(f"{ours.url}/a", typed=True)).text


async def test_a_stylesheet_on_another_host_that_fails_once_is_noted_and_tried_again(serve, monkeypatch):
    statuses = [503, 200]
    cdn = serve(lambda exchange: exchange.reply(HIDING, statuses.pop(0), "text/css"))
    markup = f'<html><link rel="stylesheet" href="{cdn.url}/a.css">{FARES}{PROSE}'
    page = serve(lambda exchange: exchange.reply(markup))
    refused = await Pages(Settings.load()).read(page.url, typed=True)
    assert "not a public address" in refused.notes[0]
    monkeypatch.setenv("FETCH_ALLOW_HOSTS", cdn.host)
    pages = Pages(Settings.load())
    first, second = [await pages.read(page.url, typed=True) for _ in range(2)]
    assert ("5 7" in first.text, "503" in first.notes[0]) == (True, True)
    assert ("It costs 7 crowns." in second.text, second.notes) == (True, (HIDDEN,))


@pytest.mark.parametrize(
    "sheet",
    [
        ".wow{visibility:hidden}",
        ".a{display:none} .a.open{display:block}",
        ".a{display:none} .a:target{display:block}",
        ".box .a{visibility:hidden} .box:hover .a{visibility:visible}",
        ".a{position:relative;top:-120px}",
        ".a{display:none} @media (orientation:landscape) and (hover:hover){.a{display:block}}",
        r".a{display:none} .md\:block{@media (width >= 48rem){display:block}}",
        ".a{@media print{display:none}}",
        ".a{display:none} @container (min-width:400px){.a{display:block}}",
        "@container (max-width:400px){.a{display:none}}",
        "@layer low,high; @layer high{p{display:block}} @layer low{div .a{display:none}}",
        "p{display:block} @layer low{.a{display:none}}",
        ".box{visibility:hidden} .a{visibility:visible}",
        pytest.param("@media all{" * 1500 + ".b{display:none}" + "}" * 1500, id="deep"),
    ],
)
def test_what_a_reader_can_see_is_kept(sheet):
    markup = f'<style>{sheet}</style><div class="box"><p class="a wow md:block">It needs 4 oars.</div>'
    assert text_of(markup) == "It needs 4 oars.\n"


def test_only_the_visible_child_of_an_invisible_box_is_read_and_a_note_says_so():
    markup = (
        f"<style>div{{visibility:hidden}} .a{{visibility:visible}}</style><div>{TWO}<p class=a>Row.</div>"
    )
    document = read_bytes(f"<html>{markup}".encode(), "a.html")
    assert (document.text, document.notes) == ("Row.\n", (HIDDEN,))
    assert not read_bytes(f"<html><nav hidden>Home</nav>{ONE}".encode(), "a.html").notes


@pytest.mark.parametrize(("count", "kept"), [(5, 1), (600, 601)])
def test_a_rule_that_searches_siblings_hides_nothing_in_a_long_list(count, kept):
    markup = "<style>p.a~p{display:none}</style><p class=a>Row." + "<p>Row." * count
    assert text_of(markup).count("Row.") == kept


@pytest.mark.parametrize("look", ['class="i"', 'style="visibility: hidden"'])
def test_an_invisible_cell_keeps_its_place(look):
    table = f"<table><tr><th>Boat<th>Out<th>In<tr><td>Auk<td {look}><b>0</b>1<td>14</table>"
    assert text_of(f"<style>.i{{visibility:hidden}}</style>{table}").endswith("| Auk |  | 14 |\n")


def test_a_hidden_row_of_roles_is_not_read():
    row = '<div role="row" {}><b role="cell">{}</b><b role="cell">4</b></div>'
    text = text_of(f'<div role="table">{row.format("hidden", "Tern")}{row.format("", "Auk")}</div>')
    assert "Auk" in text and "Tern" not in text


def test_an_opening_sentence_of_links_is_no_menu():
    links = '<p><a href="/a">Skiffs</a> tow <a href="/b">barges</a> and <a href="/c">rafts</a>.</p>'
    assert text_of(links + PROSE).startswith("Skiffs tow barges and rafts.")


def test_a_stylesheet_s_broken_address_costs_a_saved_page_nothing():
    head = "MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n"
    page = (
        f'Content-Location: http://a.example/\n\n<link rel=stylesheet href="http://[x/a.css">{ONE}\n--b--\n'
    )
    assert read_bytes((head + page).encode(), "a.mhtml").text == "It needs 4 oars.\n"
