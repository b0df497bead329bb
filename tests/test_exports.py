import dataclasses
import io
import json
import re
from pathlib import Path

import docx
import pypdf
import pytest
from conftest import finish, need, spawn
from samples import ANSWER, BRIDGE

from research_engine.core.settings import Settings
from research_engine.rendering.html import MARKDOWN, fragment
from research_engine.rendering.names import by_file_names
from research_engine.rendering.printed import marks
from research_engine.runs.folder import RunFolder
from research_engine.sources.browser import find_chromium

HOSTILE = "Bridge </script><img src=x onerror=alert(1)> 100% {a} \\input"


@pytest.fixture
def result(ask, model, tmp_path):
    front = f"---\ntitle: {HOSTILE}\nauthor: Ada Lund and Bo Ek\nyear: 2011\ndoi: 10.1234/a_b\n---\n"
    (path := tmp_path / "paper.md").write_text(f"{front}{BRIDGE}\n\n{'Filler stands here. ' * 60}Far away.")
    return ask("--file", path).result


@pytest.fixture
def exported(research, result, tmp_path):
    def export(suffix):
        path = tmp_path / f"Report.{suffix.upper()}"
        assert research("export", result["id"], "--out", path).status == 0
        return path.read_bytes()

    return export


def test_markdown_and_json_are_the_stored_ones_without_their_paths(research, result, exported, tmp_path):
    report, stored = result["report"].replace(f"{tmp_path}/", ""), json.loads(exported("json"))
    assert research("export", result["id"]).out == exported("md").decode() == stored["report"] == report
    assert (stored["claims"], stored["sources"][0]["location"]) == (result["claims"], "paper.md")
    assert str(tmp_path) not in json.dumps(stored)
    assert research("export", result["id"], "--out", "a.xyz").status == 2


def test_html_keeps_text_as_text_and_holds_no_whole_document(exported):
    page = exported("html").decode()
    assert ('data-claim="0"' in page, "<img" in page, "Far away" in page) == (True, False, False)


def test_word_has_the_sentences_the_quotes_and_the_numbered_sources(exported):
    texts = [paragraph.text for paragraph in docx.Document(io.BytesIO(exported("docx"))).paragraphs]
    assert texts[1].startswith(f"{ANSWER} [1]")
    assert any(text.startswith("Ingrid Halvorsen designed") for text in texts)
    assert any(text.startswith(f"1. {HOSTILE}") for text in texts)


def test_bibtex_spells_out_what_tex_would_obey(exported):
    entry = exported("bib").decode()
    assert entry.startswith("@misc{lund2011-1,")
    assert r"100\% \textbraceleft{}a\textbraceright{} \textbackslash{}input" in entry
    assert "author = {Lund, Ada and Ek, Bo}" in entry and "doi = {10.1234/a_b}" in entry


def test_a_pdf_without_a_browser_names_the_cure(research, result, monkeypatch):
    monkeypatch.setenv("RESEARCH_BROWSER", "/no/such/browser")
    outcome = research("export", result["id"], "--out", "a.pdf")
    assert (outcome.status, "export HTML" in outcome.error) == (4, True)


@pytest.mark.real
def test_a_pdf_prints_the_evidence(exported):
    need(find_chromium(Settings()), "Chromium")
    text = " ".join(pypdf.PdfReader(io.BytesIO(exported("pdf"))).pages[0].extract_text().split())
    assert ANSWER in text and "Ingrid Halvorsen designed the Velmora Bridge." in text


def test_a_report_that_cites_nothing_has_a_reason_in_place_of_empty_references(ask, model, notes, research):
    model.script = ["Not found."]
    result = ask("--file", notes, question="How do I bake sourdough bread?").result
    assert "cites no source" in research("export", result["id"], "--out", "a.bib").error
    assert not Path("a.bib").exists()


def test_references_need_only_the_result(result, research):
    Path(result["folder"], "request.json").unlink()
    assert research("export", result["folder"], "--out", "a.csl.json").status == 0
    assert json.loads(Path("a.csl.json").read_text())[0]["DOI"] == "10.1234/a_b"


def test_uploads_go_by_their_own_names_in_the_report_and_every_export(site, tmp_path):
    files = {"Bre\u0301f & plan's.txt": BRIDGE, "broken.pdf": "%PDF-"}
    uploads = [site.post("/api/uploads", files={"file": file}).json()["id"] for file in files.items()]
    run = site.ended(site.begin(uploads=uploads))
    exports = {
        f: site.get(f"/api/runs/{run['id']}/export?format={f}") for f in ("md", "json", "html", "ris", "docx")
    }
    word = docx.Document(io.BytesIO(exports.pop("docx").content))
    texts = [
        run["result"]["report"],
        " ".join(p.text for p in word.paragraphs),
        *(e.text for e in exports.values()),
    ]
    assert [text for text in texts if str(tmp_path) in text] == []
    assert all("Bréf & plan's.txt" in text and "broken.pdf" in text for text in texts[:3])


