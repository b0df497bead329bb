"""Downloads, against a scripted hub."""

import hashlib
import time

import pytest
from conftest import finish, spawn, wait_until

from research_engine.inference.catalogue import CHAT_MODELS, ENCODERS

SMALL = f"/{CHAT_MODELS['small'].repo}/resolve/main/{CHAT_MODELS['small'].file}"
BODY = b"GGUF" + bytes(100_000)


@pytest.fixture
def hub(serve, monkeypatch):
    def respond(exchange):
        if exchange.route != SMALL:
            return exchange.reply(b"", 403)
        digest = hashlib.sha256(BODY).hexdigest()
        exchange.begin(Content_Length=str(len(BODY)), ETag=f'"{digest}"', X_Repo_Commit="0" * 40)
        if exchange.command == "GET":
            server.downloads += 1
            exchange.wfile.write(BODY[:5000])
            time.sleep(server.pause)
            exchange.wfile.write(BODY[5000:])
        return None

    server = serve(respond)
    server.downloads, server.pause = 0, 0
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    return server


def test_a_refused_default_falls_back_step_by_step_and_a_second_run_asks_the_hub_nothing(hub):
    said = finish(spawn("models", "pull")).err
    assert said.index("`medium` is used") < said.index("`small` is used")
    hub.requests.clear()
    assert finish(spawn("models", "pull")).out.strip().endswith("small.gguf")
    assert not hub.requests


def test_a_refused_large_model_is_an_error(hub):
    outcome = finish(spawn("models", "pull", "large"))
    assert outcome.status == 4
    assert "refused" in outcome.error


def test_three_commands_at_once_download_once(hub):
    hub.pause = 1
    outcomes = list(map(finish, [spawn("models", "pull", "small") for _ in range(3)]))
    assert ([outcome.status for outcome in outcomes], hub.downloads) == ([0, 0, 0], 1)


def test_a_killed_download_leaves_nothing_that_looks_complete(hub, research, tmp_path):
    hub.pause = 30
    process = spawn("models", "pull", "small")
    wait_until(lambda: hub.downloads)
    process.kill()
    finish(process)
    assert "small        not pulled" in research("models", "list").out
    hub.pause = 0
    assert finish(spawn("models", "pull", "small")).status == 0
    assert (tmp_path / "models/v1/small.gguf").read_bytes() == BODY


def test_an_encoder_that_is_refused_in_every_form_is_named_and_listed(hub, research, monkeypatch):
    monkeypatch.setenv("MODEL", "small")
    monkeypatch.delenv("RESEARCH_CHECKER")
    assert f"refused {ENCODERS['checker']}" in finish(spawn("models", "pull")).err
    assert research("models", "list", "--unconverted").out == "checker\n"
