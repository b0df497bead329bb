"""Whole runs on real parts: the `tiny` model under llama.cpp, the encoders, and Debian's searx."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from conftest import ROOT, finish, need, spawn, stored, wait_until
from samples import BRIDGE, ENGINEER, QUESTION

from benchmarks.search import Page
from benchmarks.site import article
from benchmarks.web import SEARX, free_port, loopback_web
from research_engine.core.settings import Settings
from research_engine.flow.prompts import PROMPTS
from research_engine.inference.chat import Call, ChatModel
from research_engine.inference.endpoint import open_endpoint
from research_engine.inference.shared_server import Lease, stop_idle

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_models")]
MANUAL = Path("/usr/share/doc/python3.11/html/library/json.html")
QUICK = ("ask", "--depth", "quick", "--json")
CLIENT = """
import asyncio, sys
from research_engine.inference.chat import Call, ChatModel
from research_engine.inference.endpoint import open_endpoint
from research_engine.core.settings import Settings

async def main(settings):
    async with open_endpoint(settings, lambda note: print(note, file=sys.stderr)) as endpoint:
        reply = await ChatModel(endpoint, settings).complete(Call([{"role": "user", "content": "Hi"}], 2))
        print(reply.completion_tokens, flush=True)
        sys.stdin.read()

