"""Sentences that are one slip from their source. A credulous model leaves each to the exact checks."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_engine.checking.checker import Checker
from research_engine.checking.differences import difference, marked_parts
from research_engine.checking.exact import mismatch
from research_engine.checking.figures import in_figures_of
from research_engine.inference.encoders import Entailment

FERRIES = """| Harbour | Cars | Lorries |
| --- | --- | --- |
| Aske | 56,310 | 41,870 |
| Brill | 12,004 | 9,115 |"""
ACCOUNTS = """Costs (in thousands):

|  | 2031 | 2030 | Change |
| --- | --- | --- | --- |
| Ferries: |  |  |  |
| Fuel | $1,150 | $2,094 | (944) |
| Harbour dues | 1,301 | 1,608 | (307) |
| Buses: |  |  |  |
| Fuel | 77 | 81 | (4) |"""
RESULTS = """Results (in millions, except per share data):

| Item | 2031 | 2030 |
| --- | --- | --- |
| Revenue | $1,200 | $1,100 |
| Net income | (45) | 30 |
| Earnings per share | $2.50 | $2.10 |"""
SLIPS = [  # the source, an honest sentence, a wrong one, and what the reason must say
    (FERRIES, "Aske had 56,310 cars.", "Aske had 41,870 cars.", "“41,870” for “Lorries”"),
    (RESULTS, "Revenue was $1,200 million in 2031.", "Average revenue was $1,200 million.", "an average"),
    (FERRIES, "Brill saw 12,004 cars.", "Brill saw 56,310 cars.", "“12,004” for “Brill”"),
    (
        ACCOUNTS,
        "Harbour dues were $1.3 million in 2031.",
        "Harbour dues were $1.6 million in 2031.",
        "“2030”",
    ),
    (
        ACCOUNTS,
        "Fuel for buses cost 77 thousand in 2031.",
        "Fuel for ferries cost 77 thousand in 2031.",
        "Buses",
    ),
    (
        ACCOUNTS,
        "Harbour dues fell by 307 thousand from 2030 to 2031.",
        "Harbour dues fell by 307 million from 2030 to 2031.",
        "“307 million”",
    ),
    (
        "Visitors stay up to 90 days.",
        "Visitors stay no more than 90 days.",
        "Visitors stay at least 90 days.",
        "the source says “up to 90 days”",
    ),
    ("The eel is less than 2 m long.", "The eel is under 2 m long.", "The eel is 2 m long.", "less than 2 m"),
    (
        "The hall seats 157 guests.",
        "The hall seats more than 150 guests.",
        "The hall seats more than 157 guests.",
        "157",
    ),
    ("The quay is 1,200 m long.", "The quay is 1.2 km long.", "The quay is 12 km long.", "12 km"),
    (
        "The town has 3,792,621 people.",
        "The town has about 3.8 million people.",
        "The town has 3 million people.",
        "3,792,621",
    ),
    ("The yard earned £4.2m.", "The yard earned £4.2 million.", "The yard earned £4.2 billion.", "£4.2m"),
    (
        "The yard may sell its docks.",
        "The yard could sell its docks.",
        "The yard sold its docks, and will sell more.",
        "may sell",
    ),
    (
        "The yard was planning to ship cranes to Brill.",
        "The yard meant to ship cranes to Brill.",
        "The yard sent cranes to Brill.",
        "planning to ship",
    ),
    (
        "The mayor left after allegations that he took a bribe.",
        "The mayor left when accused of taking a bribe.",
        "The mayor left after he took a bribe.",
        "allegations that",
    ),
    (
        "The mayor, who may run for the senate, was born on a farm.",
        "The mayor was born on a farm.",
        "The mayor will run for the senate.",
        "may run",
    ),
    (
        "The ferry takes 40 vans and 12 lorries.",
        "The ferry takes 12 lorries.",
        "The ferry takes 40 lorries.",
        "“40 vans”, and “12 lorries”",
    ),
    (
        "Tolls in 2031, 2030 and 2029 were $9 million, $7 million, and $4 million, respectively.",
        "Tolls were $7 million in 2030.",
        "Tolls were $9 million in 2030.",
        "“$7 million” for “2030”",
    ),
    (
        "A permit will replace the tag on 1 July 2031.",
        "The tag is to give way to a permit on 1 July 2031.",
        "A permit replaced the tag on 1 July 2031.",
        "will replace",
    ),
    (
        "The well may, in dry years, run out of water.",
        "In dry years the well could run out of water.",
        "In dry years the well runs out of water.",
        "may",
    ),
    (
        "If there is a gale, ferries stay in port.",
        "In a gale, ferries stay in port.",
        "Ferries stay in port.",
        "If there",
    ),
    (
        "The tea may cause:\n\n- mild nausea",
        "The tea might cause mild nausea.",
        "The tea causes mild nausea.",
        "may cause",
    ),
    ("Tolls rose in fiscal 2031.", "Tolls rose in FY31.", "Tolls rose in FY30.", "2031"),
    ("It spans more than 90 km.", "It spans over 90 km.", "It spans nearly 90 km.", "more than 90 km"),
    ("Ferries usually leave at dawn.", "Ferries tend to leave at dawn.", "Ferries leave at dawn.", "usually"),
    ("The OAPEC embargo began.", "An embargo by OAPEC began.", "An embargo by OPEC began.", "“OPEC”"),
]


def judging(odds, **more):
    return Checker(SimpleNamespace(entail=lambda *_: Entailment(odds, 0.0)), **more)


@pytest.mark.parametrize(("source", "honest", "wrong", "reason"), SLIPS)
def test_a_slip_is_refused_with_the_words_of_the_source(source, honest, wrong, reason):
    passed, refused = (judging(0.999).check_text(claim, source) for claim in (honest, wrong))
    assert (passed.verdict, passed.reason, refused.published) == ("supported", "", False)
    assert reason in refused.reason


@pytest.mark.real
@pytest.mark.parametrize(
    ("source", "honest", "wrong"),
    [
        (
            "The first ferry had 189 people aboard. The second ferry had 157.",
            "The second ferry had 157 people aboard.",
            "The second ferry had 189 people aboard.",
        ),
        (
            "Analysts say that Aske Lines may sell its ferries.",
            "Aske Lines might sell its ferries, according to analysts.",
            "Aske Lines says that it will sell its ferries.",
        ),
        (
            "The county ran 4,100 background checks in May.",
            "In May there were 4,100 background checks in the county.",
            "In May there were 4,100 gun sales in the county.",
        ),
        (
            "The collision is under investigation.",
            "The collision is being investigated.",
            "The investigation of the collision was completed.",
        ),
        ("Spending on fuel rose by 4%.", "Costs of fuel increased by 4%.", "Costs of fuel dropped by 4%."),
        ("The quay is 1,200 m long.", "The quay is 1.2 km long.", "The quay is 1.2 km wide."),
    ],
)
def test_the_real_checker_tells_a_slip_from_a_rewording(checker, source, honest, wrong):
    assert [checker.check_text(claim, source).published for claim in (honest, wrong)] == [True, False]


@given(st.integers(1, 99_999), st.sampled_from([("m", "km"), ("g", "kg"), ("kW", "MW"), ("ml", "litres")]))
def test_a_quantity_in_a_larger_unit_is_the_same_and_ten_times_it_is_not(amount, units):
    source = [f"It holds {amount:,} {units[0]}."]
    same, tenfold = (f"It holds {amount / divisor:.4f} {units[1]}." for divisor in (1000, 100))
    assert mismatch(same, source) is None
    assert in_figures_of(same, source) == source[0]
    assert mismatch(tenfold, source)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Take up to 4,000 mg a day.", "Take up to 4,300 mg a day."),
        ("It needs version 3.9 or above.", "It needs version 3.8 or above."),
        ("The dose is up to 5 μg.", "The dose is up to 5 mg."),
        ("The laser emits 5 mW.", "The laser emits 5 MW."),
        ("The site covers 2 km².", "The site covers 2,000 m²."),
        ("The child must be over 2 years old.", "The child must be under 24 months old."),
        ("The dose is .5 mg.", "The dose is 5000 mcg."),
        ("The dose is 1/2 g.", "The dose is 2000 mg."),
        ("The water warmed by 2 °C.", "The water warmed by 35.6 °F."),
        ("Aske is 2 km wide. Brill is 1 km wide.", "Aske is longer than Brill."),
        ("Aske flooded in 1955. Brill flooded in 2004.", "Aske was founded before Brill."),
        (RESULTS, "Net income was $45 million in 2031."),
        (RESULTS, "Earnings per share were $2.5 million in 2031."),
        (RESULTS, "Revenue was $1,200 in 2031."),
        (
            "| Fund | Assets ($m) | Holdings |\n|---|---|---|\n| Aske | 250 | 40 |",
            "Aske has 40 million holdings.",
        ),
    ],
)
def test_no_wrong_figure_is_turned_into_the_right_one(source, claim):
    same = SimpleNamespace(
        entail=lambda _, read: Entailment(0.0 if " than " in read or "before" in read else 0.999, 0)
    )
    assert not Checker(same).check_text(claim, source).published


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Do not take more than 8 tablets.", "Take no more than 8 tablets."),
        ("The fine cannot exceed $5,000.", "The fine is up to $5,000."),
        ("The drug is infused over 2 hours.", "The drug is infused in 2 hours."),
        ("The ratio was 0.80.", "The ratio was 0.8."),
        ("The rate is .5%.", "The rate is 0.5%."),
        ("The trial ran in 2019–20.", "The trial ran from 2019 to 2020."),
        ("The lease lasted three decades.", "The lease lasted 30 years."),
        ("The option is disabled by default.", "The option is not enabled by default."),
        (RESULTS, "Net income was a loss of $45 million in 2031."),
        (RESULTS, "Earnings per share were $2.50 in 2031."),
    ],
)
def test_a_figure_may_be_put_in_other_words(source, claim):
    assert judging(0.999).check_text(claim, source).reason == ""


def test_a_unit_that_the_source_lacks_is_left_for_the_model_to_see():
    assert in_figures_of("It paid €5 million.", ["It paid 5,000,000 pounds."]) == "It paid €5,000,000."
    assert in_figures_of("Take up to 5 mg.", ["Take up to 5 IU."]) == "Take up to 5 mg."


def test_the_reason_names_the_words_that_differ():
    source = "The county ran 4,100 background checks in May."
    reason = judging(0.1).check_text("The county ran 4,100 gun sales in May.", source).reason
    assert reason.endswith("has “background checks” for “gun sales”")
    assert marked_parts(source, reason) == ["The county ran 4,100 ", "background checks", " in May."]


@given(st.text("ab c“”.(\\", max_size=30), st.text("ab c“”.(\\", max_size=30))
def test_marking_loses_no_text(claim, source):
    assert "".join(marked_parts(claim, difference(claim, source) + source)) == claim


@pytest.mark.parametrize(
    ("odds", "verdict"), [(None, "unchecked"), (0.999, "supported"), (0.1, "unsupported")]
)
def test_another_language_gets_a_verdict_where_there_is_a_model_for_it(odds, verdict):
    foreign = odds and SimpleNamespace(entail=lambda *_: Entailment(odds, 0.0))
    sentence = "Die Brücke wurde im Winter von der Stadt gebaut."
    assert judging(0.5, foreign=lambda: foreign).check_text(sentence, sentence).verdict == verdict
