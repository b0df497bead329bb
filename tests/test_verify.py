import json
from pathlib import Path

import pytest
from samples import ANSWER

from research_engine.checking.citations import cited_sentences

A, B = "http://a.example/x_(y)", "http://b.example/"


def test_an_untouched_run_holds_with_every_service_down(report, research, author, model, web):
    folder = report().result["folder"]
    model.stop()
    web.stop()
    assert research("verify", folder).status == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("sources/1.txt", "410", "411", "was changed"),
        ("result.json", '"quote": "Ingrid', '"quote": "Olga', "does not have"),
        (
            "result.json",
            '"text": "The Velmora Bridge was designed by Ingrid',
            '"text": "It was designed by Olga',
            "does not name",
        ),
        ("03_final_report.md", "Halvorsen", "Berg", "differs"),
        ("result.json", '"format": 5', '"format": 6', "newer version"),
    ],
)
def test_a_changed_run_fails(ask, research, model, notes, name, old, new, problem):
    path = Path(ask("--file", notes).result["folder"], name)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    outcome = research("verify", path.parents[name.count("/")])
    assert outcome.status == 1
    assert problem in outcome.out + outcome.err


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
        "Cited sentences that hold: 1 of 2.",
        "   2. Visitors stay at least 90 days.",
        "      the source says “up to 90 days”, not “at least 90 days”",
        "Sentences: 1 unchecked, 1 unsupported",
    ]
    assert (outcome.status, "the exact checks alone" in outcome.err) == (1, True)
    page = Path("audit.html").read_text(encoding="utf-8")
    assert "<mark>up to 90 days</mark>" in page
    assert "<mark>at least 90 days</mark>" in page
    assert "<b>" not in page
