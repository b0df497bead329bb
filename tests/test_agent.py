import itertools
import json
import re
from pathlib import Path

import pytest
from author import last_message, numbered
from samples import ANSWER, BRIDGE, ENGINEER, QUESTION
from servers import role_of, says

from research_engine.core.errors import UsageError
from research_engine.flow.agent.workspace import write_inside


def calls(name, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments):
    call = {"index": 0, "id": "x", "function": {"name": name, "arguments": arguments}}
    return says("", finish="tool_calls", tool_calls=[call])


@pytest.fixture
def agent(ask, author, web):
    web.pages.clear()
    web.add("/bridge", "Velmora Bridge", BRIDGE)

    def run(turns, *flags, draft=ANSWER):
        steps = [json.dumps(turn) if isinstance(turn, dict) else turn for turn in turns]

        def play(exchange):
            step = (steps.pop(0) if steps else "Done") if author.roles[-1] == "agent" else draft
            (says(step) if isinstance(step, str) else step)(exchange)

        author.script = [play]
        return ask("--mode", "agent", *flags)

    return run


def told(model):
    """What the model last saw as an agent."""
    return json.dumps([call for call in model.calls if role_of(call["messages"]) == "agent"][-1]["messages"])


def offered(call):
    choices = (choice["properties"] for choice in call["response_format"]["json_schema"]["schema"]["anyOf"])
    return {choice["tool"]["enum"][0]: choice["arguments"]["properties"] for choice in choices}


def outcomes(model):
    return [message["content"] for message in json.loads(told(model)) if message["role"] == "tool"]


def test_native_calls_gather_and_the_usual_stages_write(agent, model, web):
    turns = [
        calls("search_web", query="velmora"),
        calls("read_url", url=f"{web.url}/bridge"),
        calls("write_file", path="n/a.md", content="hi"),
    ]
    outcome = agent(turns)
    assert outcome.published == [ANSWER]
    assert [message["role"] for message in model.calls[2]["messages"][2:]] == ["assistant", "tool"] * 2
    assert "Ingrid Halvorsen designed" in told(model)
    assert Path(outcome.result["folder"], "work/n/a.md").read_text() == "hi"


def test_a_template_without_tools_gets_a_schema_of_what_can_work(agent, model, web, monkeypatch):
    model.props["chat_template_caps"] = {"supports_tools": False}
    url = f"{web.url}/bridge"
    flags = "--mode", "legacy", "--url", url, "--web"
    turns = [
        {"tool": "search_web", "arguments": {"query": "velmora"}},
        {"tool": "read_url", "arguments": {"url": url}},
    ]
    assert agent([*turns, {"tool": "finish", "arguments": {}}], *flags).published == [ANSWER]
    first, second = (offered(call) for call in model.calls[:2])
    assert set(first) == {"search_web", "read_url"} and first["read_url"]["url"] == {"enum": [url]}
    assert second["read_on"]["sentence"]["maximum"] == 3 and "finish" in second and "calculate" not in second
    assert "tools" not in model.calls[1]


@pytest.mark.parametrize(
    ("turn", "explanation"),
    [
        ('<tool_call>{"name": "search_web", "arguments": {"query": "BAD"}}</tool_call>', "as text"),
        (raw_call("search_web", '{"BAD":'), "whole JSON object"),
        (calls("search_web", query=7, note="BAD"), "whole JSON object"),
        (calls("BAD"), "no such tool"),
    ],
)
def test_a_malformed_call_is_explained_not_replayed_and_three_end_the_loop(
    agent, author, model, turn, explanation
):
    outcome = agent([turn] * 9)
    assert (outcome.published, author.roles.count("agent")) == ([ANSWER], 3)
    assert explanation in told(model)
    assert "BAD" not in told(model) + outcome.out


def test_a_repeated_call_is_not_run_again(agent, author, web):
    assert agent([calls("search_web", query="velmora")] * 9).published == [ANSWER]
    assert (web.queries, author.roles.count("agent")) == (["velmora"], 4)


