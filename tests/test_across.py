"""A table with a row for each of many documents, against a scripted writer."""

import csv
import io
import re

import openpyxl
import pytest
from author import last_message, numbered
from servers import fails, says

EACH = "for each paper, the sample size and the funder"


def fills(exchange):
    """It finds no funder, or makes one up."""
    shown = numbered(last_message(exchange)).items()
    sizes = [
        f"**Sample size**: {found[0]} [{n}]" for n, text in shown if (found := re.search(r"\d+ eels", text))
    ]
    funder = "Funder: Zorvath Trust [1]" if "101" in last_message(exchange) else "Funder: Not found"
    says("\n".join([*sizes, funder]))(exchange)


@pytest.fixture
def papers(tmp_path, model):
    (folder := tmp_path / "papers").mkdir()
    for number in range(6):
        (folder / f"p{number}.txt").write_text(f"Eel study.\n\nThe sample size was {100 + number} eels.")
    (folder / "=cod.txt").write_text("Cod spawn in the bay in winter, far from any river.")
    model.asides["plan"] = "Kind: each\nColumn: Sample size\nColumn: Funder"
    model.script = [fills]
    return folder


def test_each_document_has_a_row_and_each_cell_is_cited_or_not_found(ask, research, papers):
    outcome = ask("--data-dir", papers, question=EACH)
    result, table = outcome.result, outcome.result["table"]
    assert table["items"] == ["=cod.txt", *(f"p{number}.txt" for number in range(6))]
    assert table["cells"][0] == [None, None] and {funder for _, funder in table["cells"]} == {None}
    assert re.search(r"\| \*\*p3.txt\*\* \| 103 eels \[\d\].* \| not found \|", result["report"])
    assert table["unconfirmed"] == [[2, 1]] and result["report"].count("| not confirmed |") == 1
    assert result["answer"] == "The answer is a table of 7 rows. Of its 14 cells, 6 were found."
    assert "Document 7 of 7" in outcome.err and not result["disagreements"]
    assert research("verify", result["folder"]).status == 0


def test_the_table_exports_with_its_quotes_and_its_text_stays_text(ask, research, papers, tmp_path):
    folder = ask("--data-dir", papers, question=EACH).result["folder"]
    for name in ("t.csv", "t.xlsx"):
        assert research("export", folder, "--out", tmp_path / name).status == 0
    rows = list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))))
    assert rows[1][0] == "'=cod.txt" and rows[2][1].startswith("100 eels") and rows[2][2] == "not found"
    assert rows[2][3] == "“The sample size was 100 eels.” (p0.txt)"
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=cod.txt", "s")


def test_a_report_without_a_table_is_not_exported_as_one(ask, research, notes, tmp_path):
    folder = ask("--file", notes).result["folder"]
    assert "no table" in research("export", folder, "--out", tmp_path / "t.csv").error


def test_a_stopped_table_keeps_its_rows_and_resumes(ask, research, papers, model):
    model.script = [*[fills] * 4, fails(500, "out of memory")]
    stopped = ask("--data-dir", papers, question=EACH).result
    assert (stopped["status"], len(stopped["table"]["items"])) == ("failed", 4)
    model.script, before = [fills], len(model.calls)
    resumed = research("resume", "--json", stopped["folder"]).result
    assert (len(resumed["table"]["items"]), len(model.calls) - before) == (7, 3)


def test_files_of_one_name_have_a_row_each(ask, papers, tmp_path):
    (tmp_path / "p0.txt").write_text("The sample size was 900 eels.")
    result = ask("--file", papers / "p0.txt", "--file", tmp_path / "p0.txt", question=EACH).result
    assert result["table"]["items"] == ["papers/p0.txt", f"{tmp_path.name}/p0.txt"]


def test_too_many_documents_are_refused_before_any_is_written_about(ask, papers, model, monkeypatch):
    monkeypatch.setattr("research_engine.flow.across.MOST_DOCUMENTS", 5)
    assert "smaller folder" in ask("--data-dir", papers, question=EACH).err and not model.calls


def test_a_survey_reads_all_that_are_relevant_says_how_many_and_opens_with_an_answer(
    ask, papers, model, monkeypatch
):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "100")
    model.asides["plan"] = "Kind: survey"
    rows = [f"What it says: The sample size was {100 + n} eels [2]." for n in range(6)]
    model.script = [lambda x: says(next(row for row in rows if row[34:42] in last_message(x)))(x)] * 6
    model.script.append("The sample size was 100 eels.")
    result = ask(
        "--data-dir", papers, question="what do my documents say about the sample size of eels"
    ).result
    assert result["answer"] == "The sample size was 100 eels." and len(result["table"]["items"]) == 6
    assert "## 6 of the 6 documents that were read say something" in result["report"]
    assert "spawn" not in str(model.calls) and "sections are written" not in str(model.calls)


def test_in_the_chat_each_cell_has_the_name_of_its_document(research, papers, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{EACH}\n".encode())))
    assert "- p3.txt, Sample size: 103 eels [" in research("chat", "--data-dir", papers).out


def test_cells_go_by_their_labels_and_a_repair_is_checked_with_its_column(ask, papers, model):
    model.asides["plan"] = "Kind: each\nColumn: Sample (n)\nColumn: Sample (%)"
    model.script = ["2. sample (%): Not found\n1. **Sample (n)**： 999 eels [2]", "No idea."]
    model.asides["repair"] = "A. 100 eels [2]"
    outcome = ask("--file", papers / "p0.txt", "--file", papers / "p1.txt", question=EACH)
    assert outcome.published == ["Sample (n): 100 eels"]
    assert outcome.result["table"]["cells"] == [[0, None], [None, None]]
    assert "reply on p1.txt filled no column" in outcome.result["report"]


def test_a_document_that_overflows_the_context_is_shown_in_part(ask, papers, model):
    model.script = [fills, fails(400, "exceed_context_size_error"), fills]
    assert len(ask("--data-dir", papers, question=EACH).result["table"]["items"]) == 7


@pytest.mark.parametrize(
    ("plan", "calls"), [("Kind: survey", 1), ("Kind: each", 1), ("Kind: each\nColumn: Who", 3)]
)
def test_a_plain_question_that_was_taken_for_a_table_is_still_answered(ask, papers, model, plan, calls):
    model.asides["plan"], model.script = (
        plan,
        [*["Who: Not found"] * (calls - 1), "The sample size was 100 eels."],
    )
    outcome = ask("--file", papers / "p0.txt", "--file", papers / "=cod.txt", question="how many eels?")
    assert (outcome.published, len(model.calls)) == (["The sample size was 100 eels."], calls)
