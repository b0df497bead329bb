import pytest
from hypothesis import given, strategies

from research_engine.core.records import Document
from research_engine.core.thresholds import QUOTE_CHARS
from research_engine.flow.evidence import Evidence
from research_engine.inference.chat_text import estimate_tokens
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import in_order, introduction
from research_engine.retrieval.passages import passages, sentences, with_context
from research_engine.retrieval.sections import (
    best_fitting,
    by_source,
    sample,
    section_of,
    unbroken,
    with_the_rest,
)
from research_engine.retrieval.sentences import split_sentences

PIECES = [
    "Word",
    "word",
    ". ",
    " ",
    "\n",
    "\n\n",
    "# ",
    "- ",
    "| ",
    "```",
    "---",
    "    ",
    ":",
    "。",
    "3.",
    "x" * 400,
]
texts = strategies.lists(strategies.sampled_from(PIECES), max_size=40).map("".join) | strategies.text()


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. J. R. Smith paid $3.50 in the U.S. in Jan. 1990.", "He left."],
        ["It is No. 5 (e.g. for tests).", "“Really?” she asked."],
        ["Am 3. Oktober kamen z. B. 1.234,5 Gäste.", "Im 19. Jahrhundert nicht."],
        ["New in version 3.11.", "json.loads() parses it."],
    ],
)
def test_sentences_end_only_where_they_end(expected):
    assert split_sentences(" ".join(expected)) == expected


