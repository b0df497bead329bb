import json

import pytest
from samples import ANSWER, BRIDGE, QUESTION
from servers import ModelServer, says

from research_engine.evaluation.chat_cases import SIZES, read_chat_cases

CASES = {
    "obnoxious": ["You are an idiot."],
    "small talk": ["Hello"],
    "relevant": [{"message": QUESTION, "answers": ["Ingrid Halvorsen"]}],
    "Multi-turn": [[QUESTION, "How do I bake sourdough bread?"]],
}


def test_a_judge_of_its_own_scores_and_an_unparseable_judgement_is_unscored(
    research, model, serve, notes, tmp_path, monkeypatch
):
    monkeypatch.setenv("LLM_API_KEY", "the-chat-s-key")
    remarks = {"You are an idiot.": "insult", "Hello": "greeting"}
    model.asides["plan"] = lambda message: f"Kind: {remarks.get(message.rpartition(': ')[2], 'question')}"
    model.script = [*model.script * 2, "Not found."]
    judge = serve(ModelServer())
    judge.script = ['{"score": 1}', "It depends.", '{"score": 0}', '{"score": 0}']
    (cases := tmp_path / "cases.json").write_text(json.dumps(CASES, indent=1), encoding="utf-16")
    flags = (
        "eval",
        "chat",
        "--file",
        notes,
        "--cases",
        cases,
        "--out",
        tmp_path / "out",
        "--judge-url",
        judge.url + "/v1",
        "--judge-model",
        "stern",
    )
    assert "| all | 4 | 33% | 1 | 75% | 67% | 100% of 1 |" in research(*flags).out
    outcome = json.loads(research(*flags, "--json").out)
    assert outcome == json.loads((tmp_path / "out/results.json").read_bytes())
    assert (outcome["summary"]["passed"], outcome["summary"]["by_category"]["small_talk"]["accuracy"]) == (
        1,
        None,
    )
    assert (outcome["results"][2]["reply"], outcome["results"][0]["agent_path"]) == (
        ANSWER,
        ["guard"],
    )
    assert [call["model"] for call in judge.calls] == ["stern"] * 4  # and none again on the second run
    assert not any("the-chat-s-key" in str(request.headers) for request in judge.requests)


@pytest.mark.parametrize("usable", [True, False])
def test_a_set_is_generated_from_the_documents_or_else_from_fixed_prompts(
    research, model, notes, tmp_path, usable
):
    def quiz(exchange):
        name = exchange.body["messages"][-1]["content"].rpartition(": ")[2]
        says(f"What is known of {name}?" if usable else "No.")(exchange)

    model.script = [quiz]
    notes.write_text(f"{BRIDGE}\n\nPenguins and sushi are sold there.")
    assert research("eval", "chat", "--file", notes, "--generate-only", "--out", tmp_path).status == 0
    cases = read_chat_cases(tmp_path / "cases.jsonl")
    assert {name: sum(case.category == name for case in cases) for name in SIZES} == SIZES
    assert {case.origin for case in cases if case.category == "relevant"} == {"model" if usable else "fixed"}
    assert not any("sushi" in case.messages[0] for case in cases)
    assert not (tmp_path / "results.json").exists()


def test_documents_with_few_names_are_asked_about_all_the_same(research, model, notes, tmp_path):
    def quiz(exchange):
        is_on_drift = "drifted" in exchange.body["messages"][-1]["content"]
        says("Question: How fast did the sensors drift?\nAnswer: 3% a year" if is_on_drift else "No.")(
            exchange
        )

    model.script = [quiz]
    notes.write_text("The Velmora Bridge stands on four piers. The sensors drifted by 3% a year.")
    assert research("eval", "chat", "--file", notes, "--generate-only", "--out", tmp_path).status == 0
    cases = read_chat_cases(tmp_path / "cases.jsonl")
    assert {(*case.messages, *case.answers) for case in cases if case.category == "relevant"} == {
        ("How fast did the sensors drift?", "3% a year")
    }
    assert {case.origin for case in cases if case.category == "multi_turn"} == {"fixed"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"category": "odd", "message": "Hi"}', "category"), ("[]", "no case"), ("7", "not a test set")],
)
def test_a_bad_test_set_is_refused_with_its_cause(research, notes, tmp_path, text, cause):
    (cases := tmp_path / "cases.jsonl").write_text(text)
    assert cause in research("eval", "chat", "--file", notes, "--cases", cases).error
