"""`research verify` of anyone's report."""

import json
import random
from pathlib import Path

import docx
import pytest
from cited_reports import ALSO, FALSE, LISTED, MILL, PAGE, STYLES, TRUE, assert_two_of_three, write_sources
from docx.oxml import parse_xml
from samples import ANSWER

from research_engine.auditing import reports
from research_engine.auditing.citations import cited_sentences

A, B = "http://a.example/x_(y)", "http://b.example/"


@pytest.fixture
def sources():
    write_sources()


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_citation_gives_the_same_audit(research, sources, style):
    Path("report.md").write_text(STYLES[style], encoding="utf-8")
    assert_two_of_three(research("verify", "report.md"))


def test_a_page_s_links_and_notes_are_followed(research, sources):
    Path("report.html").write_text(PAGE)
    assert_two_of_three(research("verify", "report.html"))


def test_word_s_hyperlinks_are_followed(research, sources):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for text, target in ((TRUE, "mill.md"), (ALSO, "weir.md"), (FALSE, "mill.md")):
        link = document.part.relate_to(
            target, docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, is_external=True
        )
        paragraph.add_run(f"{text} (")
        spaces = docx.oxml.ns.nsdecls("w", "r")
        paragraph._p.append(
            parse_xml(f'<w:hyperlink {spaces} r:id="{link}"><w:r><w:t>Archive</w:t></w:r></w:hyperlink>')
        )
        paragraph.add_run("). ")
    document.save("report.docx")
    assert_two_of_three(research("verify", "report.docx"))


@pytest.mark.parametrize(
    ("prose", "read"),
    [
        ("It covers 5 m² and 10² ha.1", "It covers 5 m² and 10² ha."),
        ("It rose to 3.2 GW by v.2 of the plan.1", "It rose to 3.2 GW by v.2 of the plan."),
        (
            "It carried carts 1, and no more than 2, at once.",
            "It carried carts, and no more than 2, at once.",
        ),
        ('It was built (see "Plan").1', 'It was built (see "Plan").'),
        ("It was built in 1874 (1).", "It was built in 1874."),
        ("It was built [1, p. 4].", "It was built."),
        ("It was built.[^1^]", "It was built."),
        ("[It was built in 1874](mill.md).", "It was built in 1874."),
        ("Output rose ([9% in 1880](mill.md)).", "Output rose (9% in 1880)."),
        ("It was built. — [Mills](mill.md)", "It was built."),
        ("[The mill](mill.md) was built (May 2011).", "The mill was built (May 2011)."),
    ],
)
def test_a_figure_is_not_taken_for_a_mark_nor_a_subject_for_a_source(prose, read):
    found = cited_sentences(f"It stands. {prose}{LISTED}")
    assert [(s.text, s.targets) for s in found] == [("It stands.", ()), (read, ("mill.md",))]


@pytest.mark.parametrize(
    ("report", "cited"),
    [
        (f"1. {TRUE} (Source: {A}).\n2. {ALSO}. {B}", [(f"{TRUE}.", A), (f"{ALSO}.", B)]),
        (f"## Key sources\n\n- {TRUE} ([Ode, 2011]({B})).", [(f"{TRUE}.", B)]),
        (f"{TRUE} [1]–[2].\n\nSources\n[1] Ode,\nMills,\n{B}\n[2] Ibid.", [(f"{TRUE}.", B)]),
        (
            f"{TRUE}[1].\n\nCitations:\n[1] {A}\n\n---\n\n{ALSO}[1].\n\nCitations:\n[1] {B}",
            [(f"{TRUE}.", A), (f"{ALSO}.", B)],
        ),
        (
            f"| Place | Built |\n|-|-|\n| [Mill]({A}) | 1874 |\n| Weir | [960]({B}) |",
            [("Mill, Built: 1874", A), ("Weir, Built: 960", B)],
        ),
    ],
)
def test_what_looks_like_a_list_of_sources_hides_no_claim(report, cited):
    assert [(s.text, *s.targets) for s in cited_sentences(report)] == cited


def test_a_section_on_sources_of_another_kind_is_audited():
    found = cited_sentences(f"## Energy sources\n\n{TRUE} [1].\n\n1. {ALSO} [2].{LISTED}\n\nAsk me for more.")
    assert [s.targets for s in found] == [("mill.md",), ("weir.md",), ()]


def test_an_author_that_the_list_lacks_is_named_and_a_doi_is_an_address():
    text = f"{TRUE} (Ode, 2011; Lim, 2012). Ode (2011) says so."
    text += "\n\n## References\n\n- Ode, K. (2011). doi:10.1000/a."
    paper = "https://doi.org/10.1000/a"
    assert [(s.text, s.targets) for s in cited_sentences(text)] == [
        (f"{TRUE}.", (paper, "[Lim, 2012]")),
        ("Ode says so.", (paper,)),
    ]


