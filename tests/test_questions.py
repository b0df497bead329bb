"""Questions as people ask them: `answered` means answered."""

import pytest
from author import reports, writes
from samples import ANSWER, BRIDGE, QUESTION, pdf
from servers import Server

from research_engine.retrieval.parts import Part, part_in

OPENED = "The Velmora Bridge opened on 12 May 1932."
LEASE = """# Lease

## 1. Rent

The tenant pays a rent of {rent} crowns each month. Rent is due on the first day of the month.

## 2. Notice

Either party may end the lease with three months of notice in writing.

## 3. Repairs

The landlord repairs the roof and the outer walls. {extra}
"""
MANUAL = """# Ferrytool

## Exports

Ferrytool writes each timetable to an archive. To export a single route, name it:

```
ferrytool export --route <name> > route.zip
```

## Sending

Timetables can be sent in these ways:

- By post to the harbour office.
- By fax during opening hours.
- By hand at the ticket desk.

## Errors

The message "E42: berth is locked" means that another process holds the berth. Stop that process to fix it.

## Formats

Most operators should prefer the packed format, unless they must edit timetables by hand.

## Safety

A nightly backup protects every timetable.
"""


@pytest.fixture
def asked(ask, model, notes):
    def run(message, *script, plan="Kind: question", text=BRIDGE):
        notes.write_text(text)
        model.asides["plan"], model.script = plan, list(script) or model.script
        return ask("--file", notes, question=message).result

    return run


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "70")


@pytest.mark.parametrize(
    "plan",
    [
        "Sure, let me help.",
        "Kind: thanks",
        "**Kind:** poem\nSearch:",
        "Question: Who designed the Aske Bridge?",
    ],
)
def test_whatever_the_plan_says_the_message_is_answered(asked, plan):
    result = asked(QUESTION, plan=plan)
    assert (result["title"], result["answer"], result["usage"]["model_calls"]) == (QUESTION, ANSWER, 2)


def test_an_indented_block_with_comments_passes_as_it_was_shown(asked):
    block = "    # first\n    $ ferrytool stop\n    $ ferrytool start\n    # done"
    draft = f"Restart the tool. [1]\n```\n{block.strip()}\n```"
    result = asked("how to restart", draft, text=f"Restart the tool.\n\n```\n{block}\n```\n")
    assert result["claims"][1]["text"] == "$ ferrytool stop $ ferrytool start"


def test_a_command_that_is_cited_by_mistake_is_not_shown(asked):
    text = f"{MANUAL}\n\n# History\n\nIt is old. It was redone. Oda Brenn wrote the first version."
    result = asked("who wrote it", writes("Oda Brenn wrote the first version [{export --route}]."), text=text)
    assert [claim["text"] for claim in result["claims"]] == ["Oda Brenn wrote the first version."]


def test_a_command_that_is_only_cited_is_shown(asked):
    result = asked(
        "how to export", writes("To export a single route, name it [{export --route}]."), text=MANUAL
    )
    assert result["claims"][1]["text"] == "ferrytool export --route <name> > route.zip"


def test_the_part_that_is_missing_is_named(asked):
    result = asked(
        "Who designed the Velmora Bridge and what did it cost?", f"{ANSWER}\nNot found: What did it cost?"
    )
    assert (result["status"], result["gaps"]) == ("partial", ["What did it cost?"])
    assert result["answer"] == f"{ANSWER} Not found: “What did it cost?”"


def test_the_plan_is_told_a_file_s_title_only_where_no_search_leaves_the_machine(ask, model, web, notes):
    ask("--file", notes), ask("--file", notes, "--web")
    assert ["bridge.txt" in told for told in model.told("plan")] == [True, False]


def test_a_refusal_in_other_words_is_not_found_and_needs_no_repair(asked, model):
    draft = "Not found: Who paid for it?\n\nThe bridge's page does not specify who paid [1]."
    result = asked("who paid for it", draft, plan="Question: Who covered the cost?")
    assert (result["status"], result["unconfirmed"], model.told("repair")) == ("not_found", False, [])


