"""Papers: their full text, what is known of them, their printed pages and their references."""

import io
import json
import shutil
import sqlite3
from pathlib import Path

import bibtexparser
import pytest
import rispy
from PIL import Image
from samples import ANSWER, BRIDGE, pdf, placed_pdf

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Lead, Source, Venue
from research_engine.readers.extract import doi_in
from research_engine.readers.pdf_print import print_pages
from research_engine.rendering import references
from research_engine.rendering.excerpts import excerpt
from research_engine.rendering.printed import marks
from research_engine.retrieval.index import Index
from research_engine.sources.papers import with_full_text

STATED = {
    "title": "Arches of the Velmora Bridge",
    "author": "Ek, Ann",
    "journal_title": "Journal of Spans",
    "volume": "12",
    "firstpage": "3",
    "lastpage": "19",
    "doi": "10.1234/spans.5",
    "publication_date": "2019/05/01",
    "pdf_url": "/paper.pdf",
}
LANDING = "<html>" + "".join(f'<meta name="citation_{k}" content="{v}">' for k, v in STATED.items())
LANDING += "<p>We study a bridge."
PAPER = pdf(
    "An opening page.",
    BRIDGE.replace(". ", ".\n"),
    "References\n\nWho designed the Velmora Bridge? Spans, 2001.",
)


@pytest.fixture
def journal(web):
    web.pages = {"/abs": ("Arches", LANDING), "/paper.pdf": ("", PAPER)}
    web.hits = lambda _: ["/abs"]
    return web


def test_a_landing_page_gives_its_pdf_and_says_what_it_is(ask, research, model, journal):
    result = ask().result
    (source,) = result["sources"]
    assert (source["location"], source["title"]) == (f"{journal.url}/paper.pdf", STATED["title"])
    assert (result["answer"], result["claims"][0]["citations"][0]["page"]) == (ANSWER, 2)
    assert "Ek, Ann, Journal of Spans, 2019" in result["report"] and "Spans, 2001" not in model.prompts[0]
    (entry,) = bibtexparser.parse_string(research("export", result["id"], "--format", "bib").out).entries
    assert (entry.entry_type, entry["journal"], entry["pages"], entry["doi"]) == (
        "article",
        "Journal of Spans",
        "3--19",
        STATED["doi"],
    )
    research("export", result["id"], "--out", "refs.csl.json")
    assert json.loads(Path("refs.csl.json").read_bytes())[0]["issued"] == {"date-parts": [[2019]]}


def test_a_paywalled_pdf_leaves_the_landing_page_and_a_note(research, journal):
    journal.pages["/paper.pdf"] = ("", "<html><p>Buy this article for 39 euros.")
    outcome = research("read", f"{journal.url}/abs")
    assert outcome.out == "We study a bridge.\n" and "paywall" in outcome.err


def test_the_search_s_open_pdf_is_read_where_the_publisher_refuses(ask, model, journal):
    hit = {"url": f"{journal.url}/shut", "title": "Arches", "pdf_url": f"{journal.url}/paper.pdf"}
    hit |= {"authors": ["Ann Ek"], "journal": "Spans", "volume": 12, "publishedDate": "2019-05-01T00:00:00"}
    working = journal.respond
    journal.respond = lambda x: x.reply({"results": [hit]}) if x.route == "/search" else working(x)
    (source,) = ask().result["sources"]
    assert (source["authors"], source["year"], source["venue"]["volume"]) == (["Ann Ek"], 2019, "12")


@pytest.mark.parametrize(("published_text", "kept"), [(BRIDGE * 3, "journal"), ("An abstract.", "preprint")])
def test_a_preprint_and_its_paper_are_one_source(published_text, kept):
    title, index = STATED["title"], Index()
    index.add(
        Document(
            "http://a.example/1",
            title.upper(),
            "Early words. " * 30,
            authors=("Ek, A.",),
            venue=Venue("arXiv", "preprint"),
        )
    )
    index.add(
        Document("http://b.example/2", title, published_text, authors=("Ann Ek",), venue=Venue("Spans"))
    )
    index.add(
        Document(
            "http://c.example/3", title, "Another's.", authors=("Bo Li",), venue=Venue("Arcs", "conference")
        )
    )
    assert [document.venue.kind for document in index.documents] == [kept, "conference"]


def test_ris_and_csl_part_names_as_a_reference_manager_needs():
    authors = ["Jan van der Berg", "Curie M", "World Health Organization", "Ek, Ann"]
    venue = Venue("Spans & {Arcs}", "conference", pages="3–19")
    sources = [Source(1, "50% of\nit", "http://a.example/", "", "", None, authors, 2019, venue=venue)]
    (entry,) = rispy.loads(references.to_ris(sources, "2031-01-02"))
    assert entry["authors"] == ["van der Berg, Jan", "Curie, M", "World Health Organization", "Ek, Ann"]
    assert (entry["type_of_reference"], entry["title"], entry["end_page"]) == ("CONF", "50% of it", "19")
    (item,) = json.loads(references.to_csl(sources, "2031-01-02"))
    assert item["author"][2] == {"literal": authors[2]} and item["type"] == "paper-conference"
    assert not bibtexparser.parse_string(references.to_bibtex(sources, "2031-01-02")).failed_blocks


