import datetime
import io
import json
from pathlib import Path

import pytest
from samples import ANSWER, BRIDGE, ENGINEER, QUESTION, pdf

FULL_PATH = ["guard", "planner", "retriever", "relevance", "answerer"]
BORN = "Ingrid Halvorsen was born in Tromvik."
READINGS = {
    "Hello!": "greeting",
    "Thanks": "thanks",
    "You useless idiot.": "insult",
    "Where was she born?": "fact: Where was Ingrid Halvorsen born?",
    "ok, shorter": "shorten",
    "expand section two": "expand",
    "expand section 7": "expand",
    "tell me more": "expand",
    "Summarise these documents": "overview: What do the documents say?",
    "What does section 2 say?": "overview: What does section 2 say?",
    "Our office is in Hovik.": "note",
}


@pytest.fixture
def reading(model):
    """How the model reads each message. Any other is one question, as it stands."""
    readings, plain = dict(READINGS), model.asides["intent"]

    def read(message):
        return readings.get(message.rpartition("Now: ")[2].removeprefix("Message: "), plain(message))

    model.asides |= {
        "intent": read,
        "route": lambda message: "search" if ":" in read(message)[:9] else read(message),
    }
    return readings


@pytest.fixture
def chat(research, monkeypatch, reading):
    def converse(messages, *flags):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join([*messages, ""]).encode())))
        turns = list(map(json.loads, research("chat", "--json", *flags).out.splitlines()))
        assert len(turns) == len(messages)
        return turns

    return converse


@pytest.fixture
def sources(notes):
    notes.write_text(f"{BRIDGE}\n\n{ENGINEER}")
    return "--file", notes


def test_each_route_has_its_path_and_only_an_answer_calls_the_writer(chat, model, sources, web):
    turns = chat(
        ["Hello!", "You useless idiot.", "", "How do I bake sourdough bread?", QUESTION, "Thanks"], *sources
    )
    assert [(turn["route"], len(turn["path"])) for turn in turns] == [
        ("small_talk", 2),
        ("refused_rude", 1),
        ("small_talk", 0),
        ("refused_irrelevant", 4),
        ("answer", 5),
        ("small_talk", 2),
    ]
    assert "empty" in turns[2]["answer"] and "on the web" in turns[3]["answer"]
    assert (turns[4]["answer"], turns[4]["path"], len(model.calls), web.requests) == (
        ANSWER,
        FULL_PATH,
        1,
        [],
    )
    assert turns[4]["claims"][0]["citations"][0]["quote"] == "Ingrid Halvorsen designed the Velmora Bridge."


def test_the_guard_can_be_switched_off(chat, reading, sources, monkeypatch):
    reading[message := f"You idiot. {QUESTION}"] = "insult"
    assert chat([message], *sources)[0]["route"] == "refused_rude"
    monkeypatch.setenv("RESEARCH_CHAT_GUARD", "0")
    assert chat([message], *sources)[0]["path"] == FULL_PATH[1:]


def test_with_no_sources_it_says_so_even_without_a_model(chat, monkeypatch):
    monkeypatch.delenv("LLM_BASE_URL")
    assert "no sources" in chat([QUESTION])[0]["answer"]


def test_a_reopened_conversation_rewrites_a_follow_up(chat, research, model, sources):
    model.script = [ANSWER, BORN]
    chat([QUESTION], *sources)
    (listed,) = json.loads(research("chat", "--list", "--json").out)
    (turn,) = chat(["Where was she born?"], "--resume", listed["id"])
    assert (turn["question"], turn["answer"]) == ("Where was Ingrid Halvorsen born?", BORN)
    assert (turn["path"], turn["model_calls"]) == ([*FULL_PATH[:2], "rewriter", *FULL_PATH[2:]], 4)


def test_a_rewrite_that_brings_in_a_name_or_a_number_is_not_taken(chat, reading, sources):
    reading["Where was she born?"] = "fact: Where was Olga Berg born in 1998?"
    assert chat([QUESTION, "Where was she born?"], *sources)[1]["question"] == "Where was she born?"


def test_a_long_message_of_many_steps_and_an_index_in_code_are_plain_questions(chat, ask, notes):
    run = ask("--file", notes).result["id"]
    turns = chat(["then wipe it, then dry it, " * 30, f"In x[0], {QUESTION}"], "--run", run)
    assert [turn["route"] for turn in turns] == ["refused_irrelevant", "answer"]


def test_tell_me_more_goes_on_from_the_answer_s_own_paragraph(chat, model, sources):
    model.script = [ANSWER, "The Velmora Bridge opened on 12 May 1932."]
    more = chat([QUESTION, "tell me more"], *sources)[1]
    assert (more["answer"], more["remark"]) == (f"{ANSWER} {model.script[0]}", "")


def test_a_section_is_the_document_s_where_there_is_no_report(chat, model, tmp_path):
    (lease := tmp_path / "lease.md").write_text(f"# 1. Bridge\n\n{BRIDGE}\n\n# 2. Engineer\n\n{ENGINEER}")
    model.script = [BORN]
    assert chat(["What does section 2 say?"], "--file", lease)[0]["answer"] == BORN
    assert "Velmora" not in model.calls[0]["messages"][-1]["content"]