def test_a_no_before_a_sentence_is_not_taken_for_its_negation(asked):
    assert asked("Is the Velmora Bridge new?", f"No. {OPENED}")["answer"] == f"No. {OPENED}"


def test_a_rule_is_applied_to_the_asker_s_case_as_an_inference(asked):
    clause = "The tenant may keep only birds and fish."
    advice = writes("No, you cannot get a cat [inferred from {only birds}].")
    (claim,) = asked("can i get a cat?", advice, text=LEASE.format(rent=9, extra=clause))["claims"]
    assert (claim["lead"], claim["verdict"], claim["citations"][0]["quote"]) == ("No,", "inferred", clause)


def test_a_draft_with_the_wrong_year_gives_way_to_the_source_s_sentence(asked):
    result = asked("When did the Velmora Bridge open?", OPENED.replace("1932", "1931"))
    assert (
        result["status"] == "partial" and f"“{OPENED}”" in result["answer"] and "1931" not in result["report"]
    )


@pytest.mark.parametrize(
    ("draft", "said"), [("Not found.", "Not found"), ("Olga paid 9 crowns.", "could not confirm")]
)
def test_not_found_and_a_failed_draft_each_say_so_and_show_the_closest_passages(
    ask, model, tmp_path, draft, said
):
    (tmp_path / "a.pdf").write_bytes(pdf("A title page.", BRIDGE))
    model.script = [draft]
    outcome = ask("--file", "a.pdf", question="Who paid when the Velmora Bridge opened?")
    assert (outcome.status, said in outcome.result["answer"]) == (3, True)
    assert (outcome.result["closest"][0]["quote"], outcome.result["closest"][0]["page"]) == (OPENED, 2)
    assert f"## Closest passages\n\n> {OPENED}\n> — [1] a.pdf, page 2" in outcome.result["report"]


def test_writer_and_checker_know_whose_document_it_is_and_of_when(ask, model, tmp_path):
    cover = "ANNUAL REPORT\nFor the year ended March 31, 2019\nOrlen Ferries, Inc."
    (tmp_path / "0001-19.pdf").write_bytes(pdf(cover, "We have not paid any dividend."))
    model.script = [writes("Orlen Ferries has not paid any dividend [{any dividend}].")]
    assert ask("--file", "0001-19.pdf", question="does Orlen pay a dividend").result["status"] == "answered"
    assert "by Orlen Ferries, Inc., March 31, 2019" in model.shown[0]


def test_a_hit_brings_the_text_under_its_heading_before_any_other_hit(asked, model, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "300")
    others = "".join(
        f"\n## Office {n}\n\nOffice {n} is far away, and it once had a fax of its own.\n" for n in range(40)
    )
    asked("Can I use a fax during opening hours?", text=MANUAL + others)
    assert (
        all(f"By {way}" in model.shown[0] for way in ("post", "fax", "hand"))
        and "berth" not in model.shown[0]
    )


def test_each_search_gets_its_share(asked, model, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "200")
    freight = "".join(
        f"\n## Freight {n}\n\nFreight rates for freight of class {n} are fixed.\n" for n in range(40)
    )
    asked("What are the freight rates?", plan="Search: nightly backup", text=MANUAL + freight)
    assert "A nightly backup" in model.shown[0]


def test_a_source_that_fits_is_read_whole_whatever_its_words(asked, model):
    assert asked("whose brainchild is that old crossing")["answer"] == ANSWER
    assert "410 metres" in model.shown[0]


def test_a_source_s_own_footnote_numbers_do_not_pass_for_ours(asked, model):
    asked(QUESTION, text="Ingrid Halvorsen designed the Velmora Bridge.[17] It is long.")
    assert "[17]" not in model.shown[0]


