"""Look-ups: the trail from source to source, and the spotter."""

from types import SimpleNamespace

import pytest
from author import PARTS
from samples import ANSWER, QUESTION
from servers import leaning

from research_engine import engine
from research_engine.checking.checker import Checker
from research_engine.inference.encoders import Entailment, SpanSpotter, Spot
from research_engine.lookup.select import Mark, Pack
from research_engine.lookup.verify import check_and_repair
from research_engine.records import Document, Finding, Passage

CHAIN = {
    "song": ("Winter Oars", "Winter Oars is a song by Pia Lund."),
    "singer": ("Singers of the north", "Pia Lund is a singer who was born in Skarvik."),
    "castle": ("Grey Keep", "Grey Keep is the castle of Skarvik."),
}
THREE_STEPS = "Which castle stands where the singer of the song Winter Oars was born?"


@pytest.fixture
def spotter(monkeypatch):
    """Marks `words` by `margin`, wherever a text holds them."""

    class Scripted:
        words, margin, asked = "Ingrid Halvorsen", 9.0, 0

        def spot(self, question, text):
            self.asked += 1
            start = text.find(self.words)
            return Spot(start, start + len(self.words), self.margin) if start >= 0 else Spot(0, 1, -20.0)

    scripted = Scripted()
    monkeypatch.setattr(
        engine.parts, "load_encoder", lambda kind, *_: scripted if kind is SpanSpotter else None
    )
    return scripted


@pytest.fixture
def chain(web):
    web.pages.clear()
    for path, (title, text) in CHAIN.items():
        web.add(f"/{path}", f"{title}", text)
    web.snippets = {f"/{path}": text for path, (_, text) in CHAIN.items()}
    web.hits = lambda query: ["/castle" if "Skarvik" in query else "/singer" if "Pia" in query else "/song"]


def test_a_standard_look_up_follows_names_through_three_sources(report, chain, model):
    model.script = ["fact", "Grey Keep is the castle of Skarvik."]
    assert report(question=THREE_STEPS).result["answer"].startswith("Grey Keep")
    assert all(text in model.prompts[1] for _, text in CHAIN.values())


def test_a_trail_that_starts_in_a_local_file_stays_off_the_web(report, chain, model, web, tmp_path):
    (tmp_path / "song.txt").write_text(CHAIN["song"][1])
    web.hits, model.script = lambda query: [], ["fact", ANSWER]
    report("--file", "song.txt", "--web", question=THREE_STEPS)
    assert web.queries and not any("Pia" in query for query in web.queries)


@pytest.mark.parametrize(
    ("margin", "complete", "short"), [(9, "Yes", True), (9, "No", False), (-3, "Yes", False)]
)
def test_a_doubted_question_stays_short_only_if_a_few_sure_words_settle_it(
    report, author, spotter, margin, complete, short
):
    spotter.margin = margin
    author.replies |= {"form": [leaning(expl=0.8, fact=0.2)], "settles": [complete]}
    roles = {section["role"] for section in report(question=PARTS[0]).result["sections"]}
    assert (roles == {"answer"}, "plan" in author.roles) == (short, not short)


def test_a_look_up_that_settles_nothing_leaves_the_report_as_it_would_be(report, author, spotter, web):
    def sources(form):
        author.replies |= {"form": [form], "settles": ["No"]}
        result = report(question=PARTS[0]).result
        return result["report"].partition("## Verification")[0], {s["title"] for s in result["sources"]}

    plain, asked = sources("explanation"), []
    web.add("/shop", "Velmora Bridge shop", "The Velmora Bridge shop sells postcards of the arches.")

    def with_the_shop_only_at_first(query):
        asked.append(query)
        return [path for path in web.pages if path != "/shop" or len(asked) == 1]

    web.hits = with_the_shop_only_at_first
    assert sources(leaning(expl=0.8, fact=0.2)) == plain
    assert "/shop" in [request.route for request in web.requests]


def test_the_writer_is_told_the_marked_words(ask, web, model, spotter):
    assert ask().published == [ANSWER]
    assert "Likely answer: Ingrid Halvorsen" in model.prompts[0]


def test_evidence_that_holds_no_answer_is_declined_without_the_writer(ask, web, model, spotter):
    spotter.margin, model.script = -15.0, ["fact"]
    assert ask().result["status"] in ("partial", "not_found")
    assert len(model.calls) == 1


def test_an_explanation_need_not_be_one_run_of_words(ask, web, model, spotter):
    spotter.margin, model.script = -15.0, ["explanation", ANSWER]
    assert ask(question="How was the Velmora Bridge designed?").published == [ANSWER]


