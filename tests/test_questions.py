"""Questions as people ask them: `answered` means answered."""

from types import SimpleNamespace

import pytest
from author import last_message
from conftest import stored
from samples import ANSWER, BRIDGE, QUESTION
from servers import Server, leaning, says

from research_engine.checking.checker import Checker
from research_engine.inference.encoders import Entailment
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
    def run(message, reading, *script, text=BRIDGE):
        notes.write_text(text)
        model.asides["intent"], model.script = reading, list(script) or model.script
        return ask("--file", notes, question=message).result

    return run


def notes_as_they_are(exchange):
    notes = [
        line.partition(": ")[2] for line in last_message(exchange).splitlines() if line.startswith("Note ")
    ]
    says(" ".join(note.partition(". ")[0].rstrip(".") + "." for note in notes))(exchange)


def test_typos_are_mended_before_anything_is_searched(asked):
    result = asked("whn did the velmorra brige opn", "fact: When did the Velmora Bridge open?", OPENED)
    assert (result["answer"], result["title"]) == (OPENED, "When did the Velmora Bridge open?")


@pytest.mark.parametrize(
    "reading",
    [
        "Sure, let me help.",
        "fact: Who designed the Askel Tower?",
        "fact: Who designed it?",
        f"fact: {QUESTION}\nfact: How famous is the Velmora Bridge?",
    ],
)
def test_where_the_reading_strays_the_message_is_the_question(asked, reading):
    result = asked(QUESTION, reading)
    assert (result["title"], result["answer"]) == (QUESTION, ANSWER)


def test_a_free_rewording_is_taken_where_the_source_answers_it_and_not_the_typos(asked, model):
    result = asked("whos the archtect of velmorra brige", f"fact: {QUESTION}")
    assert result["answer"] == ANSWER and f"Question: {QUESTION}" in model.prompts[0]


def test_a_paragraph_of_background_is_left_out(asked):
    story = "My aunt and I drive to the market every week and we always argue on the way home. " * 2
    assert asked(story + QUESTION, f"fact: {QUESTION}")["title"] == QUESTION


def test_both_parts_are_answered_each_with_its_quote(asked):
    reading = f"fact: {QUESTION}\nfact: When was the Velmora Bridge opened?"
    result = asked("Who designed the Velmora Bridge and when was it opened?", reading, ANSWER, OPENED)
    assert (result["status"], result["answer"]) == ("answered", f"{ANSWER} {OPENED}")
    assert len({claim["citations"][0]["quote"] for claim in result["claims"]}) == 2


def test_a_part_may_have_no_word_that_the_other_lacks(asked):
    reading = f"fact: {QUESTION}\nfact: When was the Velmora Bridge designed and opened?"
    result = asked("Who designed the Velmora Bridge and when was it opened?", reading, ANSWER, OPENED)
    assert result["answer"] == f"{ANSWER} {OPENED}"


def test_the_part_that_is_missing_is_named(asked):
    reading = f"fact: {QUESTION}\nfact: What did it cost?"
    result = asked("Who designed the Velmora Bridge and what did it cost?", reading)
    assert (result["status"], result["gaps"]) == ("partial", ["What did it cost?"])
    assert result["answer"] == f"{ANSWER} Not found: “What did it cost?”"


@pytest.mark.parametrize(
    ("said", "vote", "answer"), [("No", "No", f"No. {OPENED}"), ("Yes", "No", "Not found")]
)
def test_yes_or_no_comes_first_if_the_quote_alone_leads_to_it(asked, model, said, vote, answer):
    question, model.asides["polarity"] = "Is the Velmora Bridge opened recently?", vote
    result = asked(question, f"yesno: {question}", f"{said}, t{OPENED[1:]}")
    assert result["answer"].startswith(answer)


def test_a_true_sentence_that_does_not_answer_is_never_the_answer(asked, model):
    model.asides["answers"] = "No"
    result = asked(QUESTION, "fact", OPENED, text=OPENED)
    assert result["status"] == "not_found" and "1932" not in result["report"]
    assert result["claims"][0]["reason"] == "it does not answer the question"


@pytest.mark.real
def test_a_false_premise_is_corrected_from_the_source(asked, model, real_models):
    question, denial = (
        "Why did the Velmora Bridge close?",
        "The Velmora Bridge did not close, and is open today.",
    )
    model.asides |= {"premise": "The Velmora Bridge closed.", "polarity": "No"}
    result = asked(question, f"why: {question}", "The Velmora Bridge closed because of rust.", text=denial)
    assert result["answer"] == f"The source says otherwise: “{denial}”"