def test_no_sentence_is_lost_or_takes_its_neighbour_s_source_however_the_styles_are_mixed():
    chance = random.Random(7)
    ways = [" [{n}].", ".[{n}]", ".[^{n}]", ". ([Site][{n}])", " ([Site]({n}.md)).", ". [Site]({n}.md)", "."]
    listed = "\n\n## Sources\n\n" + "\n".join(f"[{n}]: {n}.md" for n in range(1, 9))
    for _ in range(200):
        chosen = [(n, chance.choice(ways)) for n in range(1, 9)]
        gaps = [" ", "\n", "\n\n", "\n\n- ", "\n\n## Part\n\n"]
        text = "".join(f"Point {n} holds{way.format(n=n)}{chance.choice(gaps)}" for n, way in chosen)
        assert [(s.text, s.targets) for s in cited_sentences(text + listed)] == [
            (f"Point {n} holds.", (f"{n}.md",) * (way != ".")) for n, way in chosen
        ]


def test_a_source_that_cannot_be_read_is_named_and_not_held_against_its_sentence(research, sources):
    Path("report.md").write_text(f"{TRUE} [1, 3]. {FALSE} [1, 3]. Nobody cites this.{LISTED}\n3. gone.pdf")
    found = json.loads(research("verify", "report.md", "--json").out)
    assert [claim["verdict"] for claim in found["claims"]] == ["unchecked", "unread", "uncited"]
    assert ([source["location"] for source in found["unread"]], found["ok"]) == (["gone.pdf"], False)
    assert found["summary"] == (
        "Cited sentences that hold: 1 of 1. Not checked: 1 with no citation, "
        "and 1 whose source could not be read. Checked for names and figures alone: 1."
    )


@pytest.mark.parametrize("limit", ["MOST_CHARS", "MOST_CITED", "MOST_SOURCES"])
def test_a_report_past_a_limit_is_refused_before_any_source_is_read(research, web, monkeypatch, limit):
    monkeypatch.setattr(reports, limit, 1)
    Path("report.md").write_text(f"{TRUE} ({web.url}/a). {ALSO} ({web.url}/b).")
    outcome = research("verify", "report.md")
    assert (outcome.status, "the limit is 1. Audit it in parts" in outcome.err, web.requests) == (1, True, [])


def test_the_route_reads_the_uploads_that_came_with_a_report_and_no_file_of_the_server(site, sources):
    mill = site.post("/api/uploads", files={"file": ("mill.md", MILL)}).json()["id"]
    reply = site.post("/api/verify", json={"text": STYLES["superscripts"], "uploads": [mill]})
    found = reply.json()
    assert [claim["verdict"] for claim in found["claims"]] == ["unchecked", "unread", "unread"]
    assert (found["claims"][0]["quotes"][0]["location"], mill in reply.text) == ("mill.md", False)
    refusals = [site.post("/api/verify", json=body) for body in ({}, {"text": "Nobody cites this."})]
    assert [(r.status_code, "cites nothing" in r.text) for r in refusals] == [(422, False), (422, True)]


@pytest.mark.parametrize(
    "markdown",
    [
        f"The first fact holds ([Site]({A})). The [second fact]({B}) holds too.",
        f"The first fact holds.[^a] The second fact holds too[^b].\n\n[^a]: Site, {A}.\n[^b]: [Other]({B})",
        "# T\n\nThe first fact holds. [1] The second fact holds too [2].\n\n## Sources\n\n1. Site, "
        f"<{A}>\n2. {B}",
        f"- The first fact holds [1].\n- The second fact holds too[2].\n\n[1] Site: {A}\n[2]: {B}",
        f"The first fact holds [[1]]({A}). The [second fact][b] holds too.\n\n[b]: {B}",
    ],
)
def test_links_footnotes_and_numbered_references_are_read_alike(markdown):
    assert [(s.text, s.targets) for s in cited_sentences(markdown)] == [
        ("The first fact holds.", (A,)),
        ("The second fact holds too.", (B,)),
    ]


@pytest.mark.parametrize(
    ("entry", "target"),
    [
        (f"Site, <{B}a.html>", f"{B}a.html"),
        ("The rules (rules.pdf)", "rules.pdf"),
        ("`rules(2).pdf`", "rules(2).pdf"),
        ("[Rules](<our rules.pdf>)", "our rules.pdf"),
    ],
)
def test_what_stands_around_a_reference_is_no_part_of_its_address(entry, target):
    assert cited_sentences(f"The first fact holds [1].\n\n[1] {entry}")[0].targets == (target,)


