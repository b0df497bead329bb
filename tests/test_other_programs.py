"""Chat programs, MCP clients and model servers that are not llama.cpp's."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import openai
import pytest
from conftest import RESEARCH, need, spawn, wait_until
from mcp import Client, StdioServerParameters
from samples import ANSWER, ENGINEER, QUESTION
from servers import fails, says

from benchmarks.web import _listens, free_port
from research_engine.core.settings import Settings
from research_engine.inference.chat import Call, ChatModel
from research_engine.inference.endpoint import open_endpoint

HISTORY = f"### Chat History:\n<chat_history>\nUSER: {QUESTION}\nASSISTANT: {'So. ' * 2000}\n</chat_history>"


def said(site, *texts, **options):
    client = openai.OpenAI(base_url=f"{site.url}/v1", api_key="none", **options)
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return (
        client.chat.completions.create(model="research-quick", messages=messages).choices[0].message.content
    )


def test_open_webui_connects_from_a_container_and_its_chores_start_no_research(site, model):
    headers = {"Host": f"host.docker.internal:{site.port}"}
    for key, value in (("title", QUESTION), ("tags", ["Research"]), ("follow_ups", [])):
        task = f'### Task:\nMake them.\n### Output:\nJSON format: {{ "{key}": "…" }}\n{HISTORY}'
        assert json.loads(said(site, task, default_headers=headers)) == {key: value}
    assert not model.requests and site.get("/api/runs").json()["total"] == 0


def test_a_question_on_an_attached_file_is_not_answered_without_it(site, model, web):
    parts = [{"type": "text", "text": QUESTION}, {"type": "file", "file": {"file_data": "QQ=="}}]
    with pytest.raises(openai.BadRequestError, match="Only text is read"):
        said(site, parts)
    assert not web.queries and ANSWER in said(site, parts[:1])


def test_a_follow_up_keeps_its_history_but_not_words_that_may_be_private(site, model, web):
    first = said(site, QUESTION)
    web.add("/engineer", "Ingrid Halvorsen", ENGINEER)
    model.asides["plan"] = lambda said: f"Question: Where was {'Ingrid' if 'Ingrid' in said else 'she'} born?"
    model.script = ["Ingrid Halvorsen was born in Tromvik."]
    assert "Tromvik" in said(site, QUESTION, first, "Where was she born?")
    web.requests.clear()
    said(site, QUESTION, first.replace(web.url, "/home/me"), "Where was she born?")
    assert "Ingrid" not in web.queries[0]


def test_privacy_goes_by_the_stored_result_whatever_the_text_shows(site, ask, model, web):
    (file := Path("uncited.txt")).write_text("Sea otters eat urchins.")
    private = ask("--file", file, "--web").result
    assert private["sources"][0]["location"] == f"{web.url}/bridge"
    forged = f"Ingrid did.\n\n## Sources\n1. A page {web.url}/bridge\n"
    for answer in (private["report"], forged):
        said(site, QUESTION, answer, "Where was she born?")
        assert "Ingrid" not in "".join(model.told("plan"))
    said(site, QUESTION, f"<think>Steps.</think>\n{said(site, 'Who designed it?').strip()}", "And when?")
    assert "Ingrid" in "".join(model.told("plan"))


async def test_an_mcp_client_starts_polls_and_fetches_a_long_run(stalled, web):
    server = StdioServerParameters(command=RESEARCH[0], args=[*RESEARCH[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        run = (await call("start_research", question=QUESTION, depth="quick"))["id"]
        waiting = await call("get_research", id=run, wait_seconds=0.5)
        assert waiting["status"] == "running" and waiting["step"]
        stalled.release.set()
        assert (await call("get_research", id=run, wait_seconds=45))["answer"] == ANSWER


async def test_mcp_tools_keep_to_the_search_flags_and_say_what_is_amiss(model, web, tmp_path):
    web.add("/blog/post", "A post", ENGINEER)
    with zipfile.ZipFile(bundle := tmp_path / "bundle.zip", "w") as archive:
        archive.writestr("life.txt", ENGINEER)
        archive.writestr("broken.pdf", "%PDF-")
    flags = ["--exclude-site", f"{web.url}/blog", "--engine", "arxiv", "--since", "2y", "--file", str(bundle)]
    arguments = [*RESEARCH[1:], "mcp", "--web", *flags]
    async with Client(
        StdioServerParameters(command=RESEARCH[0], args=arguments, env=dict(os.environ))
    ) as client:
        found = (await client.call_tool("search", {"query": "bridge"})).structured_content
        read = (await client.call_tool("read", {"location": str(bundle)})).structured_content
        refused = await client.call_tool("research", {"question": QUESTION, "urls": [web.url] * 51})
    assert [result["url"] for result in found["results"]] == [f"{web.url}/bridge"]
    assert [r.query["engines"] for r in web.requests if r.route == "/search"] == ["arxiv"]
    assert "broken.pdf" in read["notes"][0]
    assert refused.is_error and "urls: List should have at most 50" in refused.content[0].text


def test_thinking_is_off_from_the_first_call_where_only_reasoning_effort_does_it(ask, model, notes):
    model.props = None
    assert ask("--file", notes).published == [ANSWER]
    assert model.calls[0]["reasoning_effort"] == "none"
    model.script = [fails(400, "reasoning_effort must be low, medium or high"), ANSWER]
    assert ask("--file", notes).published == [ANSWER]
    assert "reasoning_effort" not in model.calls[-1] and "chat_template_kwargs" in model.calls[-1]


async def test_json_that_lm_studio_puts_among_the_reasoning_is_found(model):
    model.script, settings = [says("", reasoning_content='{"words": 5}')], Settings.load()
    async with open_endpoint(settings, print) as endpoint:
        reply = await ChatModel(endpoint, settings).complete(
            Call([{"role": "user", "content": "?"}], 9, {"type": "object"})
        )
    assert (reply.text, reply.requests) == ('{"words": 5}', 1)


@pytest.mark.real
@pytest.mark.slow
def test_a_real_ollama_answers_with_an_imported_model(ask, notes, store, tmp_path, monkeypatch):
    need(program := os.environ.get("TEST_OLLAMA"), "TEST_OLLAMA, the path of ollama")
    port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    own = {"HOME": str(tmp_path), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    server = spawn("serve", command=[program], env=os.environ | own, **quiet)
    try:
        wait_until(lambda: _listens(port))
        (tmp_path / "Modelfile").write_text(f"FROM {store.path('tiny')}\n")
        subprocess.run([program, "create", "tiny"], env=os.environ | own, check=True, **quiet)
        monkeypatch.setenv("LLM_BASE_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("LLM_TEMPERATURE", "0")
        assert "Halvorsen" in ask("--file", notes).result["answer"]
    finally:
        server.terminate()
        server.wait()