def test_a_file_s_passages_are_found_by_the_embedding_server(asked, model, serve, monkeypatch, small_budget):
    def embed(exchange):
        texts = exchange.body["input"] if exchange.body else []
        vectors = [[1, 0] if "backup" in text or "losing" in text else [0, 1] for text in texts]
        exchange.reply({"data": [{"embedding": vector} for vector in vectors] or [{"id": "embed"}]})

    monkeypatch.setenv("EMBED_BASE_URL", serve(Server(embed)).url)
    asked("How can I avoid losing data?", text=MANUAL)
    assert "A nightly backup" in model.shown[0]


def test_an_embedding_server_that_is_down_costs_only_a_note(asked, monkeypatch, serve):
    monkeypatch.setenv("EMBED_BASE_URL", serve(lambda exchange: exchange.reply("", 500)).url)
    result = asked(QUESTION)
    assert result["answer"] == ANSWER and any("by keyword alone" in note for note in result["notes"])


def test_a_summary_samples_all_of_a_long_document(asked, model):
    text = "".join(
        f"## Part {n}\n\n" + f"The ferries of harbour {n} carry freight all winter long. " * 6 + "\n\n"
        for n in range(100)
    )
    asked("summarise this", reports, plan="Kind: summary", text=text)
    quarters = {n // 25 for n in range(100) if f"harbour {n} " in model.shown[0]}
    assert quarters == {0, 1, 2, 3} and "harbour 0 " in model.shown[0] and len(model.shown[0]) < 4000


@pytest.mark.parametrize("plan", ["Kind: redline", "Kind: summary\nSearch: lighthouse keeper"])
def test_a_question_that_the_plan_took_for_one_on_whole_files_still_gets_its_passage(asked, model, plan):
    parts = [f"## Part {n}\n\n" + f"The ferries of harbour {n} carry freight. " * 9 for n in range(100)]
    parts[61] += "\n\nThe lighthouse keeper is Oda Brenn."
    asked("Who is the lighthouse keeper?", reports, plan=plan, text="\n\n".join(parts))
    assert "Oda Brenn" in model.shown[0]


@pytest.mark.parametrize(
    "text",
    [
        LEASE,
        LEASE.replace("## 1. Rent\n\n", "1. ")
        .replace("## 2. Notice\n\n", "2. ")
        .replace("## 3. Repairs\n\n", "3. "),
        LEASE.replace("## 1. ", "## ").replace("## 2. ", "## ").replace("## 3. ", "## "),
    ],
    ids=["headings", "paragraphs", "unnumbered"],
)
def test_a_section_is_found_by_its_number(asked, model, text):
    asked("What does section two say?", plan="Kind: summary", text=text.format(rent=9, extra=""))
    assert "three months of notice" in model.shown[0] and "roof" not in model.shown[0]


def test_a_section_that_is_not_there_is_named(asked):
    result = asked("What does section 9 say?", plan="Kind: summary", text=LEASE.format(rent=9, extra=""))
    assert result["status"] == "not_found" and "has no section 9" in result["report"]


@pytest.mark.parametrize(
    ("message", "part"),
    [
        ("the second section", Part("section", "2")),
        ("see Article IV.", Part("article", "4")),
        ("§ 3.1", Part("§", "3.1")),
        ("Item 1A", Part("item", "1a")),
        ("the part I like", None),
        ("a page on cats", None),
    ],
)
def test_a_numbered_part_is_read_however_it_is_spelled(message, part):
    assert part_in(message) == part


def test_two_contracts_are_compared_clause_by_clause(ask, model, research, tmp_path):
    (tmp_path / "old.md").write_text(LEASE.format(rent=900, extra=""))
    (tmp_path / "new.md").write_text(LEASE.format(rent=950, extra="No pets are allowed."))
    model.asides["plan"] = "Kind: redline"
    result = ask("--file", "old.md", "--file", "new.md", question="compare these two contracts").result
    assert result["answer"].startswith("old.md: “The tenant pays a rent of 900") and "950" in result["answer"]
    assert "| not found | “No pets are allowed.” [2] |" in result["report"]
    assert "three months" not in result["report"] and research("verify", result["folder"]).status == 0