def test_the_printed_page_is_in_the_run_folder_with_the_quote_s_place(journal, site, tmp_path):
    result = site.ended(site.begin())["result"]
    journal.stop()
    shutil.rmtree(tmp_path / "home/cache")
    cited = result["claims"][0]["citations"][0]
    printed = site.get(f"/api/runs/{result['id']}/sources/1/excerpt", params=cited).json()["printed"]
    picture, (box,) = (
        Image.open(io.BytesIO(site.get(printed["picture"]).content)).convert("L"),
        printed["marks"],
    )
    assert picture.size == (printed["width"], printed["height"]) and picture.crop(box).getextrema()[0] < 100
    assert picture.crop((0, 0, picture.width, box[1] - 2)).getextrema()[0] > 200  # it is the first line
    assert site.get(f"/api/runs/{result['id']}/sources/1/pages/1").status_code == 404


def test_a_row_is_marked_though_its_table_was_drawn_by_column():
    cells = [
        (50 + 150 * c, 100 + 14 * r, row[c])
        for c in range(2)
        for r, row in enumerate([("Askel", "95"), ("Dalen", "77")])
    ]
    (page,) = print_pages(placed_pdf(cells), [1, 9], None, lambda: None)
    (first,), (second,) = (marks(row, page.words) for row in ("| Askel | 95 |", "| Dalen | 77 |"))
    assert first[3] <= second[1] + 2 and second[2] - second[0] > 300
    assert marks("Words that are not there at all.", page.words) == []


@pytest.mark.parametrize(
    ("quote", "fragment"),
    [
        ("a b c d e f g h i j, well-k", "a%20b%20c%20d%20e,g%20h%20i%20j%2C%20well%2Dk"),
        ("| 7 | The old mill |", "The%20old%20mill"),
        ("It held 10⁴ germs a litre.", "germs%20a%20litre."),
    ],
)
def test_a_link_to_a_live_page_names_words_that_a_browser_can_find(quote, fragment):
    source = Source(1, "", "http://a.example/", "", "")
    assert excerpt(source, quote, 0, len(quote), None, 9).original == f"http://a.example/#:~:text={fragment}"


def test_a_zotero_folder_gives_its_records_and_not_its_snapshots_parts(research, tmp_path):
    for name, body in {
        "AB12CD34/x.pdf": PAPER,
        "EF56GH78/a.html": b"<p>A page.",
        "EF56GH78/a.js": b"a()",
    }.items():
        (file := tmp_path / "Zotero/storage" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body)
    with sqlite3.connect(tmp_path / "Zotero/zotero.sqlite") as db:
        db.executescript(
            """CREATE TABLE items AS SELECT 2 itemID, 'AB12CD34' key;
            CREATE TABLE itemAttachments AS SELECT 2 itemID, 1 parentItemID;
            CREATE TABLE itemData AS SELECT 1 itemID, 1 fieldID, 1 valueID;
            CREATE TABLE fields AS SELECT 1 fieldID, 'title' fieldName;
            CREATE TABLE itemDataValues AS SELECT 1 valueID, 'On Arches' value;
            CREATE TABLE itemCreators AS SELECT 1 itemID, 1 creatorID, 1 creatorTypeID, 0 orderIndex;
            CREATE TABLE creators AS SELECT 1 creatorID, 'Ann' firstName, 'Ek' lastName;
            CREATE TABLE creatorTypes AS SELECT 1 creatorTypeID, 'author' creatorType;"""
        )
    assert "1 part of a saved page" in research("ingest", "Zotero/storage", "--no-embed").err
    assert "On Arches" in research("library").out
    assert json.loads(research("read", "Zotero/storage/AB12CD34/x.pdf", "--json").out)["authors"] == [
        "Ek, Ann"
    ]


def test_an_obsidian_note_reads_as_it_is_shown(research, tmp_path):
    note = "---\naliases: [Span]\n---\n> [!warning] It sways.\n\nSee [[Ek#Life]]. ^a1b2c3\n\n![[photo.png]]\n"
    (tmp_path / "Velmora Bridge.md").write_text(note)
    document = json.loads(research("read", "Velmora Bridge.md", "--json").out)
    assert document["title"] == "Velmora Bridge"
    assert document["text"] == "- aliases: Span\n\nWarning: It sways.\n\nSee Ek › Life.\n"


def test_a_page_that_cannot_be_drawn_is_unreadable_whatever_the_fault(monkeypatch):
    monkeypatch.setattr(Image.Image, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(UnreadableError, match="cannot be drawn"):
        print_pages(pdf(BRIDGE), [1], None, lambda: None)


def test_a_doi_with_angle_brackets_is_read_whole():
    one, other = (f"10.1002/(SICI)1097-4571(199806)49:8<{n}::AID-ASI4>3.0.CO;2-0" for n in (693, 706))
    assert [doi_in(f"See {one}."), doi_in(f"<a>{other}</a>"), doi_in("<10.1000/a>")] == [
        one,
        other,
        "10.1000/a",
    ]


@pytest.mark.parametrize("times", [1, 30])
async def test_a_paywall_in_place_of_the_pdf_is_not_the_paper(times):
    async def read(url):
        return Document(url, "Sign in", "Purchase this article for $39.95. Access lasts 24 hours. " * times)

    lead = Lead(
        "https://a.example/x", "Eels at weirs", authors=("Hale",), full_text="https://a.example/x.pdf"
    )
    with pytest.raises(UnreadableError, match="403"):
        await with_full_text(UnreadableError("HTTP 403"), lead, read)
