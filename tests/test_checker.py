import json
from types import SimpleNamespace

import pytest
from samples import ANSWER, BRIDGE

from research_engine.checking.checker import Checker
from research_engine.checking.exact import mismatch
from research_engine.core.records import Document
from research_engine.inference.encoders import Entailment
from research_engine.retrieval.passages import passages, sentences


def evidence(**texts):
    return [passage for title, text in texts.items() for passage in passages(Document(title, title, text))]


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("It has twelve arches.", "It has 12 arches."),
        ("It cost $1.5 million.", "It cost 1,500,000 dollars."),
        ("It opened on May 12, 1932.", "It opened on 12 May 1932."),
        ("It opened on 12 May 1932.", "It was opened 1932-05-12."),
        ("Once heated, it stays at 40 degrees Celsius.", "After heating it stays at 40 °C."),
        ("She is the CEO.", "She is the chief executive officer."),
        ("Under Serializable, it is retried.", "With Serializable, it is retried."),
        ("The column holds only integers.", "The column may only hold integers."),
        ("It is 5 km long.", "It is five kilometres long."),
        ("It was one of the longest.", "It was among the longest."),
        ("She is an Australian engineer.", "She is an engineer from Australia."),
        ("Die Strecke ist 1.234,5 km lang.", "The line is 1,234.5 km long."),
        ("Die Eröffnung der Brücke war am 3. Oktober 1990.", "Die Brücke wurde am 3.10.1990 eröffnet."),
    ],
)
def test_other_spellings_pass_the_exact_checks(claim, source):
    assert mismatch(claim, [source]) is None


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("It has 13 arches.", "It has 12 arches."),
        ("It is 410 feet long.", "It is 410 metres long."),
        ("It cost $5 billion.", "It cost $5 million."),
        ("It fell to 5 °C.", "It fell to -5 °C."),
        ("It came in version 3.1.", "It came in version 3.10."),
        ("It opened on 12 June 1932.", "It opened on 12 May 1932 and closed on 3 June 1940."),
        ("It was built by Olga Halvorsen.", "It was built by Ingrid Halvorsen."),
        ("It was built by Ivan Hansen.", "It was built by Ingrid Halvorsen."),
        ("It was built under Olav IV.", "It was built under Olav III."),
        ("The tea lowers the risk of gout.", "The tea may lower the risk of gout."),
        ("The builder stole the stone.", "The town argued that the builder stole the stone."),
        ("The eel caused the decline in trout.", "The eel was blamed for causing the decline in trout."),
        ("Call load_all to read it.", "Call read_all to read it."),
        ("The bridge does not carry a railway.", "The bridge carries a railway."),
        ("The bridge carries a railway.", "The bridge does not carry a railway."),
    ],
)
def test_a_changed_fact_fails_the_exact_checks(claim, source):
    assert mismatch(claim, [source])


def test_a_comparison_is_recomputed_from_the_numbers():
    facts = evidence(Aske="Aske was founded in 1820.", Brill="Brill was founded in 1903.")
    assert Checker(None).check("Aske is older than Brill.", facts).verdict == "inferred"
    assert Checker(None).check("Brill is older than Aske.", facts).verdict == "contradicted"
    assert not Checker(None).check("Aske is older than Brill and has sunk twice.", facts).published
    assert Checker(None).check("Aske is larger than Brill.", facts).verdict == "unsupported"


def test_without_an_entailment_model_nothing_is_called_supported():
    assert Checker(None).check_text(ANSWER, BRIDGE).verdict == "unchecked"
    assert Checker(None).check_text("Otters eat urchins near the bridge.", BRIDGE).verdict == "unsupported"


@pytest.mark.real
@pytest.mark.parametrize(
    ("claim", "source", "backed"),
    [
        (ANSWER, BRIDGE, True),
        ("The Velmora Bridge is 410 metres long.", BRIDGE, True),
        ("The Velmora Bridge closed on 12 May 1932.", BRIDGE, False),
        ("Brill bought Aske in 1990.", "Aske bought Brill in 1990.", False),
        ("Aske was sued by Brill.", "Brill was sued by Aske.", False),
        ("Rule 655 is for parsing tables.", "- Rule 655: marking items\n\n- Rule 680: parsing tables", False),
        ("The drug cures migraine.", "The drug may cure migraine.", False),
    ],
)
def test_the_real_checker_follows_meaning(checker, claim, source, backed):
    assert (checker.check_text(claim, source).verdict == "supported") is backed


@pytest.mark.real
def test_facts_stitched_from_two_sources_do_not_pass(checker):
    facts = evidence(Aske="Aske was founded in 1820.", Brill="Brill was flooded in 1903.")
    assert not checker.check("Aske was founded in 1820 and was flooded in 1903.", facts).published


