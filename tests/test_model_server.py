"""What model servers really do, played by a scripted one."""

import base64
import sys
import threading
import time
from pathlib import Path

import pytest
from conftest import finish, spawn
from samples import ANSWER
from servers import fails, says

from research_engine.inference.shared_server import announced
from research_engine.inference.speed import evidence_budget


@pytest.fixture
def long_notes(notes):
    towns = ["Aske", "Brill", "Corm", "Dunly", "Esker", "Farrow", "Glint", "Holt"]
    extra = (
        f"In {1940 + n} the town of {town} designed a stamp of the Velmora Bridge."
        for n, town in enumerate(towns)
    )
    notes.write_text("\n\n".join(["Ingrid Halvorsen designed the Velmora Bridge.", *extra]))
    return notes


@pytest.mark.parametrize(
    "overflow",
    [
        fails(400, {"type": "exceed_context_size_error", "message": "request too big", "n_ctx": 128}),
        fails(500, {"message": "Context size has been exceeded."}),
    ],
)
def test_an_overflowing_prompt_is_shrunk_and_sent_again(ask, model, long_notes, overflow):
    model.script = [overflow, ANSWER]
    assert ask("--file", long_notes).published == [ANSWER]
    assert len(model.prompts[1]) < len(model.prompts[0])


def test_a_silently_cut_prompt_counts_as_overflow_and_names_the_cure(ask, model, long_notes):
    model.props = None
    model.script = [says("Nobody.", prompt_tokens=50), ANSWER]
    outcome = ask("--file", long_notes)
    assert outcome.published == [ANSWER]
    assert "OLLAMA_CONTEXT_LENGTH" in outcome.result["report"]


def test_the_evidence_budget_follows_speed_and_context():
    assert evidence_budget("quick", None, 4096, None) == evidence_budget("quick", 45, 4096, None) == 700
    assert (
        evidence_budget("quick", 5000, 32768, None) == 6000 < evidence_budget("standard", 5000, 32768, None)
    )
    assert evidence_budget("quick", 5000, 2048, None) == evidence_budget("deep", 45, 2048, 9000) == 1024


def test_a_reply_spent_on_reasoning_is_asked_for_again_with_thinking_off(ask, model, notes):
    model.script = [says("", finish="length", reasoning_content="Hmm " * 50), ANSWER]
    result = ask("--file", notes).result
    assert (result["answer"], result["usage"]["model_calls"]) == (ANSWER, 3)
    assert model.calls[1]["chat_template_kwargs"] == {"enable_thinking": False}
    assert model.calls[1]["reasoning_effort"] == "none"


def test_an_empty_reply_is_never_a_success(ask, model, notes):
    model.script = [says("", finish="length", reasoning_content="Hmm")]
    outcome = ask("--file", notes)
    assert (outcome.status, outcome.result["status"]) == (4, "failed")
    assert "thinking" in outcome.error


def test_a_server_that_rejects_our_extensions_is_asked_without_them(ask, model, notes):
    model.script = [fails(400, "Unknown field chat_template_kwargs"), ANSWER]
    assert ask("--file", notes).published == [ANSWER]
    assert "chat_template_kwargs" not in model.calls[1]


def late_error(exchange):
    exchange.begin(kind="text/event-stream")
    exchange.event({"error": "the runner crashed"})


@pytest.mark.parametrize("step", [fails(500, "the runner crashed"), late_error])
def test_an_error_that_is_a_string_is_shown_and_not_retried(ask, model, notes, step):
    model.script = [step]
    outcome = ask("--file", notes)
    assert (outcome.status, len(model.calls)) == (4, 1)
    assert "the runner crashed" in outcome.error


def test_a_loading_server_is_waited_for_visibly(ask, model, notes):
    ready = model.respond
    model.respond = lambda e: fails(503, "Loading")(e) if len(model.requests) < 4 else ready(e)
    model.script = [fails(503, "Loading"), ANSWER]
    outcome = ask("--file", notes)
    assert outcome.published == [ANSWER]
    assert "Waiting for the model" in outcome.err


def test_the_timeout_is_for_silence_not_for_the_whole_reply(ask, model, notes, monkeypatch):
    monkeypatch.setenv("LLM_IDLE_TIMEOUT", "1")
    model.script = [says(ANSWER, pause=0.25), says(ANSWER, pause=3)]
    assert ask("--file", notes).published == [ANSWER]
    assert "LLM_IDLE_TIMEOUT" in ask("--file", notes).error


@pytest.mark.parametrize("finish", ["length", None])
def test_half_a_sentence_is_not_published(ask, model, notes, finish):
    model.script = [says(f"{ANSWER} The Velmora Bridge opened on", finish=finish)]
    assert ask("--file", notes).published == [ANSWER]


