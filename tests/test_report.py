"""Standard and deep reports, against a scripted writer."""

import datetime
import json
import threading
from pathlib import Path

import pytest
from author import PAGES, TOLL_PAGE, TOLLS, numbered, reports, writes
from conftest import stored
from servers import says

from research_engine.core import thresholds

DESIGNED = "Ingrid Halvorsen designed the steel arches."
REPAIRED = "Crews finished major repairs in 1984."
ADVICE = "Avoid the bridge in autumn, lest freight traffic delay you"
HOW = (
    "# Raise the bridge\n\nTo raise the bridge, first lower both road barriers:\n\n"
    "```\n$ barrier --down north\n$ barrier --down south\n```\n\nThen start the hydraulic motor.\n"
)


def headings(result):
    return [section["heading"] for section in result["sections"] if section["heading"]]


def prose(result):
    return result["report"].partition("\n## Evidence")[0].replace(" *(unchecked)*", "")


@pytest.fixture
def tolls(author, web):
    """A page that only a search for the critic's question finds."""
    web.add("/tolls", "Velmora Bridge tolls", TOLL_PAGE)
    web.hits = lambda query: [path for path in web.pages if path != "/tolls" or query == TOLLS]
    author.asides["critique"] = f"Mark: 7\nOpen: {TOLLS}"


@pytest.fixture
def how(tmp_path):
    (tmp_path / "how.md").write_text(HOW)
    return "--file", "how.md"


def test_a_report_has_its_sections_its_files_and_its_roles(report, author):
    result = report().result
    assert [section["role"] for section in result["sections"]] == ["answer", "findings", "findings"]
    assert "## Velmora Bridge traffic" in result["report"] and "127.0.0.1, undated" in result["report"]
    assert (author.roles, result["usage"]["model_calls"]) == (["plan", "report", "critique"], 3)
    folder = Path(result["folder"])
    assert [path.name[:2] for path in sorted(folder.glob("0*"))] == ["00", "01", "02", "03", "04", "05"]
    assert {"source", "text", "score"} <= set(stored(result, "00_retrieved_chunks.json")["passages"][0])
    summary = stored(result, "04_run_summary.json")
    assert (summary["revised"], summary["grounding_score"]) == (False, result["audit"]["grounding_score"])
    assert datetime.datetime.fromisoformat(summary["timestamp"])
    scores = result["evaluation"]["scores"]
    assert result["evaluation"]["overall"] == pytest.approx(sum(scores.values()) / 4, abs=0.01)
    agents = {json.loads(line)["agent"] for line in (folder / "events.jsonl").read_text().splitlines()}
    assert agents == {"planner", "researcher", "writer", "verifier", "critic"}


def test_the_writer_gets_the_message_as_typed_and_the_plan_s_searches_are_made(report, author, web):
    author.asides["plan"] = "Question: What is the Velmora Bridge?\nSearch: velmora rivets"
    result = report(question="velmorra brige?? 3 bullets for my boss").result
    assert "velmorra brige?? 3 bullets for my boss" in author.shown[0]
    assert (result["title"], web.queries[1:]) == (web.queries[1], [result["title"], "velmora rivets"])


@pytest.mark.parametrize("kind", ["summary", "redline"])
def test_with_no_document_at_hand_any_message_is_a_question_to_the_web(report, author, kind):
    author.asides["plan"] = f"Kind: {kind}"
    assert DESIGNED in report().published


def test_a_sentence_is_shown_while_the_model_still_writes(research, author, tmp_path):
    def slowly(exchange):
        exchange.begin(kind="text/event-stream")
        exchange.event({"choices": [{"delta": {"content": f"{DESIGNED[:-1]} [1]. Crews"}}]})
        for _ in range(200):
            if seen := "unchecked: Ingrid" in (tmp_path / "run/events.jsonl").read_text():
                break
            threading.Event().wait(0.05)
        ending = REPAIRED.removeprefix("Crews") * seen
        exchange.event({"choices": [{"delta": {"content": ending}, "finish_reason": "stop"}]})

    author.script = [slowly]
    assert research("ask", "--json", "--out", "run", "Who built it?").published == [DESIGNED, REPAIRED]