def test_a_quoted_row_stands_under_its_header(ask, model, tmp_path):
    (path := tmp_path / "b.csv").write_text(
        "Name,Metres,Designer\nVelmora Bridge,410,Ingrid Halvorsen\nOsk,9,Bo|Ek\n"
    )
    page = MARKDOWN.render(ask("--file", path).result["report"]).partition("<blockquote>")[2]
    assert "<th>Designer</th>" in page and "<td>Ingrid Halvorsen</td>" in page and "|" not in page


def test_a_quote_is_marked_around_a_gap_even_on_a_page_of_repeats():
    lines = ["The bridge was opened in 1932", "Running header", "and carries a railway", *["01 " * 20] * 5000]
    words = [
        (word, at, 10 * n, at + 1, 10 * n + 9)
        for n, line in enumerate(lines)
        for at, word in enumerate(line.split())
    ]
    assert [box[1] for box in marks("The bridge was opened in 1932 and carries a railway.", words)] == [0, 20]
    assert len(marks("0101010100" * 150, words)) < 100


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_printing_to_a_full_disk_is_an_error_in_words(result):
    with open("/dev/full", "w") as full:
        outcome = finish(spawn("export", result["id"], stdout=full))
    assert (outcome.status, "No space left" in outcome.error) == (1, True)


def test_a_block_of_code_opens_its_source_as_a_sentence_does(result):
    stored = RunFolder(Path(result["folder"])).result()
    section = dataclasses.replace(stored.sections[0], code=[0])
    page = fragment(dataclasses.replace(stored, sections=[section]))
    assert 'data-claim="0"><code>Ingrid Halvorsen designed' in page


def test_no_export_of_a_run_on_the_web_or_of_one_that_failed_has_a_path(ask, model, web, research, tmp_path):
    result = ask().result
    assert str(tmp_path) not in research("export", result["id"], "--format", "json").out
    failed = result | {"status": "failed", "error": f"Cannot write {tmp_path}/home/x.txt; see {web.url}/a/b."}
    Path(result["folder"], "result.json").write_text(json.dumps(failed))
    for kind in ("md", "json", "html"):
        out = research("export", result["id"], "--format", kind).out
        assert str(tmp_path) not in out and f"Cannot write x.txt; see {web.url}/a/b." in out


def test_two_files_of_one_name_are_told_apart(ask, model, research, tmp_path):
    for year, text in {"2025": BRIDGE, "2026": "Otters eat crabs."}.items():
        (tmp_path / year).mkdir()
        (tmp_path / year / "summary.txt").write_text(text)
    run = ask("--file", "2025/summary.txt", "--file", "2026/summary.txt").result["id"]
    sources = json.loads(research("export", run, "--format", "json").out)["sources"]
    assert [source["location"] for source in sources] == ["2025/summary.txt", "2026/summary.txt"]


@pytest.mark.parametrize("kind", ["bib", "ris", "csl", "md", "html"])
def test_control_characters_in_a_file_s_name_reach_no_export(ask, model, research, tmp_path, kind):
    (path := tmp_path / "a\x1b[31m\x07b\x9b\u202e\nER  - c.txt").write_text(BRIDGE)
    out = research("export", ask("--file", path).result["id"], "--format", kind).out
    assert "ab ER - c.txt" in out and not re.search(
        "[\x00-\x09\x0e-\x1f\x7f-\x9f\u202e]|\\\\u00", out.replace("\\u003c", "").partition("<script")[0]
    )


def test_no_folder_is_named_in_a_note_though_its_name_has_spaces(ask, model, notes):
    told = {
        "2 under /home/jane/My Drive/Divorce papers/2026 are away.": "2 under 2026 are away.",
        r"under C:\Users\Jane Doe\Tax\2026 and D:\Doe, Jane\b.txt": "under 2026 and b.txt",
        r"in \\host\Jane Doe\a.txt": "in a.txt",
        "kept: /a b/c.txt, /d e/f.txt (/g h/i.txt)": "kept: c.txt, f.txt (i.txt)",
        "/a b/c.txt: see http://a.example/d, 1 / 2 or 3/4": "c.txt: see http://a.example/d, 1 / 2 or 3/4",
    }
    result = RunFolder(Path(ask("--file", notes).result["folder"])).result()
    assert by_file_names(dataclasses.replace(result, notes=list(told))).notes == list(told.values())
