import itertools
import json
from pathlib import Path

import pytest
from samples import ANSWER, BRIDGE, QUESTION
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
    turns = [
        {"tool": "search_web", "arguments": {"query": "velmora"}},
        {"tool": "read_url", "arguments": {"url": url}},
    ]
    assert agent([*turns, {"tool": "finish", "arguments": {}}], "--mode", "legacy").published == [ANSWER]
    (choice,) = model.calls[1]["response_format"]["json_schema"]["schema"]["anyOf"]
    assert choice["properties"]["arguments"]["properties"]["url"] == {"enum": [url]}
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
    assert (web.queries, author.roles.count("agent")) == (["velmora", QUESTION], 4)


def test_turns_are_bounded_and_the_context_is_trimmed(agent, author, model, monkeypatch):
    monkeypatch.setenv("MAX_ITERATIONS", "8")
    model.props["default_generation_settings"]["n_ctx"] = 1024
    agent([calls("search_web", query=f"query{n} " + "word " * 40) for n in range(20)])
    assert author.roles.count("agent") == 8
    assert QUESTION in told(model) and "query6" in told(model) and "query0" not in told(model)


def test_a_cut_leaves_room_for_turns_that_reuse_the_servers_cache(agent, model):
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


def test_only_named_files_are_read(agent, model, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/bridge.txt").write_text(BRIDGE)
    (tmp_path / "secret.txt").write_text("The Velmora Bridge code is zebrafish.")
    turns = [calls("ingest_file", path=path) for path in ("secret.txt", "docs/../secret.txt", "bridge.txt")]
    outcome = agent(turns, "--data-dir", "docs")
    assert outcome.published == [ANSWER]
    assert "only the files and folders that the user named" in told(model)
    assert "zebrafish" not in str(model.calls) + outcome.out


def test_after_local_text_the_model_cannot_put_its_own_words_on_the_wire(agent, web, notes):
    turns = [
        calls("search_web", query="velmora"),
        calls("ingest_file", path=str(notes)),
        calls("search_web", query="LEAK"),
        calls("read_url", url=f"{web.url}/LEAK"),
        calls("read_url", url=f"{web.url}/bridge?utm_source=LEAK"),
        calls("search_web", query=QUESTION),
    ]
    agent(turns, "--file", notes, "--web")
    assert web.queries == ["velmora", QUESTION]
    assert not any("LEAK" in request.path for request in web.requests)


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