def test_a_failed_sentence_is_repaired_in_the_same_conversation_and_keeps_its_place(report, author):
    author.script = [f"{DESIGNED} Crews finished major repairs in 1985. Freight traffic peaks in autumn."]
    author.asides["repair"] = f"A {REPAIRED}"
    outcome = report()
    assert outcome.published == [DESIGNED, REPAIRED, "Freight traffic peaks in autumn."]
    assert "1985" in author.told("repair")[0] and DESIGNED not in author.told("repair")[0]
    sent = [request.body["messages"] for request in author.requests if request.body][1:]
    assert all(later[: len(sent[0])] == sent[0] for later in sent[1:]) and len(sent) == 3
    summary = stored(outcome.result, "04_run_summary.json")
    assert (summary["revision_passes"], summary["revised"]) == (1, True)
    assert "1985" in Path(outcome.result["folder"], "01_draft_report.md").read_text()


def test_a_second_list_goes_with_the_condition_that_introduced_it(report, author):
    condition = "If Olga Berg has already sold the whole of it, note this:"
    author.script = [f"1. {DESIGNED}\n2. {REPAIRED}\n\n{condition}\n\n1. Freight traffic peaks in autumn."]
    assert report().published == [DESIGNED, REPAIRED]


def test_words_that_introduce_code_go_with_it(report, author):
    author.script = [
        f"{DESIGNED} {REPAIRED}\n\nFreight traffic peaks in autumn months, as in:\n```\nmade up\n```"
    ]
    assert report().published == [DESIGNED, REPAIRED]


@pytest.mark.parametrize("mark", ".):,")
def test_a_repair_s_letter_is_not_published(report, author, mark):
    author.script = [f"{DESIGNED} Crews finished major repairs in 1985."]
    author.asides["repair"] = f"A{mark} {REPAIRED}"
    assert report().published == [DESIGNED, REPAIRED]


def test_a_stray_fact_is_no_repair(report, author):
    author.script = [f"{DESIGNED} Crews finished major repairs in 1985."]
    author.asides["repair"] = "A. Freight traffic peaks in autumn."
    assert report().published == [DESIGNED]


@pytest.mark.parametrize(("threshold", "passes"), [("1", 1), ("10", 2)])
def test_below_the_threshold_a_repair_that_helped_is_followed_by_another(report, author, threshold, passes):
    author.script = [f"{DESIGNED} Crews finished major repairs in 1985. Olga Berg sold the arches."]
    author.asides["repair"] = [f"A. {REPAIRED}\nB. Olga Berg sold it.", "A. Not found"]
    report("--threshold", threshold)
    assert author.roles.count("repair") == passes


def test_what_leans_on_a_dropped_sentence_goes_with_it(report, author):
    author.script = [f"{DESIGNED} Olga Berg built a ferry. It carries freight traffic over the water."]
    outcome = report()
    assert (outcome.published, outcome.result["status"]) == ([DESIGNED], "answered")


def test_an_answer_whose_opening_failed_is_partial_and_says_so(report, author):
    author.script = [f"Olga Berg sold it for 9 million. {REPAIRED}"]
    result = report().result
    assert (result["status"], result["unconfirmed"]) == ("partial", True)
    assert "could not confirm" in result["answer"] and result["evaluation"]["scores"]["relevance"] <= 5


def test_where_most_of_a_draft_fails_the_sources_own_passages_stand_and_no_advice(report, research, author):
    wrong = "Crews finished major repairs in 1985. Crews finished major repairs in 1986. Olga Berg sold it."
    author.script = [writes(f"{ADVICE} [inferred from {{peaks}}].\n\n{wrong}")]
    outcome = report()
    assert (outcome.result["status"], outcome.published) == ("partial", [PAGES["repairs"]])
    assert headings(outcome.result) == ["Velmora Bridge repairs"]
    assert research("verify", outcome.result["folder"]).status == 0