def test_a_range_cites_each_of_its_numbers_unless_it_is_too_long_for_a_citation():
    few, many = cited_sentences("The first fact holds [1-90]. The second fact holds [100-999].")
    assert (few.text, len(few.targets), many.targets) == ("The first fact holds.", 90, ("[100-999]",))


@pytest.mark.parametrize(
    "picture", ["![Chart]({})", "![][image1]\n\n[image1]: <{}>", "![Chart][1a]\n\n[1a]: {}"]
)
@pytest.mark.parametrize("kind", ["png;base64,", "svg+xml,%3Cg%20fill='url(a)'"])
def test_an_embedded_picture_is_passed_over(research, picture, kind):
    Path("rules.txt").write_text("Dogs ride free on the ferry.")
    address = f"data:image/{kind}{'iVBOR+w/0K' * 50_000}=="
    Path("report.md").write_text(
        f"Dogs ride free on the ferry ([source](rules.txt)).\n\n{picture.format(address)}"
    )
    claims = json.loads(research("verify", "report.md", "--json").out)["claims"]
    assert [claim["verdict"] for claim in claims] == ["unchecked"]


@pytest.mark.parametrize("target", ["a" * 5000, "a%00.txt", "loop", "link.txt", "loop/../link.txt"], ids=len)
def test_a_cited_path_that_leads_to_no_file_of_the_reports_folder_is_unread(research, target):
    Path("outside.txt").write_text("Dogs ride free on the ferry.")
    (folder := Path("theirs")).mkdir()
    (folder / "loop").symlink_to("loop")
    (folder / "link.txt").symlink_to("../outside.txt")
    (folder / "report.md").write_text(f"Dogs ride free on the ferry ([source]({target})).")
    assert (
        json.loads(research("verify", folder / "report.md", "--json").out)["claims"][0]["verdict"] == "unread"
    )


def test_anyones_report_gets_a_verdict_and_a_quote_for_each_cited_sentence(research, web, serve, tmp_path):
    private = serve(lambda exchange: exchange.reply("secret"))
    (tmp_path / "report.md").write_text(
        f"{ANSWER} [1] The Velmora Bridge opened in 1931 [1]. It is very pretty [2, 7]. "
        f"Nobody cites this.\n\n## References\n\n[1] {web.url}/bridge\n[2] {private.url}\n"
    )
    outcome = research("verify", "report.md", "--json")
    claims = json.loads(outcome.out)["claims"]
    assert [claim["verdict"] for claim in claims] == ["unchecked", "unsupported", "unread", "uncited"]
    assert claims[0]["quotes"][0]["quote"] == "Ingrid Halvorsen designed the Velmora Bridge."
    assert (outcome.status, private.requests) == (1, [])


def test_the_audit_ends_with_what_fails_and_can_be_saved_as_a_page(research, tmp_path):
    (tmp_path / "rules.txt").write_text("Visitors stay up to 90 days. Dogs ride <b>free</b> on the ferry.")
    (tmp_path / "report.md").write_text(
        "Dogs ride free on the ferry ([source](rules.txt)). "
        "Visitors stay at least 90 days ([source](rules.txt))."
    )
    outcome = research("verify", "report.md", "--html", "audit.html")
    assert outcome.out.splitlines()[-4:] == [
        "Cited sentences that hold: 1 of 2. Not checked: 0. Checked for names and figures alone: 1.",
        "   2. Visitors stay at least 90 days.",
        "      the source says “up to 90 days”, not “at least 90 days”",
        "Sentences: 1 unchecked, 1 unsupported",
    ]
    assert (outcome.status, "the exact checks alone" in outcome.err) == (1, True)
    page = Path("audit.html").read_text(encoding="utf-8")
    assert "<mark>up to 90 days</mark>" in page
    assert "<mark>at least 90 days</mark>" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    "text",
    [
        "Cod spawn in winter [[1]](http://a.test/1)[[2]](http://a.test/1). Eels do not.",
        "> Cod spawn in winter.\n> — [1] a.test, undated\n\nEels do not.\n\n## Sources\n\n1. <http://a.test/1>",
    ],
)
def test_a_run_of_links_ends_no_sentence_and_a_quotation_s_credit_is_no_claim(text):
    found = [(sentence.text, sentence.targets) for sentence in cited_sentences(text)]
    assert found == [("Cod spawn in winter.", ("http://a.test/1",)), ("Eels do not.", ())]
