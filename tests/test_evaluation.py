import json
from xml.etree import ElementTree

from samples import QUESTION
from servers import fails

from benchmarks import plot
from research_engine.evaluation.cases import LabelledPair
from research_engine.evaluation.scoring import is_copied, is_right
from research_engine.evaluation.summary import share, summarize_claims
from research_engine.records import Citation, Claim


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
    model.script = [model.script[0], fails(500, "down"), model.script[0]]
    assert research("eval", "cases.jsonl", "--baseline").status == 4
    figures = json.loads(research("eval", "cases.jsonl", "--baseline", "--json").out)
    values = {(figure["system"], figure["figure"]): figure["value"] for figure in figures}
    assert values["ours", "answerable: right"] == values["ours", "absent: declined"] == 1
    assert values["baseline", "absent: declined"] == 0
    assert len(model.calls) == 4


def test_the_plot_compares_systems_on_the_questions_that_all_were_asked():
    def row(system, question, right, seconds):
        return {
            "system": system,
            "question": question,
            "scores": {"a: right": [right]},
            "usage": {"seconds": seconds},
        }

    found = plot.points(
        [row("ours", "a", True, 4), row("ours", "b", False, 90), row("<plain>", "a", False, 9)]
    )
    assert [(figure.value, seconds) for figure, seconds in found] == [(1, 4), (0, 9)]
    assert "<plain>" in ElementTree.fromstring(plot.draw(found)).itertext()