def test_the_answer_to_a_request_for_advice_is_advice_without_its_mark(report, author):
    author.asides["plan"], author.script = (
        "Kind: advice",
        [writes(ADVICE + " [{peaks}].")],
    )
    assert [claim["verdict"] for claim in report().result["claims"]] == ["inferred"]


@pytest.mark.parametrize("opening", [ADVICE + " [inferred from {peaks}].", f"Yes. {ADVICE} [{{peaks}}]."])
def test_a_conclusion_stands_only_if_the_model_finds_it_in_its_facts_alone(report, author, opening):
    author.script, author.asides["advice"] = [writes(opening)], ["No.", "Yes."]
    refused, granted = (report("--rounds", "0").result["claims"][0] for _ in range(2))
    assert (refused["published"], granted["verdict"]) == (False, "inferred")
    assert "peaks in autumn" in author.told("advice")[0] and "Halvorsen" not in author.told("advice")[0]


def test_advice_is_marked_as_inferred_with_the_facts_that_it_rests_on(report, research, author):
    author.script = [writes(ADVICE + " [inferred from {peaks in autumn}].")]
    result = report().result
    (claim,) = result["claims"]
    assert (result["status"], claim["verdict"]) == ("answered", "inferred")
    assert [c["quote"] for c in claim["citations"]] == ["Freight traffic peaks in autumn months."]
    assert "*(inferred)*" in result["report"] and research("verify", result["folder"]).status == 0


@pytest.mark.parametrize(
    "advice",
    [
        "Avoid the freight traffic of 7 May [inferred from {peaks}].",
        "So the repairs took until about 1984 in all [inferred from {major repairs}, {flex}].",
        "Ask Olga Berg about autumn freight traffic [inferred from {peaks}].",
        "Beat the autumn freight traffic with `--force` [inferred from {peaks}].",
        "Use a password manager, and hire a professional [inferred from {peaks}].",
        ADVICE + " [{peaks}].",
    ],
)
def test_advice_brings_no_figure_name_or_command_and_needs_its_facts(report, author, advice):
    author.script = [writes(advice)]
    claims = report("--rounds", "0").result["claims"]
    assert claims and not any(claim["published"] and claim["verdict"] != "quoted" for claim in claims)


def test_a_list_of_steps_says_where_it_has_lost_one(report, author, how):
    author.script = [
        "1. Lower both road barriers [1].\n2. Ring Olga Berg [1].\n3. Start the hydraulic motor [3]."
    ]
    first, second = (claim["lead"] for claim in report(*how).result["claims"] if claim["published"])
    assert not first and "left out" in second


def test_steps_are_numbered_and_show_the_source_s_own_commands(report, research, author, how):
    author.script = [
        "1. Lower both road barriers [1].\n```sh\n# both\nbarrier --down north\nbarrier  --down south\n```\n"
        "2. Start the hydraulic motor [3].\n```\nrm -rf /\n```"
    ]
    result = report(*how).result
    code = "   ```\n   $ barrier --down north\n   $ barrier --down south\n   ```"
    assert f"1. Lower both road barriers. [1]\n\n{code}\n\n2. Start the" in prose(result)
    assert "rm -rf" not in result["report"] and research("verify", result["folder"]).status == 0


@pytest.mark.parametrize("block", ["rm -rf /var", "cp a b\nls b", "cp a"])
def test_a_command_is_never_cut_short_or_given_lines_of_another(report, author, tmp_path, block):
    text = "Copy the file first. Never run rm -rf /var/cache.\n\n```\ncp a b\nrm -rf data\nls b\n```\n"
    (tmp_path / "a.md").write_text(text)
    author.script = [f"Copy the file first [1].\n```\n{block}\n```"]
    assert report("--file", "a.md").published == ["Copy the file first."]


def test_a_command_at_root_s_prompt_stays_above_what_it_prints(report, author, tmp_path):
    session = "# barrier --down\nLowering...\n# motor --on"
    (tmp_path / "a.md").write_text(f"Lower the barrier first.\n\n```\n{session}\n```\n")
    author.script = [f"Lower the barrier first [1].\n```\n{session}\n```"]
    assert f"```\n{session}\n```" in prose(report("--file", "a.md").result)


