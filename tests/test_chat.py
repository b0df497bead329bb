import io
import json
from pathlib import Path

import pytest
from research_engine.chat.intents import Intents
from research_engine.chat.requests import requests_in
from research_engine.chat.rewriter import Exchange, leans_on
from samples import ANSWER, BRIDGE, ENGINEER, QUESTION, pdf

from research_engine.chat.edits import Edit, edit_in
from research_engine.inference.encoders import SentenceSimilarity

FULL_PATH = ["rewriter", "guard", "planner", "retriever", "relevance", "answerer"]
BORN = "Ingrid Halvorsen was born in Tromvik."
BEFORE = Exchange(QUESTION, ANSWER)


@pytest.fixture
def chat(research, monkeypatch):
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


@pytest.mark.parametrize(
    ("message", "abuse"),
    [
        ("You’re a useless idiot.", True),
        ("Hey moron, when did it open?", True),
        ("Shut up and answer.", True),
        ("Stupid bot!", True),
        ("When the hell did the damn bridge open?", False),
        ("How were the prisoners tortured and killed?", False),
        ("Who wrote The Idiot?", False),
        ("Why does she say 'you are a fool' in act two?", False),
        ("Is this program garbage collected?", False),
        ("Are you stupid", True),
        ("ur so dumb lol", True),
        ("Where is it, or is that too much for your tiny brain?", True),
        ("Can you dumb that down?", False),
        ("Explain it like I'm an idiot.", False),
        ("What does it mean if someone calls you a muppet?", False),
    ],
)
def test_only_abuse_aimed_at_the_assistant_is_abuse(message, abuse):
    assert Intents(None).is_abuse(message) == abuse


def test_a_question_made_of_a_pleasantry_s_words_is_no_small_talk():
    kinds = map(
        Intents(None).small_talk, ["What was he doing?", "Where did they go later?", "See you later!"]
    )
    assert list(kinds) == [None, None, "farewell"]


@pytest.mark.real
def test_the_embedder_catches_what_no_word_list_does(store):
    intents = Intents(SentenceSimilarity(store.path("embedder")))
    assert intents.is_abuse("You have the brains of a doorknob.")
    assert not any(
        map(intents.is_abuse, ["You got the year wrong.", "Can you explain why the plan was so stupid?"])
    )
    assert intents.small_talk("Hope your day is going nicely!") == "greeting"
    assert not any(
        map(intents.small_talk, ["What is morning sickness?", "Hello! Who built the tower?", "Who are they?"])
    )


@pytest.mark.parametrize(
    ("question", "leans"),
    [
        ("Where was she born?", True),
        ("And in 1940?", True),
        ("When did the bridge open to traffic?", True),
        ("Why?", True),
        ("What finally helped bring it under control?", True),
        ("What did Tesla do with his money?", False),
        ("How many moons are there around Mars?", False),
        ("How do I bake sourdough bread?", False),
    ],
)
def test_only_a_question_that_leans_on_the_history_is_rewritten(question, leans):
    assert leans_on(question, BEFORE) == leans


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        ("Hi! Who built it, and how do I bake bread? Thanks", ["Who built it?", "How do I bake bread?"]),
        ("When and where was Tesla born?", ["When and where was Tesla born?"]),
        ("who built it btw whats a good name for a cat", ["Who built it", "Whats a good name for a cat"]),
        ("Two things: 1) who built it 2) best pizza in town", ["Who built it", "Best pizza in town"]),
        ("I'd like to know who built it, then explain pi to me.", ["Who built it", "Explain pi to me."]),
        ("Two things for a quiz: who built it, and what is pi?", ["Who built it?", "What is pi?"]),
        ("I'd like to know a good cafe. Who built it?", ["I'd like to know a good cafe.", "Who built it?"]),
        ("Which engineers also write novels?", ["Which engineers also write novels?"]),
        (
            "Who sang Love and Marriage? By the way, what is pi?",
            ["Who sang Love and Marriage?", "What is pi?"],
        ),
    ],
)
def test_a_message_is_parted_into_what_it_asks(message, parts):
    assert requests_in(message, Intents(None).pleasantry) == (parts, "")


@pytest.mark.parametrize(
    ("message", "edit"),
    [
        ("Shorter, please.", Edit("shorter")),
        ("Can you expand the second section?", Edit("longer", 2)),
        ("What does section 3 say?", Edit("again", 3)),
        ("Which bridge is shorter?", None),
        ("What does section 4 of the lease say about pets?", None),
    ],
)
def test_an_edit_is_a_message_that_asks_for_nothing_else(message, edit):
    assert edit_in(message) == edit