@pytest.mark.parametrize(("margin", "status"), [(9.0, "answered"), (-3.0, "not_found")])
def test_a_quote_that_the_model_doubts_stands_only_if_the_spotter_is_sure(
    ask, web, model, spotter, margin, status
):
    spotter.margin, model.script = margin, ["Ingrid Halvorsen designed it with Olga Berg."]
    model.asides["answers"] = lambda _: leaning(Yes=0.5, No=0.5)
    result = ask().result
    assert (result["status"], "Ingrid" in result["answer"]) == (status, status == "answered")
    assert "Olga" not in result["answer"]


@pytest.mark.parametrize(("named", "status"), [("Ingrid Halvorsen", "answered"), ("Nils Dahl", "not_found")])
def test_a_quote_outvotes_a_weak_no_where_the_writer_and_the_spotter_give_one_answer(
    ask, web, model, spotter, monkeypatch, named, status
):
    unsure = SimpleNamespace(entail=lambda *_: Entailment(0.1, 0.0))
    monkeypatch.setattr(Checker, "across_languages", lambda *_: Checker(unsure))
    model.script = [f"{named} designed the Velmora Bridge in a hurry."]
    model.asides["answers"] = lambda _: leaning(Yes=0.2, No=0.8)
    assert ask().result["status"] == status


def test_an_answer_in_the_marked_words_stands_though_the_rest_is_reworded():
    text = "The Velmora Bridge was designed by Halvorsen."
    evidence = (Passage(Document("a", "Bridge", text), 0, len(text)),)
    checker = SimpleNamespace(check=lambda text, _: Finding(text, "supported", 0.9, evidence))
    for words, published in (("Halvorsen", True), ("", False)):
        pack = Pack(QUESTION, sentences=evidence, mark=Mark(words))
        assert (
            check_and_repair("Halvorsen drew up the Velmora Bridge.", pack, checker)[0].published == published
        )


def test_a_quote_does_not_answer_a_question_whose_premise_it_lacks(ask, web, model, spotter):
    model.script = ["Ingrid Halvorsen designed the Velmora Bridge in 1871."]
    assert ask(question="Who designed the Velmora Bridge in 1871?").result["status"] == "not_found"


def test_a_hedge_that_the_question_leaves_out_is_no_false_premise(ask, web, model, spotter):
    hedged = "The Velmora Bridge is usually painted by Ingrid Halvorsen."
    web.add("/bridge", "Velmora Bridge", hedged)
    model.script = ["The Velmora Bridge is painted by Ingrid Halvorsen."]
    assert ask(question="Who is the Velmora Bridge painted by?").published == [hedged]


def test_a_yes_or_no_question_is_left_to_the_writer(ask, web, model, spotter):
    spotter.margin = -15.0
    assert ask(question="Was the Velmora Bridge designed by Ingrid Halvorsen?").published == [ANSWER]
    assert not spotter.asked


@pytest.mark.real
def test_the_real_spotter_finds_an_answer_and_knows_when_there_is_none(store):
    spotter, text = SpanSpotter(store.path("spotter")), "The bridge opened in 1932 and is 410 metres long."
    found = spotter.spot("When did the bridge open?", text)
    assert text[found.start : found.end] == "1932" and found.margin > 0
    assert spotter.spot("Who paid for the tunnel?", text).margin < 0


def test_the_number_of_things_asked_for_is_no_premise_that_a_quote_must_state(ask, web, model):
    listed = "The Velmora Bridge carries vehicles such as trams or buses."
    question = "What are two vehicles that the Velmora Bridge carries?"
    web.add("/bridge", "Velmora Bridge", listed)
    model.asides["intent"] = f"list: {question}"
    model.script = ["Two vehicles that the Velmora Bridge carries are trams and buses."]
    assert ask(question=question).published == [listed]


def test_a_quote_in_place_of_a_freely_worded_answer_is_judged_by_that_answer(ask, web, model, monkeypatch):
    sure = SimpleNamespace(entail=lambda _, claim: Entailment(0.0 if claim == QUESTION else 0.99999, 0.0))
    monkeypatch.setattr(Checker, "across_languages", lambda *_: Checker(sure))
    model.script = ["The Velmora Bridge was designed, drawn and planned by Halvorsen.", "?"]
    model.asides["answers"] = lambda message: "Yes" if "drawn" in message else "No"
    assert [claim["verdict"] for claim in ask().result["claims"] if claim["published"]] == ["quoted"]
