"""What makes a report useless, with the real ranker and checker behind a writer who will say anything."""

import pytest
from author import PARTS, brief, last_message

from research_engine.checking.checker import Checker
from research_engine.inference.encoders import Entailment

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_models")]

SOUP = "Simmer the lentils with two onions for forty minutes. Season the soup with cumin and lemon."


def test_a_source_on_another_subject_gives_no_section(report, author, web):
    web.add("/soup", "Lentil soup", SOUP)
    author.replies["write"] = [author.best_source]
    result = report().result
    assert "Lentil soup" in [source["title"] for source in result["sources"]]
    assert result["status"] == "answered"
    assert "lentils" not in result["report"] + "".join(author.prompts["write"])


def test_a_paragraph_of_a_good_page_that_the_model_refuses_is_not_written(report, author, tmp_path):
    (tmp_path / "bridge.md").write_text(
        "# Velmora Bridge\n\n## Design\n\nThe Velmora Bridge is a steel arch that carries a railway.\n\n"
        "## Shop\n\nThe Velmora Bridge shop sells postcards of the Velmora Bridge.\n"
    )
    author.replies["judge"] = [lambda x: "No" if "Shop" in last_message(x) else "Yes"]
    assert report("--file", "bridge.md").status == 0
    assert "postcards" not in "".join(author.prompts["write"])


def test_a_section_that_strays_is_removed(report, author, web):
    web.pages.pop("/repairs")
    web.add(
        "/cafe", "Eating out", f"The Velmora Bridge is a steel arch bridge that carries a railway. {SOUP}"
    )
    author.replies["write"] = [lambda x: SOUP if "lentils" in last_message(x) else author.first_fact(x)]
    author.replies["judge"] = [lambda x: "No" if "Season the soup" in last_message(x) else "Yes"]
    result = report().result
    assert "lentils" not in result["report"]
    assert "its section is not about the question" in [claim["reason"] for claim in result["claims"]]


def test_a_point_is_made_once(report, author, web):
    web.add("/arches", "Velmora Bridge arches", "The steel arches were designed by Ingrid Halvorsen.")
    said = [
        "Ingrid Halvorsen designed the steel arches.",
        "The steel arches were designed by Ingrid Halvorsen.",
    ]
    author.replies["write"] = [" ".join(said)]
    result = report().result
    assert result["report"].partition("## Findings")[2].partition("\n## ")[0].count("Halvorsen") == 1
    assert PARTS[1] not in result["gaps"]  # a revised section answers it


def test_a_part_with_no_evidence_is_a_gap_and_not_filler(report, author):
    author.replies["plan"] = [brief(*PARTS, "How much does a cyclist pay in tolls?")]
    result = report().result
    assert result["gaps"] == ["How much does a cyclist pay in tolls?"]
    assert not any("cyclist" in prompt for prompt in author.prompts["write"])


def test_a_question_with_no_evidence_is_not_found_and_nothing_is_written(report, author):
    author.replies["plan"] = [brief("What do sea otters eat?")]
    assert report(question="Explain how sea otters keep warm").status == 3
    assert "write" not in author.roles


@pytest.mark.parametrize(
    ("sentence", "stands"),
    [
        ("Freight traffic peaks in autumn.", True),
        ("Heavy bulky noisy dirty coal freight traffic peaks in autumn months.", False),
    ],
)
def test_a_sentence_that_adds_to_its_quote_needs_surer_entailment(
    report, author, monkeypatch, sentence, stands
):
    class Credulous:
        def entail(self, *_):
            return Entailment(0.99, 0.0)

    monkeypatch.setattr(Checker, "across_languages", lambda *_: Checker(Credulous()))
    author.replies |= {"write": [sentence], "revise": [sentence]}
    assert (sentence in report().published) is stands


def test_a_paragraph_that_only_names_the_product_does_not_lead(report, author, tmp_path):
    (tmp_path / "history.md").write_text(
        "# History\n\nVelmoraDB began at a university, and VelmoraDB now has backups of its mailing lists.\n"
    )
    (tmp_path / "guide.md").write_text(
        "# Backups\n\nTo make a backup, stop the server and copy its data folder to another disk.\n\n"
        "# Support\n\nVelmoraDB has a forum.\n"
    )
    report("--file", "history.md", "--file", "guide.md", question="How do backups work in VelmoraDB?")
    assert "stop the server" in author.prompts["write"][0]


@pytest.mark.parametrize(("settles", "open_"), [("Yes", False), ("No", True)])
def test_the_model_decides_on_a_part_that_is_answered_in_other_words(report, author, settles, open_):
    part = "What goods cross the water by train?"
    author.replies |= {"plan": [brief(PARTS[0], part)], "settles": [settles]}
    assert (part in report("--rounds", "0").result["gaps"]) is open_