def test_code_outlives_a_line_that_only_introduces_it(report, author, how):
    author.script = ["Type this into your own terminal window now:\n```\nbarrier --down north\n```"]
    assert report(*how).published == ["$ barrier --down north"]


def test_a_report_that_opens_with_not_found_is_not_answered_and_says_nothing_unchecked(report, author):
    author.script = [f"The sources do not say why, but it fell in 1850.\n\n{DESIGNED}\n\n{REPAIRED}"]
    result = report().result
    assert (result["status"], "1850" in result["report"]) == ("partial", False)


def test_a_command_that_the_writer_changed_is_repaired_by_its_number(report, author, how):
    author.script = ["Lower both road barriers [1].\n```\nbarrier --DOWN north\n```"]
    author.asides["repair"] = "A. [2]"
    assert "```\n$ barrier --down north\n" in report(*how).result["report"]


def test_code_whose_sentence_failed_comes_with_its_source_s_introduction(report, author, how):
    author.script = ["Start the hydraulic motor. Phone Olga Berg.\n```\nbarrier --down north\n```"]
    assert "lower both road barriers:” [1]\n\n```\n$ barrier" in report(*how).result["report"]


def test_a_code_span_stays_code_and_may_hold_only_the_source_s_options(report, author, how):
    author.script = ["Lower road barriers with `barrier --down`. Lower both barriers with `barrier --Down`."]
    assert prose(report(*how).result).endswith("Lower road barriers with `barrier --down`. [1]\n")


@pytest.mark.parametrize(("option", "stands"), [("--lights", True), ("--no-lights", True), ("--no", False)])
def test_a_synopsis_names_an_option_and_its_opposite(report, author, tmp_path, option, stands):
    (tmp_path / "a.md").write_text("The barrier command takes the option --[no-]lights.")
    author.script = [said := f"The barrier command takes the option `{option}`."]
    assert (said in report("--file", "a.md").published) == stands


def test_a_table_keeps_its_place_and_each_cell_is_checked(report, research, author, web):
    web.pages.clear()
    web.add("/a", "Aske", "The Aske harbour depth is 12 metres. The Aske population is 900.")
    web.add("/b", "Brill", "The Brill harbour depth is 7 metres.")
    table = "| Town | Depth | Population |\n|--|--|--|\n| Aske | 12 metres | 900 |\n| Brill | 7 metres | 40 |"
    author.script = [f"The Aske harbour depth is 12 metres.\n\n## Side by side\n{table}"]
    result = report(question="Compare the harbours of Aske and Brill").result
    assert result["table"] == result["sections"][1]["table"]
    assert (result["table"]["items"], result["table"]["criteria"]) == (
        ["Aske", "Brill"],
        ["Depth", "Population"],
    )
    assert "## Side by side\n\n|  | Depth |" in prose(result)
    assert "| **Brill** | 7 metres [2] | not confirmed |" in prose(result)
    assert research("verify", result["folder"]).status == 0


def test_a_cell_that_failed_gives_way_to_its_source_s_own_sentence(report, research, author, web):
    web.pages.clear()
    web.add("/a", "Aske", "The Aske harbour depth is 12 metres. The Brill harbour depth is 7 metres.")
    table = "| Town | Harbour depth |\n|--|--|\n| Aske | 12 metres [1] |\n| Brill | 9 metres [2] |"
    author.script = [f"The Aske harbour depth is 12 metres.\n\n## Side by side\n{table}"]
    result = report(question="Compare the harbours of Aske and Brill").result
    assert "| **Brill** | “The Brill harbour depth is 7 metres.” [1] |" in prose(result)
    assert result["table"]["unconfirmed"] == [] and research("verify", result["folder"]).status == 0


def test_a_lone_step_that_only_repeats_the_opening_is_left_out(report, author):
    author.script = [f"{DESIGNED}\n\n## Steps\n1. {DESIGNED}"]
    assert report().published == [DESIGNED]