asyncio.run(main(Settings.load()))
"""


@pytest.fixture(scope="module")
def real_web():
    need(shutil.which(SEARX) and MANUAL.exists(), "Debian's searx and python3.11-doc")
    pages = [
        article("/bridge", "Velmora Bridge", BRIDGE),
        article("/engineer", "Ingrid Halvorsen", ENGINEER),
        Page("/json", "json — JSON encoder and decoder", MANUAL.read_text(), MANUAL.read_bytes()),
    ]
    with loopback_web(pages) as settings:
        yield settings


@pytest.fixture
def searx(real_web, monkeypatch):
    for name, value in real_web.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def llama_server():
    need(binary := os.environ.get("TEST_LLAMA_SERVER"), "TEST_LLAMA_SERVER, the path of a llama-server")
    return binary


def greet():
    """A command that uses the model as little as can be, and holds its server until it is finished."""
    return spawn("-c", CLIENT, command=[sys.executable], stdin=subprocess.PIPE)


def assert_replied(outcome):
    assert (outcome.status, outcome.out) == (0, "2\n"), outcome.err


def servers_of(*clients):
    children = (child for client in clients for child in psutil.Process(client.pid).children())
    return [child for child in children if Lease.__module__ in child.cmdline()]


def gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def assert_answered(outcome, fact="Halvorsen"):
    assert outcome.status == 0, outcome.err
    assert fact in outcome.result["answer"]
    assert {claim["verdict"] for claim in outcome.result["claims"] if claim["published"]} <= {
        "supported",
        "quoted",
    }


@pytest.mark.slow
def test_a_question_that_the_web_does_not_answer_is_not_found(ask, searx):
    assert ask(question="What is the melting point of tungsten in a bridge rectifier?").status == 3


@pytest.fixture
def own_server(store, llama_server, monkeypatch):
    servers = []

    def start(*options):
        port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = spawn(
            "-m", store.path("tiny"), "--port", port, "-c", 2048, *options, command=[llama_server], **quiet
        )
        servers.append(server)
        wait_until(lambda: any(c.status == "LISTEN" for c in psutil.Process(server.pid).net_connections()))
        monkeypatch.setenv("LLM_BASE_URL", f"http://127.0.0.1:{port}/v1")

    yield start
    for server in servers:
        server.kill()
        server.wait()


@pytest.mark.slow
def test_the_agent_calls_tools_natively_on_a_server_that_the_user_brings(ask, searx, own_server, monkeypatch):
    own_server("--jinja", "--chat-template-file", ROOT / "tests/tool_template.jinja")
    monkeypatch.setenv("MAX_ITERATIONS", "1")
    monkeypatch.delattr("research_engine.flow.agent.SchemaChoices")
    outcome = ask("--mode", "agent")
    assert_answered(outcome)
    assert "search_web: " in outcome.err


@pytest.mark.slow
def test_the_agent_chooses_by_schema_where_the_template_has_no_tools(ask, searx, monkeypatch):
    monkeypatch.setenv("MAX_ITERATIONS", "2")  # a search and a read; later turns offer free-text paths
    outcome = ask("--mode", "agent")
    assert_answered(outcome)
    assert "search_web: " in outcome.err and "malformed" not in outcome.err


def test_a_standard_report_holds_when_verified_again(research, searx, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "200")
    outcome = research(
        "ask", "--json", "--words", "40", "Who designed the Velmora Bridge, and when did it open?"
    )
    assert outcome.published and outcome.result["evaluation"]["overall"]
    assert outcome.result["usage"]["model_calls"] <= 8
    assert research("verify", outcome.result["folder"]).status == 0


@pytest.mark.slow
def test_an_edited_plan_is_what_is_searched_and_written(research, searx, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "200")
    printed = research("ask", "--plan", "Tell me about the Velmora Bridge").out.splitlines()
    kept = [line for line in printed if not line.startswith(("Section", "Compared", "Words"))]
    Path("plan.txt").write_text("\n".join([*kept, "Section: Ingrid Halvorsen's birth", "Words: 60"]))
    result = research("ask", "--json", "--rounds", "0", "--plan-file", "plan.txt").result
    shown = [p for p in stored(result, "00_retrieved_chunks.json")["passages"] if p["selected"]]
    assert any(p["question"].startswith("Ingrid Halvorsen's birth") and "Tromvik" in p["text"] for p in shown)
    assert "Ingrid Halvorsen's birth" in [*(s["heading"] for s in result["sections"]), *result["gaps"]]


@pytest.mark.slow
def test_a_follow_up_with_a_pronoun_is_answered_about_the_person(notes, tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL", "medium")  # `tiny` asks the earlier question again
    (life := tmp_path / "life.txt").write_text(ENGINEER)
    chat = spawn("chat", "--json", "--file", notes, "--file", life, stdin=subprocess.PIPE)
    chat.stdin.write(f"{QUESTION}\nWhere was she born?\n")
    first, second = map(json.loads, finish(chat, seconds=1800).out.splitlines())
    assert (
        "Halvorsen" in first["answer"] and "Halvorsen" in second["question"] and "Tromvik" in second["answer"]
    )


def test_a_llama_server_that_sees_a_gpu_is_preferred_and_ends_with_us(llama_server, tmp_path, monkeypatch):
    (wrapper := tmp_path / "llama-server").write_text(
        '#!/bin/sh\n[ "$1" = --list-devices ] && printf "Available devices:\\n  CUDA0: pretend\\n" && exit\n'
        f'echo $$ > {tmp_path}/pid\nexec {llama_server} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("LLAMA_SERVER", str(wrapper))
    monkeypatch.setenv("LLM_CONTEXT", "1024")
    assert_replied(finish(greet()))
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))


def test_two_commands_share_one_server_that_ends_after_them():
    clients = [greet() for _ in range(2)]
    for client in clients:
        assert client.stdout.readline() == "2\n"
    servers = servers_of(*clients)
    assert [finish(client).status for client in clients] == [0, 0]
    assert len(servers) == 1
    wait_until(lambda: gone(*servers))


def test_the_model_stays_loaded_for_the_next_command_until_it_is_stopped(research, monkeypatch):
    monkeypatch.setenv("KEEP_MODEL_SECONDS", "120")
    (first := greet()).stdout.readline()
    (server,) = servers_of(first)
    try:
        finish(first)
        time.sleep(1.5)
        assert_replied(second := finish(greet()))
        assert "Waiting for the model to load" not in second.err and not gone(server)
    finally:
        assert "Unloaded" in research("models", "stop").err
    assert gone(server)


@pytest.mark.slow
async def test_a_fixed_prefix_is_read_once_for_all_servers_and_nothing_else_is_kept(store, tmp_path):
    settings = Settings.load(models_dir=tmp_path / "models", model=str(store.path("tiny")))
    replies = []
    for message in ("Who built the Zorvath lock?", "Why is the sky blue?"):
        async with open_endpoint(settings, print) as endpoint:
            model = ChatModel(endpoint, settings)
            replies.append(await model.complete(Call(PROMPTS.messages("plan", message=message), 1)))
            await model.close()
        stop_idle(settings.models_dir)
        (kept,) = endpoint.prompt_cache.iterdir()
    first, second = replies
    assert first.cached_tokens == 0 and second.cached_tokens > 0.9 * second.prompt_tokens
    tokens_kept = int.from_bytes(kept.read_bytes()[8:12], "little")
    assert second.cached_tokens <= tokens_kept < second.cached_tokens + 8


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_no_server_outlives_an_interrupted_command(notes, ending):
    client = spawn(*QUICK, "--file", notes, QUESTION)
    assert any("Reading the question" in line for line in client.stderr)
    children = psutil.Process(client.pid).children()  # the server, and a reader
    assert servers_of(client)
    client.send_signal(ending)
    finish(client)
    wait_until(lambda: all(map(gone, children)), 20)


def test_a_damaged_model_file_is_named(ask, notes, tmp_path, monkeypatch):
    (tmp_path / "bad.gguf").write_bytes(b"GGUF" + bytes(99))
    monkeypatch.setenv("MODEL", "bad.gguf")
    assert "damaged" in ask("--file", notes).error


WATCHED = """
import sys
def watch(event, args):
    if event == "socket.connect" or event == "socket.getaddrinfo":
        sys.stderr.write(f"reached {args[1][0] if event == 'socket.connect' else args[0]}\\n")
