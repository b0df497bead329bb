import json

import pytest
from author import PAGES, TOPIC
from samples import QUESTION
from servers import fails

from research_engine.core.records import Citation, Claim, Request
from research_engine.evaluation.cases import LabelledPair, Question
from research_engine.evaluation.people import requests_of
from research_engine.evaluation.scoring import is_copied, is_right
from research_engine.evaluation.summary import share, summarize_claims


def test_only_the_opening_of_an_answer_counts():
    assert is_right("It was the U.S. Navy, in 1932.", ["US navy"])
    assert not is_right("It is unclear. Perhaps the Navy.", ["Navy"])
    assert not is_right("word " * 35 + "Navy.", ["Navy"])
    assert not is_right("It was in 19320.", ["1932"])


def test_a_claim_is_copied_when_nine_tenths_of_it_is_one_run_of_its_quote():
    cited = [Citation(1, "In spring Ingrid Halvorsen designed the Velmora Bridge.", 0, 0)]
    assert is_copied(Claim("Ingrid Halvorsen designed the Velmora Bridge.", "supported", 1, True, cited))
    assert not is_copied(
        Claim("The Velmora Bridge was designed by Ingrid Halvorsen.", "supported", 1, True, cited)
    )


def test_intervals_and_balanced_accuracy():
    assert [round(bound, 3) for bound in share("a", "b", [True] * 8 + [False] * 2).interval] == [0.49, 0.943]
    pairs = [LabelledPair(id=n, claim="", evidence="", supported=n == 0) for n in range(5)]
    assert summarize_claims(pairs, [True, True, False, False, False])[-1].value == 0.875


def test_an_evaluation_resumes_and_shows_the_baselines(research, model, web, tmp_path):
    cases = [
        {"id": "a", "question": QUESTION, "answers": ["Ingrid Halvorsen"], "kind": "answerable"},
        {"id": "b", "question": "What do sea otters eat?", "answers": [], "kind": "absent"},
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    model.script = [model.script[0], fails(500, "down"), model.script[0], "Not found.", model.script[0]]
    assert research("eval", "cases.jsonl", "--baseline").status == 4
    figures = json.loads(research("eval", "cases.jsonl", "--baseline", "--json").out)
    values = {(figure["system"], figure["figure"]): figure["value"] for figure in figures}
    assert values["ours", "answerable: right"] == values["ours", "absent: declined"] == 1
    assert values["baseline", "absent: declined"] == 0
    assert len(model.calls) == 5


@pytest.fixture
def score_report(research, author, tmp_path):
    points = [{"evidence": [PAGES["design"]]}, {"evidence": ["Otters eat urchins."]}]
    points.append({"evidence": [PAGES["traffic"]], "vital": False})
    case = {"question": TOPIC, "key_points": [["HALVORSEN"], ["rivet"]], "points": points}
    (tmp_path / "cases.jsonl").write_text(json.dumps(case))

    def score(*flags):
        outcome = research("eval", "cases.jsonl", "--depth", "standard", "--json", *flags)
        assert outcome.status == 0, outcome.err
        figures = json.loads(outcome.out)
        return {figure["figure"]: figure["value"] for figure in figures}

    return score


def test_evidence_is_scored_without_writing(score_report, author):
    figures = score_report("--only", "evidence")
    assert (figures["key points covered"], figures["vital points covered"]) == (1, 0.5)
    assert figures["paragraphs on topic"] == pytest.approx(2 / 3)
    assert not author.calls


def test_a_report_is_scored_by_what_it_publishes(score_report):
    figures = score_report()
    assert (figures["key points covered"], figures["vital points covered"]) == (0.5, 0.5)
    assert figures["claims in their own words"] == 0


def test_replies_are_kept_by_prompt_and_then_nothing_is_timed(score_report, model):
    assert "median seconds" in score_report()
    model.calls.clear()
    assert "median seconds" not in score_report("--out", "again")
    assert not model.calls
    assert "median seconds" in score_report("--out", "anew", "--no-cache")


@pytest.mark.parametrize("damage", [{"key": []}, {"reply": {"text": 7}, "scores": None}, {"reply": None}])
def test_a_damaged_reply_or_result_is_only_made_again(research, model, notes, tmp_path, damage):
    (tmp_path / "cases.jsonl").write_text(json.dumps({"question": QUESTION, "answers": ["Ingrid Halvorsen"]}))
    research("eval", "cases.jsonl", "--file", notes)
    for file in (tmp_path / "home/evaluations" / name for name in ("replies.jsonl", "cases/results.jsonl")):
        rows = (json.loads(line) | damage for line in file.read_text().splitlines())
        kept = ({name: value for name, value in row.items() if value is not None} for row in rows)
        file.write_text("".join(f"{json.dumps(row)}\n" for row in kept) + '{"format": 1, "ke')
    assert "| ours | all: right | 100.0%" in research("eval", "cases.jsonl", "--file", notes).out
    assert len(model.calls) == (1 if damage == {"reply": None} else 2)


def test_rows_with_like_ids_keep_their_own_documents(tmp_path):
    cases = [Question(id=name, question="Why?", document=name) for name in ("a.b", "a_b", "A_B")]
    requests = list(requests_of(cases, Request(""), tmp_path / "cases.jsonl", tmp_path))
    assert [request.files[0].read_text() for request in requests] == ["a.b", "a_b", "A_B"]


def test_a_judge_gets_unnamed_pairs_in_both_orders_and_the_verdicts_are_read_back(research, author, tmp_path):
    rows = (json.dumps({"question": f"{TOPIC}, part {n}", "judged": True}) for n in range(20))
    (tmp_path / "cases.jsonl").write_text("\n".join(rows))
    for system, draft in {"before": "Not found.", "after": "Crews finished major repairs in 1984."}.items():
        author.script = [draft]
        research("eval", "cases.jsonl", "--no-cache", "--out", system)
    command = "eval", "pairs", "before", "after", "--out", "judge"
    assert "verdicts.jsonl" in research(*command).err
    good, bad = ({"mark": 8 * right, "forward": right, "misleads": False} for right in (True, False))
    verdicts = []
    for file in tmp_path.glob("judge/q*.md"):
        text = file.read_text()
        assert "before" not in text and "after" not in text
        first = "Not found" not in text.partition("Answer B")[0]
        verdicts.append(
            {"id": file.stem, "A": good if first else bad, "B": bad if first else good, "better": "ba"[first]}
        )
    assert {verdict["better"] for verdict in verdicts} == {"a", "b"}
    (tmp_path / "judge/verdicts.jsonl").write_text("\n".join(map(json.dumps, verdicts[1:])))
    figures = {
        (f["system"], f["figure"]): (f["value"], f["n"]) for f in json.loads(research(*command, "--json").out)
    }
    assert figures["after", "would be forwarded"] == figures["after", "the better of the two"] == (1, 19)
    assert figures["before", "mean mark"] == (0, 19)