@pytest.mark.parametrize(("paragraphs", "times"), [(10, 1), (70, 2)])
def test_after_long_evidence_its_best_sentences_are_shown_again(report, author, tmp_path, paragraphs, times):
    rest = [f"The ferry made crossing number {n} in calm weather and on time." for n in range(paragraphs)]
    rest.insert(5, "Lorries pay a toll of 9 crowns. Vans go free.")
    (tmp_path / "log.md").write_text("\n\n".join(rest))
    report("--file", "log.md", "--rounds", "0", question="What toll do lorries pay?")
    for said in ("[6] Lorries pay a toll of 9 crowns.", "[7] Vans go free."):
        assert author.shown[0].count(said) == times


@pytest.mark.parametrize("heading", ["## Answer\n", "## Conclusion\n", ""])
def test_an_answer_that_is_written_last_is_read_first(report, author, heading):
    author.asides["plan"] = "Kind: advice"
    author.script = [writes(f"## Past\n- {REPAIRED}\n\n{heading}{DESIGNED} {ADVICE} [{{peaks}}].")]
    outcome = report()
    assert (outcome.published, headings(outcome.result)) == ([DESIGNED, f"{ADVICE}.", REPAIRED], ["Past"])
    assert outcome.result["answer"].startswith(DESIGNED) and outcome.result["status"] == "answered"


def test_a_last_section_under_a_heading_of_its_own_is_not_taken_for_the_answer(report, author):
    author.script = [f"## Past\n- {REPAIRED}\n\n## Design\n{DESIGNED}"]
    outcome = report()
    assert (outcome.published, headings(outcome.result)[-1]) == ([REPAIRED, DESIGNED], "Design")


@pytest.mark.parametrize("heading", ["", "## Answer\n"])
@pytest.mark.parametrize("draft", [f"## Past\n- {REPAIRED}", says(f"## Past\n- {REPAIRED}\n- Its", "length")])
def test_a_draft_that_ends_before_its_answer_is_asked_for_it(report, author, draft, heading):
    author.script, author.asides["answer"] = [draft], f"{heading}{DESIGNED}"
    outcome = report()
    assert (outcome.published, headings(outcome.result)) == ([DESIGNED, REPAIRED], ["Past"])
    assert outcome.result["answer"] == DESIGNED and outcome.result["status"] == "answered"


def test_sections_for_which_the_writer_has_no_answer_are_partial(report, author):
    author.script, author.asides["answer"] = [f"## Past\n- {REPAIRED}"], "Not found"
    outcome = report()
    assert (outcome.published, outcome.result["status"]) == ([REPAIRED], "partial")


def test_a_heading_brings_no_figure_of_its_own(report, author):
    author.script = [
        f"{DESIGNED}\n## Collapse in 1999\n{REPAIRED}\n## Traffic\nFreight traffic peaks in autumn."
    ]
    assert headings(report().result) == ["Traffic"]


def test_the_critic_s_question_is_researched_and_the_answer_written_again(report, author, tolls):
    author.script = [
        reports,
        writes(f"{DESIGNED}\n## Tolls\nPay tolls at the eastern gate [{{eastern gate}}]."),
    ]
    outcome = report()
    assert (outcome.published, outcome.result["gaps"]) == ([DESIGNED, "Pay tolls at the eastern gate."], [])
    first, second = (call["messages"] for call in author.calls)
    assert second[: len(first)] == first and list(numbered(author.shown[1])) == [7, 8]


@pytest.mark.parametrize(
    ("flags", "second"),
    [
        (["--rounds", "0"], "?"),
        ([], "Not found."),
        ([], "Olga Berg sold it."),
        ([], f"{DESIGNED} {REPAIRED}"),
    ],
)
def test_a_question_that_stays_open_is_a_gap(report, author, tolls, flags, second):
    author.script = [reports, second]
    result = report(*flags).result
    assert (result["status"], result["gaps"], result["evaluation"]["gap_questions"]) == (
        "answered",
        [TOLLS],
        [TOLLS],
    )
    assert REPAIRED in result["report"]


def test_advice_that_is_written_again_is_voted_on_once(report, author, tolls):
    author.script = [writes(f"{DESIGNED} {ADVICE} [inferred from {{peaks}}].")]
    outcome = report()
    assert (len(author.calls), len(author.told("advice")), outcome.published[1]) == (2, 1, f"{ADVICE}.")