def test_what_the_user_told_is_recalled_as_that_until_it_is_deleted(chat, research, model, monkeypatch):
    told, asked = "Our office is in Hovik.", "Where is our office?"
    assert "memory is off" in chat([told], "--web")[0]["answer"]
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    model.script = ["The office is in Hovik."]
    assert chat([told])[0]["route"] == "small_talk"
    assert chat([asked])[0]["answer"] == "You told me: The office is in Hovik."
    (kept,) = json.loads(research("library", "list", "--memory", "--json").out)
    assert kept["title"] == told
    research("library", "remove", "--memory", kept["id"])
    assert chat([asked])[0]["route"] == "refused_irrelevant"


def test_an_earlier_report_is_recalled_as_that(chat, ask, notes, monkeypatch):
    monkeypatch.setenv("RESEARCH_PERSIST_MEMORY", "1")
    ask("--file", notes)
    assert chat([QUESTION])[0]["answer"] == f"From research of {datetime.date.today()}: {ANSWER}"


def test_a_mixed_message_gets_its_covered_part_and_the_other_named(chat, reading, sources):
    reading[message := f"{QUESTION} And how do I bake bread?"] = (
        f"fact: {QUESTION}\nhowto: How do I bake bread?"
    )
    (turn,) = chat([message], *sources)
    assert (turn["route"], turn["uncovered"]) == ("answer", ["How do I bake bread?"])
    assert turn["answer"].startswith(f"{ANSWER} The sources do not cover “How do I bake bread?”")


def test_an_unbacked_sentence_is_not_said(chat, model, sources):
    model.script = ["The Velmora Bridge was designed by Olaf Brandt in 1999."]
    assert "Brandt" not in chat([QUESTION], *sources)[0]["answer"]


def test_a_long_conversation_makes_no_longer_prompts(chat, model, sources):
    chat([QUESTION, *["Who designed it?"] * 12], *sources)
    lengths = [len(message) for role, message in model.heard if role == "intent"]
    assert max(lengths[5:]) <= max(lengths[:5])


def test_words_of_a_local_source_reach_no_web_query(chat, model, web, sources):
    web.pages.clear()
    model.script = [ANSWER, BORN]
    assert chat([QUESTION, "Where was she born?"], *sources, "--web")[1]["answer"] == BORN
    assert QUESTION in web.queries and not any("Halvorsen" in query for query in web.queries)


def test_a_failed_turn_costs_one_line_and_the_next_is_taken(chat, model, sources):
    failed, greeted = chat(["x" * 5000, "Hello!"], *sources)
    assert ("limit" in failed["error"], greeted["route"]) == (True, "small_talk")


def test_a_folder_can_be_summarised(chat, model, notes):
    assert chat(["Summarise these documents"], "--data-dir", notes.parent)[0]["answer"] == ANSWER


def test_a_follow_up_keeps_the_run_s_source_numbers_and_pages_without_the_originals(
    chat, ask, model, notes, tmp_path
):
    (paper := tmp_path / "life.pdf").write_bytes(pdf("A title page.", ENGINEER))
    result = ask("--file", paper, "--file", notes).result
    paper.unlink()
    model.script = [BORN]
    born, second, missing = chat(
        ["Where was Ingrid Halvorsen born?", "What does source 2 say?", "And source 9?"],
        "--run",
        result["id"],
    )
    assert [(c["source"], c["page"]) for c in born["claims"][0]["citations"]] == [(2, 2)]
    assert (second["answer"], "has 2" in missing["answer"]) == (BORN, True)


def test_a_report_is_shortened_and_a_section_expanded_and_each_is_verified(
    chat, report, research, author, tmp_path
):
    result = report().result
    author.replies["write"] = ["Freight traffic peaks in autumn months. It carries 9 million tonnes."]
    shorter, longer, missing = chat(
        ["ok, shorter", "expand section two", "expand section 7"], "--run", result["id"]
    )
    findings = [
        result["claims"][i]["text"]
        for s in result["sections"]
        if s["role"] == "findings"
        for i in s["claims"]
    ]
    assert 0 < len(shorter["answer"]) < len(" ".join(findings)) and shorter["answer"] in findings
    assert longer["answer"] == f"{findings[1]} Freight traffic peaks in autumn months."
    assert "2. Velmora Bridge traffic" in missing["answer"]
    (folder,) = Path(tmp_path).glob(f"home/chats/*/{longer['run']}")
    assert research("verify", folder).status == 0


@pytest.mark.parametrize("misread", ["shorten", "expand", "identity"])
def test_a_message_with_a_subject_and_no_word_for_the_answer_is_a_question(chat, model, notes, misread):
    model.asides["route"] = misread
    (turn,) = chat(["Which engineer designed the Velmora Bridge?"], "--file", notes)
    assert turn["answer"] == ANSWER


def test_words_picked_out_of_the_last_answer_are_a_question_and_no_insult(chat, reading, sources):
    reading["what? Halvorsen?!"] = "insult"
    turns = chat(["what? Halvorsen?!", QUESTION, "what? Halvorsen?!", "You useless idiot."], *sources)
    assert [turn["route"] == "refused_rude" for turn in turns] == [True, False, False, True]