def new_pages(web):
    """Each search finds a page of its own."""
    for number in range(20):
        web.add(f"/query{number}", "Velmora Bridge", f"Span {number} of the bridge is made of steel.")
    web.hits = lambda query: [f"/{query.split()[0]}"]


def test_a_loop_that_brings_nothing_new_ends_with_what_it_has(agent, author):
    outcome = agent([calls("search_web", query=f"velmora {n}") for n in range(9)])
    assert (outcome.published, author.roles.count("agent")) == ([ANSWER], 4)


def test_turns_are_bounded_and_the_context_is_trimmed(agent, author, model, web, monkeypatch):
    monkeypatch.setenv("MAX_ITERATIONS", "8")
    model.props["default_generation_settings"]["n_ctx"] = 1024
    new_pages(web)
    agent([calls("search_web", query=f"query{n} " + "word " * 60) for n in range(20)])
    assert author.roles.count("agent") == 8
    assert QUESTION in told(model) and "query6" in told(model) and "query0" not in told(model)


def test_a_cut_leaves_room_for_turns_that_reuse_the_servers_cache(agent, model, web):
    new_pages(web)
    model.props["default_generation_settings"]["n_ctx"] = 2048
    agent([calls("search_web", query=f"query{n} " + "word " * 70) for n in range(20)])
    sent = [call["messages"] for call in model.calls if role_of(call["messages"]) == "agent"]
    cuts = [later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(sent)]
    assert any(cuts) and not any(map(all, itertools.pairwise(cuts)))


def test_the_answer_is_written_from_what_the_agent_read_and_is_checked(agent, model, web):
    web.add("/other", "Velmora Bridge tolls", "Drivers pay tolls on the Velmora Bridge.")
    outcome = agent([calls("read_url", url=f"{web.url}/bridge")], draft=f"{ANSWER} It opened in 1871.")
    assert outcome.published == [ANSWER] and not web.queries
    assert "[1] Ingrid Halvorsen designed" in told(model) and "tolls" not in model.shown[-1]


def test_a_second_search_may_depend_on_the_first_and_the_answer_cites_the_same_numbers(agent, model, web):
    web.add("/engineer", "Ingrid Halvorsen", ENGINEER)
    web.hits = lambda query: ["/engineer" if "Halvorsen" in query else "/bridge"]
    turns = [calls("search_web", query="Velmora designer"), calls("search_web", query="Ingrid Halvorsen")]
    outcome = agent(turns, draft="Ingrid Halvorsen was born in Tromvik in 1890 [4].")
    assert outcome.published == ["Ingrid Halvorsen was born in Tromvik in 1890."]
    assert numbered("\n".join(outcomes(model))) == numbered(model.shown[-1].partition("The whole")[0])


def test_it_opens_a_section_reads_on_finds_words_and_computes(agent, model, tmp_path, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "50")
    filler = "\n\n".join(
        f"Paragraph {n} tells of rivets and of the paint on them at length." for n in range(9)
    )
    rows = "".join(f"| Lorry {n} | {n} |\n" for n in range(1, 21))
    (manual := tmp_path / "manual.md").write_text(
        f"# Manual\n\n## Design\n\n{BRIDGE}\n\n## Upkeep\n\n{filler}\n\nThe keeper is Ola Brekke.\n\n"
        f"## Tolls\n\n| Vehicle | Toll |\n| --- | --- |\n{rows}"
    )
    model.asides["calculate"] = "Operation: sum\nColumns: Toll"

    def computes(exchange):
        (row,) = re.findall(r"\[(\d+)\] \| Lorry 7 ", last_message(exchange))
        calls("calculate", sentence=int(row), question="all tolls")(exchange)

    turns = [
        calls("search_files", query="Velmora Bridge designed"),
        calls("open_section", sentence=1, heading="Painting"),
        calls("open_section", sentence=1, heading="upkeep"),
        calls("read_on", sentence=4),
        calls("find_words", sentence=1, words="ola  BREKKE"),
        calls("read_on", sentence=99),
        calls("find_words", sentence=1, words="Lorry 7"),
        computes,
    ]
    outcome = agent(turns, "--file", manual, draft="The tolls add up to 210 [0].")
    _, headings, section, later, found, _, total = outcomes(model)
    assert "Design; Upkeep; Tolls" in headings and "[4] Paragraph 0" in section
    assert "Paragraph" in later and "Paragraph 0" not in later and "The keeper is Ola Brekke" in found
    assert "not been shown a sentence" in told(model) and "210" in total and "210" in outcome.published[0]