def test_a_question_that_the_second_try_answers_from_the_first_evidence_is_no_gap(
    report, author, monkeypatch
):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "60")
    author.script = ["Not found.", lambda exchange: says(f"{numbered(author.shown[0])[1]} [1]")(exchange)]
    result = report().result
    assert (result["status"], result["gaps"]) == ("answered", [])


def test_not_found_gets_a_second_look_at_what_was_not_shown(report, author, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "60")
    author.script = ["Not found.", reports]
    assert report().result["status"] == "answered"
    assert set(numbered(author.shown[0]).values()).isdisjoint(numbered(author.shown[1]).values())


def test_the_critic_s_words_stay_here_once_it_has_read_a_local_file(report, author, web, tmp_path):
    (tmp_path / "memo.md").write_text(
        "# Plan\n\nZebrafish Holdings designed the arches of the Velmora Bridge."
    )
    author.asides["critique"] = "Mark: 5\nOpen: Who owns Zebrafish Holdings?"
    result = report("--file", "memo.md", "--web").result
    assert stored(result, "04_run_summary.json")["gap_rounds"] == 1
    assert web.queries and not any("zebrafish" in request.path.lower() for request in web.requests)


def test_words_sets_the_length_and_a_shortfall_is_stated(report, author):
    assert "of the 900 words asked for" in report("--words", "900").result["report"]
    assert "900" in author.shown[0] and author.calls[0]["max_tokens"] > 2000


def test_a_fast_server_gets_more_evidence(report, author, web):
    spans = (f"The Velmora Bridge has steel arches on span number {n}." for n in range(100, 900))
    web.add("/spans", "Velmora Bridge spans", "\n".join(spans))
    author.props["default_generation_settings"]["n_ctx"] = 32768
    author.script = [says(DESIGNED, speed=3000)]  # which the first run finds out
    report("--rounds", "0"), report("--rounds", "0")
    slow, fast = (shown.count("span number") for shown in author.shown)
    assert fast > 1.5 * slow


@pytest.mark.parametrize(("budget", "adds"), [("2400", False), ("3000", True)])
def test_a_fast_server_looks_up_what_the_critic_wants_next_and_it_is_no_gap(
    report, author, web, monkeypatch, budget, adds
):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", budget)
    web.add("/tolls", "Tolls", TOLL_PAGE)
    web.hits = lambda query: ["/tolls"] if "tolls" in query else ["/design"]
    author.asides["critique"] = f"Answered: yes\nMark: 9\nOpen: none\nNext: {TOLLS}"
    author.script = [DESIGNED, TOLL_PAGE]
    outcome = report()
    assert (headings(outcome.result), outcome.published[0]) == ([TOLLS] * adds, DESIGNED)
    author.script = [DESIGNED, "Not found"]
    assert report().result["gaps"] == []


def test_what_was_left_out_of_a_page_is_noted_only_if_the_page_is_cited(report, author, web):
    for name in ("design", "traffic"):
        web.add(f"/{name}", name, f"{PAGES[name]} <del>It was struck out.</del>")
    author.script = [DESIGNED]
    assert [note for note in report().result["notes"] if "struck" in note] == [
        "design: struck-out text was left out."
    ]


def test_a_note_that_many_files_share_is_given_once_and_names_the_cited_one_first(report, author, tmp_path):
    texts = {f"log{n}": f"Ferry {n} crossed in calm weather." for n in range(4)} | {"design": DESIGNED}
    for name, text in texts.items():
        (tmp_path / f"{name}.html").write_text(f"<title>{name}</title><p>{text} <del>It is gone.</del></p>")
    author.script = [DESIGNED]
    notes = report(*(f"--file={name}.html" for name in texts)).result["notes"]
    assert [note for note in notes if "struck" in note] == [
        "design; log0; log1; log2; log3: struck-out text was left out."
    ]