def test_each_route_has_its_path_and_only_an_answer_calls_the_model(chat, model, sources, web):
    turns = chat(
        ["Hello!", "You useless idiot.", "", "How do I bake sourdough bread?", QUESTION, "Thanks"], *sources
    )
    assert [(turn["route"], len(turn["path"])) for turn in turns] == [
        ("small_talk", 3),
        ("refused_rude", 2),
        ("small_talk", 0),
        ("refused_irrelevant", 5),
        ("answer", 6),
        ("small_talk", 3),
    ]
    assert "empty" in turns[2]["answer"] and "on the web" in turns[3]["answer"]
    assert (turns[4]["answer"], turns[4]["path"], len(model.calls), web.requests) == (
        ANSWER,
        FULL_PATH,
        1,
        [],
    )
    assert turns[4]["claims"][0]["citations"][0]["quote"] == "Ingrid Halvorsen designed the Velmora Bridge."


def test_the_guard_can_be_switched_off(chat, model, sources, monkeypatch):
    monkeypatch.setenv("RESEARCH_CHAT_GUARD", "0")
    assert chat([f"You idiot. {QUESTION}"], *sources)[0]["route"] == "answer"


def test_with_no_sources_it_says_so_and_needs_no_model(chat):
    assert "no sources" in chat([QUESTION])[0]["answer"]


def test_a_mixed_message_gets_its_covered_part_and_the_other_named(chat, model, sources):
    (turn,) = chat([f"{QUESTION} And how do I bake bread?"], *sources)
    assert (turn["route"], turn["uncovered"]) == ("answer", ["How do I bake bread?"])
    assert turn["answer"].startswith(f"{ANSWER} The sources do not cover “How do I bake bread?”")


def test_a_sentence_with_all_the_question_s_words_is_shown_but_not_as_a_sure_answer(chat, model, sources):
    model.script = ["The text does not mention it."] * 2
    fits, lacks_a_date = chat(
        ["When did the Velmora Bridge open?", "When was the Velmora Bridge designed?"], *sources
    )
    assert fits["answer"].startswith(
        "“The Velmora Bridge opened on 12 May 1932.” Those are the closest words"
    )
    assert lacks_a_date["route"] == "refused_irrelevant"


def test_an_unbacked_sentence_is_not_said(chat, model, sources):
    model.script = ["The Velmora Bridge was designed by Olaf Brandt in 1999."]
    assert "Brandt" not in chat([QUESTION], *sources)[0]["answer"]


@pytest.mark.parametrize("rewrite", ["Where was Ingrid Halvorsen born?", "Who won the cup in 1998?"])
def test_a_reopened_conversation_rewrites_a_follow_up_and_distrusts_a_stray_rewrite(
    chat, research, model, sources, rewrite
):
    model.script = [ANSWER, rewrite, BORN]
    chat([QUESTION], *sources)
    (listed,) = json.loads(research("chat", "--list", "--json").out)
    (turn,) = chat(["Where was she born?"], "--resume", listed["id"])
    assert ("Ingrid Halvorsen" in turn["question"], turn["answer"], turn["model_calls"]) == (True, BORN, 2)


def test_what_about_asks_the_last_question_of_something_else(chat, model, sources):
    assert (
        chat([QUESTION, "What about the Askel Tower?"], *sources)[1]["question"]
        == "Who designed the Askel Tower?"
    )


def test_a_long_conversation_makes_no_longer_prompts(chat, model, sources):
    chat([QUESTION, *["Who designed it?"] * 12], *sources)
    assert max(map(len, model.prompts[5:])) <= max(map(len, model.prompts[:5]))


def test_words_of_a_local_source_reach_no_web_query(chat, model, web, sources):
    web.pages.clear()
    model.script = [ANSWER, "Where was Ingrid Halvorsen born?", BORN]
    assert chat([QUESTION, "Where was she born?"], *sources, "--web")[1]["answer"] == BORN
    assert QUESTION in web.queries and not any("Halvorsen" in query for query in web.queries)


def test_a_failed_turn_costs_one_line_and_the_next_is_taken(chat, model, sources):
    failed, greeted = chat(["x" * 5000, "Hi"], *sources)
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
        ["shorter", "expand section 2", "expand section 7"], "--run", result["id"]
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