@pytest.mark.real
def test_check_gives_a_verdict_a_line_in_order(research, real_models, tmp_path):
    claims = {"a": ANSWER, 2: "The Velmora Bridge opened in 1931.", "c": ""}
    lines = "\r\n".join(
        json.dumps({"id": key, "claim": claim, "evidence": BRIDGE}) for key, claim in claims.items()
    )
    (path := tmp_path / "pairs.jsonl").write_bytes(lines.encode("utf-16"))
    verdicts = [json.loads(line) for line in research("check", path).out.splitlines()]
    assert [(v["id"], v["verdict"]) for v in verdicts] == [
        ("a", "supported"),
        (2, "unsupported"),
        ("c", "unsupported"),
    ]


def test_check_names_the_bad_line(research, tmp_path):
    (path := tmp_path / "pairs.jsonl").write_text('{"claim": "a", "evidence": "b"}\n{"claim": "a"}\n')
    outcome = research("check", path)
    assert outcome.status == 1
    assert "line 2: `evidence`" in outcome.error


def test_a_claim_cites_the_sentences_that_it_was_written_from():
    source = evidence(
        Quay="Masons built the old granite quay.\n\nIt rained.\n\nBarges unload salted herring."
    )
    credulous = Checker(SimpleNamespace(entail=lambda *_: Entailment(0.99, 0.0)))
    claim = "Masons built the old granite quay, and barges unload salted herring."
    assert len(credulous.check(claim, source).evidence) == 2


@pytest.mark.parametrize(
    ("claim", "refused"),
    [
        ("After restoring a dump, all its users must exist.", True),
        ("All its users must exist before restoring a dump.", False),
        ("Restore a dump after all its users exist.", False),
    ],
)
def test_an_order_is_not_turned_round(claim, refused):
    assert bool(mismatch(claim, ["Before restoring a dump, all its users must exist."])) is refused


@pytest.mark.parametrize(
    ("claim", "refused"),
    [
        ("Create the users first, or the import will fail.", True),
        ("Without the users, the import fails.", True),
        ("Without the users, the import will fail to keep the owners.", False),
        ("Without the users, keeping the owners fails in an import.", False),
    ],
)
def test_failing_at_one_thing_is_not_failing_outright(claim, refused):
    source = "Create the users first. If they do not exist, the import will fail to keep the owners."
    assert bool(mismatch(claim, [source])) is refused


@pytest.mark.parametrize(
    ("claim", "refused"),
    [("The radio uses channel 16 by default.", False), ("The radio uses channel 16.", True)],
)
def test_a_default_is_what_normally_holds(claim, refused):
    assert bool(mismatch(claim, ["The radio normally uses channel 16."])) is refused


def test_to_default_on_a_debt_is_no_hedge():
    assert mismatch("Ferry owners default on their loans.", ["Ferry owners rarely default on their loans."])


@pytest.mark.parametrize(("conflict", "verdict"), [(0.6, "contradicted"), (0.3, "inferred")])
def test_advice_that_probably_goes_against_its_facts_is_refused(conflict, verdict):
    facts = tuple(evidence(Pump="The pump is stopped with the red lever."))
    checker = Checker(SimpleNamespace(entail=lambda *_: Entailment(0.0, conflict)))
    assert checker.check_advice("Leave the pump running.", facts, "").verdict == verdict


def test_an_article_is_not_taken_for_a_currency_after_a_bound():
    assert mismatch("It is a $2 billion plan.", ["It was paid under the $2 billion plan."]) is None
    assert mismatch("It costs USD 2 billion.", ["It costs under USD 2 billion."])


def test_a_sentence_that_shares_no_word_with_its_quotes_is_refused():
    credulous = Checker(SimpleNamespace(entail=lambda *_: Entailment(1.0, 0.0)))
    quotes = list(passages(Document("a", "", "The pump stops at night.")))
    assert not credulous.check_cited("Here is the direct answer:", quotes, [], quotes).published
    assert credulous.check_cited("The pump stops.", quotes, [], quotes).published


def test_a_quote_that_begins_with_this_is_read_and_shown_with_what_it_points_at():
    premises = []
    checker = Checker(SimpleNamespace(entail=lambda premise, _: premises.append(premise) or Entailment(1, 0)))
    before, cited = sentences(*evidence(Mill="The new wheel came in May. This doubled the output."))
    finding = checker.check_cited("The old wheel doubled the output.", [cited], [before], [before, cited])
    assert (set(finding.evidence), "new wheel" in premises[0]) == ({before, cited}, True)


def test_a_citation_that_is_one_off_is_published_with_the_sentence_that_it_meant():
    meant, cited = sentences(*evidence(Mill="Damp grain soon grows mould in the loft. Millers test grain."))
    credulous = Checker(SimpleNamespace(entail=lambda *_: Entailment(1, 0)))
    assert credulous.check_cited("Damp grain grows mould.", [cited], [meant], []).evidence == (meant,)