def test_a_rival_product_s_page_is_not_read_before_those_on_the_one_that_was_asked_about(
    report, author, web, monkeypatch
):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "90")
    web.pages.clear()
    web.add(
        "/rival", "How to drop a column", "To drop a column of a table, use DROP, unlike in Tarnbase. " * 4
    )
    web.add("/own", "Tarnbase tables", "A column goes once its table has been built anew. " * 4)
    for plan, first in (
        ("Kind: question", "How to drop"),
        ("Product: none", "How to drop"),
        ("Product: TarnbaseSQL", "Tarn"),
    ):
        author.asides["plan"] = plan
        report("--rounds", "0", question="how to drop a column of a table in tarnbase")
        assert author.shown[-1].partition("Source: ")[2].startswith(first)


def test_a_larger_budget_buys_a_longer_answer(report, author, monkeypatch):
    for tokens in ("1000", "2000"):
        monkeypatch.setitem(thresholds.EVIDENCE_TOKENS, "standard", (1000, 9000))
        monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", tokens)
        report()
    least = thresholds.ANSWER_WORDS["standard"][0]
    assert all(f" {times * least} " in shown for times, shown in enumerate(author.shown, 1))


def test_a_conclusion_is_not_backed_by_stray_sentences_that_share_its_words(report, author):
    author.script = [writes("Freight traffic peaks in autumn, after major repairs [inferred from {peaks}].")]
    (claim,) = report().result["claims"]
    assert (claim["verdict"], len(claim["citations"])) == ("inferred", 1)


def test_the_evidence_prints_a_long_quote_once_and_joins_those_of_one_place(report, author, web):
    long = (
        "Ingrid Halvorsen, who had built many a ferry pier along the rocky coast, designed the steel arches."
    )
    web.pages.clear()
    web.add("/design", "Velmora Bridge design", f"{long} Crews painted them red.")
    author.script = [
        writes("Ingrid Halvorsen designed the arches [1]. Crews painted the steel arches red [1, 2].")
    ]
    evidence = report().result["report"].partition("## Evidence")[2]
    assert evidence.count(long) == 1 and "… *(quoted above)* … Crews painted them red.\n" in evidence


@pytest.mark.parametrize(
    ("command", "stands"), [("barrier --down <side>", True), ("barrier <how> north", False)]
)
def test_a_placeholder_gets_the_source_s_example_but_never_an_option(report, author, how, command, stands):
    author.script = [f"To raise the bridge, first lower both road barriers [1].\n```\n{command}\n```"]
    assert ("$ barrier --down north" in report(*how).published) == stands


def test_another_page_is_not_quoted_for_a_word_or_two(report, author):
    author.script = ["Ingrid Halvorsen designed the steel arches over the water in autumn."]
    assert all(len({c["source"] for c in claim["citations"]}) == 1 for claim in report().result["claims"])


def test_a_fact_that_failed_does_not_come_back_as_advice(report, author):
    author.script = [writes(f"{DESIGNED} {REPAIRED} {ADVICE} [{{peaks}}].")]
    author.asides["repair"] = f"A. {ADVICE} [inferred from 1, 2, 3, 4, 5, 6]."
    assert report().published == [DESIGNED, REPAIRED] and "repair" in author.roles


def test_an_unanswered_part_is_a_gap_though_the_critic_words_it_like_the_whole_question(report, author):
    asked = "Who designed the Velmora Bridge, and who paid for the Velmora Bridge?"
    author.script = [f"{DESIGNED}\n\n## Repairs\n{REPAIRED}\n\nNot found: Who paid for it?"]
    author.asides["critique"] = f"Answered: no\nMark: 5\nOpen: {asked}"
    assert report("--rounds", "0", question=asked).result["gaps"] == ["Who paid for it?"]


@pytest.mark.real
@pytest.mark.usefixtures("real_models")
def test_what_its_writer_calls_an_inference_is_not_shown_as_the_source_s_word(report, research, author):
    author.script = [writes(f"{DESIGNED[:-1]} [inferred from {{Halvorsen}}].")]
    result = report().result
    assert (result["claims"][0]["verdict"], author.told("advice")) == ("inferred", [])
    assert research("verify", result["folder"]).status == 0