def test_a_sentence_repeated_without_end_is_cut_off_and_kept_once(ask, model, notes):
    closed = threading.Event()

    def endless(exchange):
        exchange.begin(kind="text/event-stream")
        try:
            for _ in range(5000):
                exchange.event({"choices": [{"delta": {"content": f"{ANSWER} "}}]})
                time.sleep(0.005)
        except ConnectionError:
            closed.set()

    model.script = [endless]
    assert ask("--file", notes).published == [ANSWER]
    assert closed.wait(10)


def test_a_refused_key_is_named_but_not_shown(ask, model, notes, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "sk-hush")
    model.script = [fails(401, {"message": "bad key sk-hush"})]
    outcome = ask("--file", notes)
    assert outcome.status == 4
    assert "LLM_API_KEY" in outcome.error
    assert "sk-hush" not in outcome.out + outcome.err
    assert model.requests[-1].headers["Authorization"] == "Bearer sk-hush"


def test_an_unknown_model_name_is_answered_with_the_models_on_offer(ask, model, notes):
    model.names = ["llama3", "qwen3"]
    model.script = [fails(404, {"message": "model 'local' not found"})]
    assert "llama3, qwen3" in ask("--file", notes).error


def test_the_only_chat_model_is_chosen(ask, model, notes):
    model.names = ["nomic-embed-text", "qwen3"]
    ask("--file", notes)
    assert model.calls[0]["model"] == "qwen3"


def test_credentials_in_service_urls_are_sent_but_never_kept(ask, model, web, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", f"http://me:hu%40sh@{model.host}/v1")
    monkeypatch.setenv("SEARXNG_URL", f"http://me:hu%40sh@{web.host}")
    outcome = ask()
    basic = "Basic " + base64.b64encode(b"me:hu@sh").decode()
    assert model.requests[-1].headers["Authorization"] == web.requests[0].headers["Authorization"] == basic
    kept = "".join(path.read_text() for path in Path(outcome.result["folder"]).rglob("*.*"))
    assert "me:hu" not in kept + outcome.err


def test_a_configured_server_that_is_down_has_no_fallback(ask, model, notes, tmp_path):
    model.stop()
    outcome = ask("--file", notes)
    assert outcome.status == 4
    assert "No model server answers" in outcome.error
    assert not (tmp_path / "models").exists()


@pytest.fixture
def on_the_port(model, monkeypatch):
    monkeypatch.delenv("LLM_BASE_URL")
    monkeypatch.setenv("PORT", str(model.server_port))
    monkeypatch.setenv("LLM_API_KEY", "sk-hush")
    return model


def test_a_program_on_the_usual_port_is_sent_nothing(ask, research, on_the_port, notes, start_site):
    outcome = ask("--file", notes)
    assert outcome.status == 4 and f"LLM_BASE_URL={on_the_port.url}/v1" in outcome.err
    assert [research(*command).status for command in (["doctor"], ["models", "pull"])] == [4, 4]
    assert not start_site().get("/api/health").json()["services"]["model"]["ok"]
    assert on_the_port.requests == []


def test_a_server_on_the_usual_port_is_used_if_we_serve_the_wanted_model_there(
    ask, model, notes, tmp_path, monkeypatch
):
    monkeypatch.delenv("LLM_BASE_URL")
    monkeypatch.setenv("PORT", str(model.server_port))
    (served := tmp_path / "served.gguf").write_bytes(b"GGUF")
    with announced(tmp_path / "models", model.server_port, served):
        for name in ("default", "served.gguf"):
            monkeypatch.setenv("MODEL", name)
            outcome = ask("--file", notes)
            assert outcome.published == [ANSWER] and f"Using scripted at {model.url}/v1" in outcome.err
        model.requests.clear()
        monkeypatch.setenv("MODEL", "small")
        assert (ask("--file", notes).status, model.requests) == (4, [])


def test_the_record_of_a_server_that_was_killed_vouches_for_no_successor(ask, on_the_port, notes, tmp_path):
    code = "import os, pathlib, sys; from research_engine.inference.shared_server import announced\n"
    code += "with announced(pathlib.Path('models'), int(os.environ['PORT']), pathlib.Path('a')): os._exit(0)"
    assert finish(spawn("-c", code, command=[sys.executable])).status == 0
    assert list(tmp_path.glob("models/servers/port-*"))
    assert (ask("--file", notes).status, on_the_port.requests) == (4, [])


def test_no_server_s_own_sampling_applies_and_a_value_that_it_refuses_is_dropped(ask, model, notes):
    model.props = None
    model.script = [fails(400, "Unrecognized request argument: top_k"), ANSWER]
    assert ask("--file", notes).published == [ANSWER]
    first, second = model.calls
    assert (first["presence_penalty"], first["frequency_penalty"], first["repeat_penalty"]) == (0, 0, 1)
    assert first.keys() - second.keys() == {"top_k"}


def test_services_are_reached_directly_and_pages_through_the_proxy(ask, model, web, serve, monkeypatch):
    proxy = serve(web.respond)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert ask().published == [ANSWER]
    assert [request.path for request in proxy.requests] == [f"{web.url}/robots.txt", f"{web.url}/bridge"]
