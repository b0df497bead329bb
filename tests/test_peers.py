"""The comparison with Local Deep Research, for which a scripted package stands in."""

import json
import sys
import threading
from http.server import HTTPServer

import httpx
import pytest
from author import TOPIC, reports
from servers import fails

from benchmarks import peers
from benchmarks.relay import Relay
from research_engine.evaluation.pairs import pairs_of
from research_engine.inference.chat_text import estimate_tokens
from research_engine.runs.files import read_lines

STAND_IN = {
    "local_deep_research-0.1.dist-info/METADATA": "Name: local-deep-research\nVersion: 0.1\n",
    "local_deep_research/__init__.py": "",
    "local_deep_research/api.py": """
import json, os
from urllib.request import urlopen

def create_settings_snapshot(overrides={}):
    return {f"search.engine.web.{name}.agent_enabled": True for name in ("searxng", "arxiv")} | overrides

def quick_summary(query, settings_snapshot):
    search = os.environ["LDR_SEARCH_ENGINE_WEB_SEARXNG_DEFAULT_PARAMS_INSTANCE_URL"]
    sources = [{"link": hit["url"]} for hit in json.load(urlopen(f"{search}/search?q=peer"))["results"]]
    told = {"settings": settings_snapshot, "variables": list(os.environ)}
    call = json.dumps({"messages": [{"role": "user", "content": query}], **told}).encode()
    try:
        reply = json.load(urlopen(settings_snapshot["llm.openai_endpoint.url"] + "/chat/completions", call))
    except OSError as error:
        return {"summary": f"Error: {error}", "findings": [{"phase": "Error"}], "sources": []}
    return {"summary": reply["choices"][0]["message"]["content"], "findings": [], "sources": sources}
""",
    "local_deep_research/utilities/search_utilities.py": """
def format_links_to_markdown(sources):
    return "".join(f"[{n}] Page\\n   URL: {source['link']}\\n\\n" for n, source in enumerate(sources, 1))
""",
}
SUMMARY = "Ingrid Halvorsen designed the steel arches [1]. Ingrid Halvorsen designed 14 steel arches [1]."


def either_side(exchange):
    if exchange.body.get("stream"):
        return reports(exchange)
    usage = {"prompt_tokens": 70, "completion_tokens": 9}
    return exchange.reply({"choices": [{"message": {"content": SUMMARY}}], "usage": usage})


@pytest.fixture
def compare(author, tmp_path, monkeypatch, capsys):
    for name, text in STAND_IN.items():
        (path := tmp_path / "packages" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    rows = [{"id": "q1", "question": TOPIC}, {"id": "q2", "question": "And in this file?", "file": "a.pdf"}]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    author.script = [either_side]

    def run(*flags):
        status = peers.main(["questions.jsonl", "out", "--peer-python", sys.executable, "--json", *flags])
        out, err = capsys.readouterr()
        return err if status else {(f["system"], f["figure"]): f["value"] for f in json.loads(out)}

    return run


def test_both_sides_are_counted_audited_and_paired_and_not_asked_twice(
    compare, author, tmp_path, monkeypatch
):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LDR_SEARCH_TOOL", "arxiv")
    monkeypatch.setenv("LLM_API_KEY", "key")
    figures = compare()

    own = json.loads(next(tmp_path.glob("out/ours/runs/*/result.json")).read_bytes())["usage"]
    for name, peer in {"model_calls": 1, "prompt_tokens": 70, "completion_tokens": 9}.items():
        figure = f"median {name.replace('_', ' ')}"
        assert (figures["ours", figure], figures["peer", figure]) == (own[name], peer)
    assert (figures["ours", "of those, that hold"], figures["peer", "of those, that hold"]) == (1, 0.5)
    assert figures["ours", "sentences with a citation"] == 1
    assert {request.headers["Authorization"] for request in author.requests} == {"Bearer key"}

    told = author.calls[-1]
    assert not {"LANGSMITH_TRACING", "LDR_SEARCH_TOOL", "LLM_API_KEY"} & set(told["variables"])
    assert [name for name, value in told["settings"].items() if value is True] == [
        "search.engine.web.searxng.agent_enabled"
    ]

    [pair] = pairs_of([tmp_path / "out/ours", tmp_path / "out/peer"])
    assert pair.question == TOPIC
    assert "14 steel arches [1].\n\n## Sources\n\n[1] Page" in dict(pair.answers)[str(tmp_path / "out/peer")]

    calls = len(author.roles)
    assert (compare(), len(author.roles)) == (figures, calls)


def test_a_failure_of_the_peer_is_not_kept_as_its_report(compare, author, tmp_path):
    author.script = [fails(500, "out of memory"), either_side]
    assert "A run failed (Error: HTTP Error 500" in compare("--only", "peer")
    assert read_lines(tmp_path / "out/peer/results.jsonl") == []

    assert compare("--only", "peer")["peer", "median failed calls"] == 0
    assert not (tmp_path / "out/ours").exists()


def test_a_report_that_cites_nothing_is_counted_as_such(compare, author):
    author.script = [
        lambda exchange: exchange.reply({"choices": [{"message": {"content": "I cannot say."}}]})
    ]
    figures = compare("--only", "peer")
    assert figures["peer", "sentences with a citation"] == 0
    assert ("peer", "of those, that hold") not in figures


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--id", "q9"], "Check --id"),
        (["--id", "q2"], "No question"),
        (["--peer-python", "none"], "Cannot run"),
    ],
)
def test_a_wrong_flag_is_explained(compare, flags, cure):
    assert cure in compare("--only", "peer", *flags)


def test_the_tokens_of_a_stream_that_was_cut_short_are_estimated():
    request = json.dumps({"messages": [{"role": "user", "content": "word " * 40}]}).encode()
    event = b'data: {"choices": [{"delta": {"content": "four"}}]}\n\n'
    assert peers.tokens_of(request, event * 10 + event[:20]) == (51, 11)


@pytest.mark.parametrize("stream", [True, False])
def test_the_relay_answers_with_or_without_a_stream(stream, tmp_path, monkeypatch):
    for name, value in {"folder": tmp_path, "speed": 1, "said": []}.items():
        monkeypatch.setattr(Relay, name, value, raising=False)
    (tmp_path / "1.reply").write_text(SUMMARY)
    call = {"messages": [{"role": "user", "content": TOPIC}], "stream": stream}
    with HTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.handle_request, daemon=True).start()
        reply = httpx.post(f"http://127.0.0.1:{relay.server_port}/v1/chat/completions", json=call, timeout=60)

    body = json.loads(reply.text.splitlines()[0].removeprefix("data:"))
    assert body["choices"][0]["delta" if stream else "message"]["content"] == SUMMARY
    assert peers.tokens_of(b"", reply.content) == (estimate_tokens(TOPIC), estimate_tokens(SUMMARY))
    assert (tmp_path / "1.prompt").read_text() == f"<user>\n{TOPIC}"