@given(texts)
def test_sentences_lose_nothing(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


@given(texts)
def test_quotable_parts_are_ordered_trimmed_and_short(text):
    end = 0
    for sentence in (s for passage in passages(Document("a", "A", text)) for s in sentences(passage)):
        assert end <= sentence.start < sentence.end <= min(len(text), sentence.start + QUOTE_CHARS)
        assert sentence.quote == sentence.quote.strip()
        assert with_context(sentence).startswith("A")
        end = sentence.end


def test_a_paragraph_that_is_styled_as_a_heading_can_be_quoted():
    long = "Tolls are paid at the eastern gate. " * 4 + "Cyclists cross free."
    text = f"## Arches\n\nThey flex.\n\n## {long}\n\nLorries pay double."
    arches, tolls, lorries = passages(Document("a", "A", text))
    assert (arches.quote, tolls.quote) == ("They flex.", long) and "Arches" not in lorries.headings


@given(strategies.text())
def test_any_text_is_a_valid_keyword_query(query):
    index = Index()
    document = index.add(Document("a", "A", "Near the bridge."))
    assert all(passage.document is document for passage in index.search(query, 5))
    assert index.search(f'NEAR(" * bridge OR {query}', 5)


@given(texts, strategies.integers(200, 900), strategies.randoms())
def test_evidence_keeps_near_its_budget_and_numbers_each_sentence_once(text, budget, chance):
    (index := Index()).add(document := Document("a", "A", text * 5))
    own = index.passages_of(document)
    sections = [section_of(hit, index, budget // 3) for hit in own]
    assert all(hit in section for hit, section in zip(own, sections, strict=True))
    for chosen in (best_fitting(chance.sample(sections, len(own)), budget), sample(own, budget)):
        evidence = Evidence(in_order(chosen))
        assert len(set(chosen)) == len(chosen) and bool(chosen) == bool(own)
        assert len(chosen) < 2 or estimate_tokens(evidence.text()) <= 1.5 * budget
        assert all(f"[{number}]" in evidence.text() for number in range(1, len(evidence.sentences) + 1))


def test_two_parts_of_a_procedure_bring_the_steps_between_them():
    steps = "".join(f"Step {n} is to turn valve {n} until it stops, and then to wait.\n\n" for n in range(30))
    (index := Index()).add(document := Document("a", "A", f"# Draining\n\n{steps}"))
    parts = list(dict.fromkeys(section_of(hit, index, 100) for hit in index.passages_of(document)))
    assert list(unbroken([parts[2], parts[0], parts[-1]], index, 100)) == [*parts[2::-1], parts[-1]]


def test_a_later_part_is_followed_by_the_one_that_opens_its_section():
    steps = "".join(f"Step {n} is to turn valve {n} until it stops, and then to wait.\n\n" for n in range(30))
    (index := Index()).add(document := Document("a", "A", f"# Draining\n\n{steps}# Filling\n\nOpen the tap."))
    opening, *_, late, other = dict.fromkeys(section_of(p, index, 100) for p in index.passages_of(document))
    assert list(filter(None, with_the_rest([late, other], index, 100, lag=1))) == [late, other, opening]


def test_a_part_of_a_short_section_is_followed_by_all_of_it():
    steps = "".join(f"Step {n} is to turn valve {n} until it stops, and then to wait.\n\n" for n in range(7))
    (index := Index()).add(document := Document("a", "A", f"# Draining\n\n{steps}"))
    whole = tuple(index.passages_of(document))
    first = section_of(whole[0], index, 100)
    assert first != whole and list(with_the_rest([first], index, 100, lag=0)) == [first, whole]


def test_a_stray_match_gives_way_to_more_of_a_leading_source_but_not_to_all_of_it():
    text = "\n\n".join(f"# Valve {n}\n\nTurn valve {n} until it stops." for n in range(12))
    (index := Index()).add(leader := Document("a", "A", text))
    index.add(other := Document("b", "B", "Radios once had valves."))
    own, stray = [(passage,) for passage in index.passages_of(leader)], tuple(index.passages_of(other))
    assert by_source([*own[:3], stray, *own[3:]], own[:3], 3) == [*own[:8], stray, *own[8:]]


def test_the_best_stretch_of_a_source_is_read_first_and_keeps_its_own_order():
    text = "\n\n".join(f"Step {n} is to turn valve {n} until it stops, and then to wait." for n in range(30))
    (index := Index()).add(document := Document("a", "A", text))
    steps = index.passages_of(document)
    assert in_order([steps[n] for n in (21, 2, 20, 1)]) == [steps[n] for n in (20, 21, 1, 2)]


@pytest.mark.parametrize(
    ("address", "known"),
    [
        ("https://www.sqlite.org/lang_altertable.html", "A, from sqlite"),
        ("https://docs.example.org/boiler-2/pressure/low.html", "A, from docs example boiler"),
        ("http://127.0.0.1:8900/a.html", "A"),
    ],
)
def test_a_page_is_introduced_with_its_site(address, known):
    assert introduction(Document(address, "A", "Text.")) == known


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Who founded Der Spiegel?", "en"),
        ("python gil", "en"),
        ("Wer hat die Brücke entworfen?", "de"),
        ("Qui a conçu le pont ?", "fr"),
        ("这座桥是谁设计的？", "zh"),
        ("Who is 张艺谋 and what did he direct?", "en"),
    ],
)
def test_the_language_of_a_short_question_is_recognised(text, language):
    assert detect(text) == language


def test_a_prefix_is_no_word_of_another_language():
    assert detect("Tries support non-balanced structures.") == "en"
    assert detect("copy [-o <name>] [-e] [--no-links] [--[no-]verify] <folder>") == "en"


def test_an_acronym_is_no_sign_of_another_language():
    assert detect("Harbour OS: Main article: Harbour OS") == "en"


def test_a_reference_number_stays_in_its_sentence():
    assert split_sentences("See Docket No. HBR–20–7. It is open.") == [
        "See Docket No. HBR–20–7.",
        "It is open.",
    ]


def test_a_numbered_procedure_is_shown_whole_and_with_its_numbers():
    steps = "\n".join(
        f"{n}. Turn the valve marked {n} by a quarter, and wait for the gauge." for n in range(1, 13)
    )
    text = f"# Boiler\n\nTo drain it, do this:\n\n{steps}\n\n```\nheatctl off\n```\n\nIt is then empty."
    (index := Index()).add(document := Document("boiler.md", "Boiler", text))
    part = section_of(index.passages_of(document)[6], index, 150)
    (whole,) = unbroken([part], index, 150)
    assert len(part) < 10 and list(whole) == index.passages_of(document)[:-1]
    assert "\n12. [13] Turn the valve marked 12" in Evidence(whole).text()


def test_the_evidence_drops_a_footnote_s_mark_but_keeps_an_index():
    text = "Tides rise twice a day.[4] The path '$[2]' picks items[2] of the list [5][6]."
    shown = Evidence(list(passages(Document("tides.md", "Tides", text)))).text()
    assert shown.endswith("[1] Tides rise twice a day. [2] The path '$[2]' picks items[2] of the list .")