def test_a_command_comes_in_a_code_block_from_the_source(asked):
    question, written = "How do I export a single route?", "Ferrytool writes each timetable to an archive."
    result = asked(question, f"howto: {question}", "Use --route.", written, text=MANUAL)
    assert "```\nferrytool export --route <name> > route.zip\n```" in result["report"]
    assert result["status"] == "answered" and "route.zip" not in result["answer"]


def test_a_pasted_error_gets_its_cause_and_cure(asked):
    cause = 'The message "E42: berth is locked" means that another process holds the berth.'
    reading = 'howto: How do I fix "E42: berth is locked"?'
    result = asked(
        "E42: berth is locked\nhow do I fix this?",
        reading,
        f"{cause} Stop that process to fix it.",
        text=MANUAL,
    )
    assert result["answer"] == f"{cause} Stop that process to fix it."


def test_a_fact_that_is_misread_as_a_how_to_is_looked_up(asked, model):
    result = asked(QUESTION, f"howto: {QUESTION}", "By an engineer.", "fact", ANSWER)
    assert result["answer"] == ANSWER and "Note 1:" not in model.prompts[-1]


def test_a_choice_opens_with_the_recommendation(asked, model):
    advice = "Most operators should prefer the packed format, unless they must edit timetables by hand."
    result = asked(
        "packed format or by hand?",
        "choice: Should I prefer the packed format or by hand?",
        advice,
        text=MANUAL,
    )
    assert result["answer"] == advice and "Note 1: Most operators" in model.prompts[1]


def test_a_list_in_the_source_is_given_whole(asked):
    question = "In which ways can timetables be sent?"
    result = asked(question, f"list: {question}", "Timetables can be sent by post.", text=MANUAL)
    assert all(f"\n- “By {way} " in result["report"] for way in ("post", "fax", "hand"))


def test_a_fact_from_one_item_comes_without_the_rest_of_its_list(asked):
    question = "When can timetables be sent by fax?"
    result = asked(
        question, f"fact: {question}", "Timetables can be sent by fax during opening hours.", text=MANUAL
    )
    assert result["status"] == "answered" and "opening hours" in result["answer"]
    assert "By post" not in result["report"]


def test_an_answer_from_several_items_brings_their_list_whatever_was_asked(asked):
    question = "How are timetables sent?"
    written = "Timetables can be sent by post.", "Timetables can be sent by fax."
    assert "By hand" in asked(question, f"fact: {question}", " ".join(written), text=MANUAL)["report"]


@pytest.mark.parametrize(("answers", "status"), [("Yes", "answered"), ("No", "not_found")])
def test_a_list_stands_for_a_sentence_that_failed_if_it_answers(asked, model, answers, status):
    question, model.asides["answers"] = "In which ways can timetables be sent?", answers
    result = asked(question, f"list: {question}", "Pigeons carry 12 of them to Rome.", text=MANUAL)
    assert (result["status"], "By fax" in result["report"]) == (status, status == "answered")


@pytest.mark.parametrize(("entailed", "status"), [(0.99, "answered"), (0.5, "not_found")])
def test_entailment_outvotes_a_weak_no(asked, model, monkeypatch, entailed, status):
    odds = SimpleNamespace(entail=lambda _, claim: Entailment(entailed if claim == QUESTION else 0.999, 0))
    monkeypatch.setattr(Checker, "across_languages", lambda *_: Checker(odds))
    model.asides["answers"] = lambda _: leaning(Yes=0.1, No=0.9)
    assert asked(QUESTION, "fact", ANSWER)["status"] == status


@pytest.mark.parametrize(
    ("drafted", "corrected"),
    [("The Velmora Bridge did not open in 1950.", True), ("The text does not say why.", False)],
)
def test_a_premise_that_the_writer_denies_is_corrected_if_a_quote_conflicts_with_it(
    asked, monkeypatch, drafted, corrected
):
    conflicting = SimpleNamespace(entail=lambda *_: Entailment(0.0, 0.85))
    monkeypatch.setattr(Checker, "across_languages", lambda *_: Checker(conflicting))
    question = "Why did the Velmora Bridge open in 1950?"
    answer = asked(question, f"why: {question}", drafted, text=OPENED)["answer"]
    assert (answer == f"The source says otherwise: “{OPENED}”") is corrected


def test_what_stands_below_a_plain_heading_is_read(asked, model):
    text = f"{MANUAL}\nToll due date\n\nPayment must reach the office by 3 June.\n"
    asked("What is the toll due date?", "fact", text=text)
    assert "3 June" in model.prompts[0]


