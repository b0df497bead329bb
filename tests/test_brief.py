"""How a message is read: its form, its parts and its wishes."""

import datetime

import pytest
from author import PAGES, PARTS, TOPIC, brief
from samples import ANSWER, QUESTION
from servers import leaning, says


@pytest.mark.parametrize(
    ("form", "role"),
    [
        ("Fact.", "answer"),
        (leaning(fact=0.9, survey=0.1), "answer"),
        (leaning(fact=0.4, survey=0.3, expl=0.3), "findings"),
        ("Let me think.", "findings"),
    ],
)
def test_the_model_decides_the_form_and_doubt_means_a_report(report, author, form, role):
    author.replies["form"] = [form]
    assert role in {section["role"] for section in report(question=PARTS[0]).result["sections"]}


def test_a_look_up_is_not_planned(report, author, notes):
    author.replies["write"] = [ANSWER]
    assert report("--file", notes, question=QUESTION).result["answer"] == ANSWER
    assert "plan" not in author.roles


def test_mended_spelling_is_what_is_searched_for(report, author, web):
    author.replies["plan"] = [brief(question="Explain the Velmora Bridge", search="velmora arches")]
    result = report(question="explian the Velmorra brigde").result
    assert (result["title"], web.queries[:2]) == (TOPIC, [TOPIC, "velmora arches"])


@pytest.mark.parametrize("reply", ["First I would look at it.", "Question: How do vacuum cleaners work?"])
def test_where_the_reading_is_of_no_use_the_message_is_the_question(report, author, web, reply):
    author.replies["plan"] = [reply]
    assert (report().result["status"], web.queries) == ("answered", [TOPIC])


def test_a_line_that_was_cut_off_is_not_a_part(report, author, web):
    author.replies["plan"] = [says(f"{brief()}\nPart: What do the", finish="length")]
    report()
    assert web.queries == [TOPIC, *PARTS]


def test_the_planner_knows_the_date_and_its_stale_years_are_dropped(report, author, web):
    author.replies["plan"] = [brief(*(f"{part[:-1]} in 2023?" for part in PARTS))]
    report()
    assert datetime.date.today().isoformat() in author.prompts["plan"][0]
    assert web.queries == [TOPIC, *PARTS]


def test_a_wish_for_bullets_and_a_reader_is_followed_and_not_searched_for(report, author, web):
    author.replies["plan"] = [brief(question=TOPIC, wish="two bullet points for my manager")]
    author.replies["wish"] = [{"layout": "bullets", "words": 0, "points": 2, "audience": "my manager"}]
    outcome = report(question=f"{TOPIC} in two bullet points for my manager")
    assert len(outcome.published) == 2
    assert all(f"\n- {text} [" in outcome.result["report"] for text in outcome.published)
    assert "The reader is: my manager." in author.prompts["write"][0]
    assert not any("bullet" in query for query in web.queries)


def test_a_wish_that_the_model_made_up_is_ignored(report, author):
    author.replies["plan"] = [brief(wish="explain the bridge")]
    author.replies["wish"] = [{"layout": "prose", "words": 5, "points": 1, "audience": "children"}]
    assert len(report().published) >= len(PAGES)
    assert "children" not in author.prompts["write"][0]


@pytest.mark.parametrize(("told", "title"), [(1, None), (3, "Describe the Velmora Bridge")])
def test_only_a_long_message_gives_way_to_a_freer_restatement(report, author, told, title):
    author.replies["plan"] = [brief(question="Describe the Velmora Bridge")]
    message = "My aunt and I drive past it every day on our way to town. " * told + TOPIC
    assert report(question=message).result["title"] == (title or message)


@pytest.mark.parametrize(("vote", "tabled"), [("Yes", True), (leaning(Yes=0.6, No=0.4), False)])
def test_an_explanation_of_how_things_differ_is_a_comparison(report, author, vote, tabled):
    author.replies |= {"plan": [brief(compared="arches; railway")], "compares": [vote], "table": ["none"]}
    report(question="Explain the arches and the railway of the Velmora Bridge")
    assert ("table" in author.roles) == tabled


def test_a_guess_from_memory_is_searched_for_and_never_shown(report, author, web):
    author.replies["guess"] = [guess := "Pixies built it with `rivet_all(arch)` and `paint`."]
    result = report().result
    assert web.queries == [TOPIC, *PARTS, f"{TOPIC} rivet_all paint", guess]
    assert "Pixies" not in "".join([*author.prompts["write"], *(claim["text"] for claim in result["claims"])])


def test_one_failed_search_among_several_does_not_end_a_report(report, author, web):
    working = web.respond
    web.respond = lambda x: x.reply("", 429) if x.query.get("q") == PARTS[1] else working(x)
    assert report().result["status"] == "answered"