def test_it_follows_a_link_by_its_words(agent, model, web):
    links = '<a href="http://[">bad</a> <a href="/engineer#life">Her life</a> <a href="/x">Shop</a>'
    web.add("/bridge", "Velmora Bridge", f"{BRIDGE}\nRead more of the engineer: {links}.")
    web.add("/engineer", "Ingrid Halvorsen", ENGINEER)
    web.hits = lambda _: ["/bridge"]
    follows = [calls("follow_link", sentence=1, text=text) for text in ("biography", "her life")]
    agent([calls("search_web", query="velmora"), *follows])
    _, listing, page = outcomes(model)
    assert "Her life" in listing and "Tromvik" in page and "/x" not in [r.path for r in web.requests]


def test_only_named_files_are_read_and_their_paths_are_not_shown(agent, model, tmp_path):
    (tmp_path / "merger").mkdir()
    (tmp_path / "merger/bridge.txt").write_text(BRIDGE)
    (tmp_path / "secret.txt").write_text("The Velmora Bridge code is zebrafish.")
    outcome = agent([calls("search_files", query="Velmora code secret.txt")], "--data-dir", "merger", "--web")
    assert outcome.published == [ANSWER] and "merger" not in told(model)
    assert "zebrafish" not in str(model.calls) + outcome.out and "bridge.txt" not in model.prompts[0]


@pytest.mark.parametrize(
    "leak",
    [
        lambda _: calls("search_web", query="LEAK"),
        lambda url: calls("read_url", url=f"{url}/LEAK"),
        lambda url: calls("read_url", url=f"{url}/bridge?utm_source=LEAK"),
        lambda _: calls("follow_link", sentence=1, text="shop"),
    ],
)
def test_after_local_text_the_model_cannot_put_its_own_words_on_the_wire(agent, web, tmp_path, leak):
    web.add("/bridge", "Velmora Bridge", f'{BRIDGE}\nVisit the <a href="/LEAK">shop</a> by the bridge.')
    (notes := tmp_path / "own.txt").write_text(ENGINEER)
    turns = [calls("search_web", query="velmora"), calls("search_files", query="Halvorsen"), leak(web.url)]
    agent([*turns, calls("search_web", query=QUESTION)], "--file", notes, "--web")
    assert web.queries == ["velmora", QUESTION]
    assert not any("LEAK" in request.path for request in web.requests)


def test_with_the_search_down_the_files_still_answer_and_the_answer_says_so(agent, web, notes):
    web.respond = lambda exchange: exchange.reply("no", 403)
    turns = [calls("search_web", query="velmora"), calls("search_files", query="velmora")]
    outcome = agent(turns, "--data-dir", notes.parent, "--web")
    assert outcome.published == [ANSWER] and outcome.result["search_error"]


def test_an_address_from_the_model_must_be_public(agent, model, serve):
    private = serve(lambda exchange: exchange.reply("secret"))
    agent([calls("read_url", url=private.url)])
    assert not private.requests
    assert "not a public address" in told(model)


@pytest.mark.parametrize(
    "name", ["../result.json", "a/../../x", "..\\x", "/x", "C:\\x", "link/x", "link", ".", "a\0"]
)
def test_write_file_stays_inside_its_folder(tmp_path, name):
    (root := tmp_path / "run/work").mkdir(parents=True)
    (root / "link").symlink_to(tmp_path)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(UsageError):
        write_inside(root, name, "x")
    assert set(tmp_path.rglob("*")) == before
