import datetime
import io
import json
import re
from pathlib import Path

import pytest
from samples import ANSWER, BRIDGE, ENGINEER, QUESTION, pdf

from research_engine.chat import source_numbers

FULL_PATH = ["guard", "planner", "retriever", "relevance", "answerer"]
BORN = "Ingrid Halvorsen was born in Tromvik."
READINGS = {
    "Hello!": "Kind: greeting",
    "Thanks": "Kind: thanks",
    "You useless idiot.": "Kind: insult",
    "Where was she born?": "Question: Where was Ingrid Halvorsen born?\nSearch: Halvorsen birthplace",
    "ok, shorter": "Kind: rewrite",
    "make the whole report shorter": "Kind: rewrite-report",
    "Summarise these documents": "Kind: summary",
    "What does section 2 say?": "Kind: summary",
    "What does source 2 say?": "Kind: summary",
    "Our office is in Hovik.": "Kind: note",
}


@pytest.fixture
def reading(model):
    """How the model reads each message. Any other is one question, as it stands."""
    readings = dict(READINGS)
    model.asides["plan"] = lambda said: next(
        (readings[m] for m in readings if said.endswith(m)), "Kind: question"
    )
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


def test_each_route_has_its_path_and_only_a_question_calls_the_writer(chat, model, sources, web):
    model.script = ["Not found.", ANSWER]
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
    assert "empty" in turns[2]["answer"] and "on the web" in turns[3]["answer"] and turns[3]["closest"]
    assert (turns[4]["answer"], turns[4]["path"], len(model.calls), web.requests) == (
        ANSWER,
        FULL_PATH,
        2,
        [],
    )
    assert turns[4]["claims"][0]["citations"][0]["quote"] == "Ingrid Halvorsen designed the Velmora Bridge."


def test_the_guard_can_be_switched_off(chat, reading, sources, monkeypatch):
    reading[message := f"You idiot. {QUESTION}"] = "Kind: insult"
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
    assert (turn["path"], turn["model_calls"]) == ([*FULL_PATH[:2], "rewriter", *FULL_PATH[2:]], 2)


def test_an_index_in_code_is_no_source_s_number(chat, ask, notes):
    run = ask("--file", notes).result["id"]
    assert chat([f"In x[0], {QUESTION}"], "--run", run)[0]["route"] == "answer"


@pytest.mark.parametrize(
    ("message", "numbers"),
    [
        ("What does source 2 say?", [2]),
        ("See source [3].", [3]),
        ("Does Source 1 agree with source 12?", [1, 12]),
        ("Compare sources 1, 2 and 4.", [1, 2, 4]),
        ("Why [1][3], and not [2]?", [1, 2, 3]),
        ("Does it cite source 2, 1932 or later?", [2]),
        ("What of the open source 2024 release, the source 3D models or open source 2.0?", []),
        ("What is x[0][1]?", []),
        ("Are the sources 10 years old?", []),
    ],
)
def test_the_numbers_of_sources_are_read_whole(message, numbers):
    assert source_numbers(message) == numbers


def test_a_follow_up_reads_each_source_that_it_names_and_no_other(chat, ask, model, tmp_path):
    texts = {"a.txt": BRIDGE, "b.txt": ENGINEER, "c.txt": "Ingrid Halvorsen kept bees."}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    result = ask(*(word for name in texts for word in ("--file", name))).result
    number = {Path(source["location"]).name: source["id"] for source in result["sources"]}
    chat([f"Who is Halvorsen in source {number['b.txt']} and [{number['c.txt']}]?"], "--run", result["id"])
    assert ["Tromvik" in model.shown[1], "bees" in model.shown[1], "1932" in model.shown[1]] == [1, 1, 0]


def test_a_named_page_that_could_not_be_read_is_mentioned(chat, model, web, sources):
    (turn,) = chat([QUESTION], *sources, "--url", f"{web.url.replace('//', '//me:hunter2@')}/gone")
    assert turn["answer"].startswith(f"{ANSWER} {web.url}/gone could not be read")


def test_a_follow_up_reads_on_from_what_the_last_answer_cited(chat, model, notes):
    pay = "".join(
        f"## Pay {n}\n\nHow much a deckhand of grade {n} will make is fixed.\n\n" for n in range(80)
    )
    notes.write_text(f"{pay}## Staff\n\n{BRIDGE}\n\nThe salary is 900 crowns.")
    chat([QUESTION, "how much will she make?"], "--file", notes)
    assert "900 crowns" in model.shown[1]


def test_two_files_that_disagree_are_both_in_the_answer_each_with_its_name(chat, model, tmp_path):
    for name, rent in {"lease.txt": 900, "letter.txt": 950}.items():
        (tmp_path / name).write_text(f"The monthly rent of the flat is {rent} crowns.")
    model.script = ["The monthly rent of the flat is 900 crowns."]
    (turn,) = chat(["What is the rent?"], "--file", "lease.txt", "--file", "letter.txt")
    assert re.search("900 .*lease.txt.*letter.txt.*950", turn["answer"])


def test_a_terminal_keeps_an_answer_s_steps(research, model, sources, monkeypatch):
    model.script = [f"{ANSWER}\n## Life\n1. {BORN}\n2. She studied at the Karsten Institute."]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{QUESTION}\n".encode())))
    assert re.search(f"\nLife\n1. {BORN}.*\n2. She studied", research("chat", *sources).out)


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


def test_a_mixed_message_gets_its_covered_part_and_the_other_named(chat, model, sources):
    message, model.script = (
        f"{QUESTION} And how do I bake bread?",
        [f"{ANSWER}\nNot found: How do I bake bread?"],
    )
    (turn,) = chat([message], *sources)
    assert (turn["route"], turn["uncovered"]) == ("answer", ["How do I bake bread?"])
    assert turn["answer"].startswith(f"{ANSWER} The sources do not cover “How do I bake bread?”")


def test_an_unbacked_sentence_is_not_said(chat, model, sources):
    model.script = ["The Velmora Bridge was designed by Olaf Brandt in 1999."]
    assert "Brandt" not in chat([QUESTION], *sources)[0]["answer"]


def test_a_long_conversation_makes_no_longer_prompts(chat, model, sources):
    chat([QUESTION, *["Who designed it?"] * 12], *sources)
    lengths = list(map(len, model.told("plan")))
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


def test_the_report_or_the_last_answer_is_rewritten_as_the_message_says(
    chat, report, research, author, tmp_path
):
    result, peaks = report().result, "Freight traffic peaks in autumn months."
    author.script = [peaks, peaks, "Crews finished major repairs in 1984. It cost 9 million."]
    *_, shorter = chat(
        ["When does it peak?", "ok, shorter", "make the whole report shorter"], "--run", result["id"]
    )
    answer, whole = (shown.rpartition("shorter")[2] for shown in author.shown[2:])
    assert (peaks in answer, "1984" in answer, peaks in whole, "1984" in whole) == (True, False, False, True)
    assert shorter["answer"] == "Crews finished major repairs in 1984."
    (folder,) = Path(tmp_path).glob(f"home/chats/*/{shorter['run']}")
    assert research("verify", folder).status == 0
