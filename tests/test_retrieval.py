import pytest
from hypothesis import given, strategies

from research_engine.inference.chat_text import estimate_tokens
from research_engine.records import Document
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import fill_pack, render_pack
from research_engine.retrieval.passages import passages, sentences, with_context
from research_engine.retrieval.ranking import KeywordRanker, Ranking
from research_engine.retrieval.sentences import split_sentences
from research_engine.thresholds import QUOTE_CHARS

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


def pack_for(question, budget, **pages):
    index = Index()
    for host, text in pages.items():
        index.add(Document(f"http://{host}.example/", host, text))
    return fill_pack(Ranking(question, index, KeywordRanker(), scale=4).best_sentences(), index, budget)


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


@given(strategies.text())
def test_any_text_is_a_valid_keyword_query(query):
    index = Index()
    document = index.add(Document("a", "A", "Near the bridge."))
    assert all(passage.document is document for passage in index.search(query, 5))
    assert index.search(f'NEAR(" * bridge OR {query}', 5)


def test_a_sentence_brings_its_antecedent_and_its_version_note():
    text = "Call walk() on a path. It yields hidden folders lazily.\n\nNew in version 3.12.\n\nCats sleep."
    assert "Call walk() on a path. It yields hidden folders lazily. New in version 3.12." in render_pack(
        pack_for("What yields hidden folders lazily?", 40, a=text)
    )


def test_the_pack_keeps_to_its_budget_without_repeats_and_leaves_room_for_other_hosts():
    loud = "\n\n".join(f"The harbour crane lifted {n} crates." for n in range(100, 125))
    pack = pack_for(
        "What did the harbour crane lift?", 100, a=loud, b=loud[:36] + " More.", c="A harbour crane rusts."
    )
    assert estimate_tokens(render_pack(pack)) <= 100
    assert len({sentence.quote for sentence in pack}) == len(pack)
    assert "c" in {sentence.document.title for sentence in pack}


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


def test_an_acronym_is_no_sign_of_another_language():
    assert detect("Harbour OS: Main article: Harbour OS") == "en"


def test_a_reference_number_stays_in_its_sentence():
    assert split_sentences("See Docket No. HBR–20–7. It is open.") == [
        "See Docket No. HBR–20–7.",
        "It is open.",
    ]