sys.addaudithook(watch)
from research_engine.cli import main
status = main()
print("loaded", *(m for m in ("torch", "huggingface_hub", "ddgs") if m in sys.modules), file=sys.stderr)
sys.exit(status)
"""


def test_a_web_question_over_the_python_manual_reaches_only_the_configured_services(searx, monkeypatch):
    monkeypatch.setenv("RESEARCH_EVIDENCE_TOKENS", "250")  # given more, `tiny` may decline
    question = "Which exception is raised when the data is not a valid JSON document?"
    outcome = finish(spawn(*QUICK, question, command=[sys.executable, "-c", WATCHED]))
    passages = stored(outcome.result, "00_retrieved_chunks.json")["passages"]  # `tiny` may not see it there
    assert outcome.published and any(p["selected"] and "JSONDecodeError" in p["text"] for p in passages)
    assert {line for line in outcome.err.splitlines() if line.startswith(("reached", "loaded"))} == {
        "reached 127.0.0.1",
        "loaded",
    }


def test_doctor_passes(research, searx):
    outcome = research("doctor")
    assert outcome.status == 0
    assert outcome.out.count("ok  ") >= 5


def test_the_wheel_answers_a_question_outside_the_checkout(notes, tmp_path):
    need(
        wheel_env := os.environ.get("TEST_WHEEL_ENV"), "TEST_WHEEL_ENV, a virtual environment with the wheel"
    )
    python = [f"{wheel_env}/bin/python", "-c"]
    where = finish(spawn("import research_engine as r; print(r.__file__)", command=python)).out
    assert where.startswith(wheel_env) and not where.startswith(str(ROOT))
    serving = "from research_engine.web import app; print((app.STATIC / 'index.html').is_file(), app.STATIC)"
    assert finish(spawn(serving, command=python)).out.startswith(f"True {wheel_env}")
    assert_answered(finish(spawn(*QUICK, "--file", notes, QUESTION, command=[f"{wheel_env}/bin/research"])))


def test_help_loads_no_heavy_library():
    err = finish(spawn("--help", command=[sys.executable, "-X", "importtime", str(ROOT / "main.py")])).err
    assert not any(f" {name}\n" in err for name in ("numpy", "httpx", "openai", "pydantic", "rich"))