def test_words_that_the_source_writes_as_one_are_found(asked, model):
    asked("What nightly back up protects us?", "fact", text=MANUAL)
    assert "nightly backup" in model.prompts[0]


def test_a_named_file_s_best_paragraph_is_read_though_it_shares_few_words_with_the_question(asked, model):
    assert asked("whose brainchild is that old crossing called Velmora", "fact")["answer"] == ANSWER
    assert "410 metres" in model.prompts[0]


def test_a_question_in_everyday_words_is_also_searched_as_the_source_would_put_it(asked, model):
    model.asides["sentence"] = "Either party may end the lease with X of notice."
    notice = "Either party may end the lease with three months of notice in writing."
    result = asked("how soon can we move out", "fact", notice, text=LEASE.format(rent=9, extra=""))
    assert result["answer"] == notice and "X of notice" not in model.prompts[0]


def test_a_loose_question_of_when_is_shown_the_sentence_with_a_date(asked, model):
    text = "Entries that are late may be read.\n\nThe town's jury must hold all entries by 4 May 2031."
    result = asked("whens the cutoff day deadline for entries", "fact", text=text)
    assert "4 May 2031" in stored(result, "00_retrieved_chunks.json")["passages"][0]["text"]


def test_a_file_s_passages_are_found_by_the_embedding_server(asked, serve, monkeypatch):
    def embed(exchange):
        texts = exchange.body["input"] if exchange.body else []
        vectors = [[1, 0] if "backup" in text or "losing" in text else [0, 1] for text in texts]
        exchange.reply({"data": [{"embedding": vector} for vector in vectors] or [{"id": "embed"}]})

    monkeypatch.setenv("EMBED_BASE_URL", serve(Server(embed)).url)
    result = asked("How can I avoid losing data?", "fact", text=MANUAL)
    assert "A nightly backup" in stored(result, "00_retrieved_chunks.json")["passages"][0]["text"]


def test_an_embedding_server_that_is_down_costs_only_a_note(asked, monkeypatch, serve):
    monkeypatch.setenv("EMBED_BASE_URL", serve(lambda exchange: exchange.reply("", 500)).url)
    result = asked("What nightly thing protects ferry schedules?", "fact", text=MANUAL)
    assert any("by keyword alone" in note for note in result["notes"])


def long_report():
    filler = "The appendix lists ticket stub number {n} among the papers in drawer {n} of the cabinet."
    chapters = [f"## Annex {n}\n\n{filler.format(n=n)}" for n in range(60)]
    chapters[30] = "## Harbour\n\nDredging the harbour lets larger ferries carry island freight all winter."
    ending = "## Conclusions\n\nThe island needs larger ferries and a deeper harbour for winter freight."
    return "\n\n".join(["# Island transport", *chapters, ending])


def test_a_summary_reads_to_the_end_and_opens_with_the_weightiest_point(asked):
    result = asked("summarise this", "overview: What does it say?", notes_as_they_are, text=long_report())
    assert result["answer"].startswith("The island needs larger ferries")
    assert "Dredging the harbour" in result["report"]


def test_a_wish_for_bullets_is_followed_at_quick_depth(asked):
    wish = '{"layout": "bullets", "words": 0, "points": 2, "audience": ""}'
    reading = "overview: What does it say?\nwish: two bullet points"
    result = asked("two bullet points on this", reading, wish, notes_as_they_are, text=long_report())
    assert result["report"].partition("## Evidence")[0].count("\n- ") == 2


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
def test_a_section_is_found_by_its_number(asked, text):
    result = asked(
        "What does section two say?", "overview: ?", notes_as_they_are, text=text.format(rent=9, extra="")
    )
    assert result["answer"] == "Either party may end the lease with three months of notice in writing."


def test_a_section_that_is_not_there_is_named(asked):
    result = asked("What does section 9 say?", "overview: ?", text=LEASE.format(rent=9, extra=""))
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
    model.asides["intent"] = "versions: How do they differ?"
    result = ask("--file", "old.md", "--file", "new.md", question="compare these two contracts").result
    assert result["answer"].startswith("old.md: “The tenant pays a rent of 900") and "950" in result["answer"]
    assert "| not found | “No pets are allowed.” [2] |" in result["report"]
    assert "three months" not in result["report"] and research("verify", result["folder"]).status == 0


def test_a_yes_or_no_question_that_is_misread_as_an_overview_still_gets_its_yes(asked):
    question = "Was the Velmora Bridge designed by Ingrid Halvorsen?"
    assert asked(question, f"overview: {question}", f"Yes. {ANSWER}")["answer"] == f"Yes. {ANSWER}"
