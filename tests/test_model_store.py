"""Downloads, against a scripted hub."""

import hashlib
import json
import re
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import finish, spawn, wait_until
from toys import toy_encoder

from research_engine.core.errors import ModelRefusedError, ServiceError
from research_engine.inference.catalogue import CHAT_MODELS, ENCODERS
from research_engine.inference.embedders import LocalEmbedder
from research_engine.inference.store import ModelStore

SMALL = f"/{CHAT_MODELS['small'].repo}/resolve/main/{CHAT_MODELS['small'].file}"
BODY = b"GGUF" + bytes(range(256)) * 100_000  # the hub's client writes 10 MB at a time


@pytest.fixture
def hub(serve, monkeypatch):
    def respond(exchange):
        if server.status or exchange.route != SMALL:
            return exchange.reply(b"", server.status or 403)
        start = int(exchange.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        digest = hashlib.sha256(BODY).hexdigest()
        headers = {"Content_Length": str(len(BODY) - start), "ETag": f'"{digest}"', "X_Repo_Commit": "0" * 40}
        exchange.begin(206 if start else 200, **headers)
        if exchange.command == "GET":
            server.starts.append(start)
            exchange.wfile.write(server.body[start:-5000])
            server.go_on.wait(server.pause)
            exchange.wfile.write(server.body[-5000:])
        return None

    server = serve(respond)
    server.starts, server.pause, server.status, server.body, server.go_on = (
        [],
        0,
        None,
        BODY,
        threading.Event(),
    )
    monkeypatch.setenv("HF_HOME", "hub-home")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    yield server
    server.go_on.set()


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
    assert ([outcome.status for outcome in outcomes], hub.starts) == ([0, 0, 0], [0])


def test_a_killed_download_does_not_look_complete_and_goes_on_from_where_it_stopped(hub, research, tmp_path):
    hub.pause = 30
    process = spawn("models", "pull", "small")
    wait_until(lambda: any(part.stat().st_size > 2e7 for part in tmp_path.glob("models/v1/*/*.part")))
    process.kill()
    finish(process)
    assert ["small", "not", "pulled"] in [
        line.split()[:3] for line in research("models", "list").out.splitlines()
    ]
    hub.pause = 0
    assert finish(spawn("models", "pull", "small")).status == 0
    assert (tmp_path / "models/v1/small.gguf").read_bytes() == BODY
    assert hub.starts[-1] > 2e7


def test_a_download_that_differs_from_its_hash_is_not_kept(hub):
    hub.body = BODY[:-1] + b"?"
    assert "damaged" in finish(spawn("models", "pull", "small")).error
    hub.body = BODY
    assert finish(spawn("models", "pull", "small")).status == 0


def test_a_part_that_outgrew_its_file_is_fetched_anew(hub, tmp_path):
    (scratch := tmp_path / "models/v1/small.gguf.partial").mkdir(parents=True)
    version = hashlib.sha256(BODY).hexdigest()[:16]
    (scratch / f"{CHAT_MODELS['small'].file}.{version}.part").write_bytes(BODY + b"more")
    assert (finish(spawn("models", "pull", "small")).status, hub.starts) == (0, [0])


@pytest.mark.parametrize("name", ["~nobody-at-all/a", "a" * 300 + ".gguf", "a/b..c", "../a"], ids=range(4))
@pytest.mark.parametrize("action", ["pull", "convert"])
def test_what_is_no_model_s_name_is_refused(research, action, name):
    assert research("models", action, name).status == 2


def test_a_damaged_record_of_a_server_means_that_none_runs(research, tmp_path):
    (folder := tmp_path / "models/servers/a").mkdir(parents=True)
    (folder / "address.json").write_text('{"process": "?", "port": 1, "key": ""}')
    assert "No idle model" in research("models", "stop").err


def test_a_models_folder_that_cannot_be_written_is_named(ask, notes, tmp_path, monkeypatch):
    (tmp_path / "models").touch()
    (tmp_path / "mine.gguf").write_bytes(b"GGUF")
    monkeypatch.setenv("MODEL", "mine.gguf")
    assert "RESEARCH_MODELS_DIR" in ask("--file", notes).error


def test_an_expired_token_is_named_and_not_remembered_as_a_refusal(hub, monkeypatch, tmp_path):
    hub.status = 401
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    assert "token" in finish(spawn("models", "pull")).error
    assert not list(tmp_path.glob("models/v1/*.refused"))


def test_sizes_come_before_any_download_and_so_does_a_running_ollama(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("MODEL", "small")
    monkeypatch.delenv("RESEARCH_CHECKER")
    ollama = spawn(60, command=[shutil.copy(shutil.which("sleep"), tmp_path / "ollama")])
    said = finish(spawn("models", "pull")).err.splitlines()
    ollama.kill()
    finish(ollama)
    assert said[0].endswith("2.0 GB (small 1.1, checker 0.87)")
    assert "LLM_BASE_URL=http://127.0.0.1:11434/v1" in said[1]


@pytest.mark.parametrize(("memory", "chosen"), [(16, "default"), (5, "medium"), (2, "small")])
def test_the_default_model_fits_the_memory_unless_it_is_already_here(memory, chosen, monkeypatch, tmp_path):
    monkeypatch.setattr("research_engine.inference.store.memory_gigabytes", lambda: memory)
    store = ModelStore.on_disk(tmp_path)
    assert (store.fitting("default"), store.fitting("large")) == (chosen, "large")
    store.path("default").parent.mkdir()
    store.path("default").touch()
    assert store.fitting("default") == "default"


def test_an_encoder_that_is_refused_in_every_form_is_named_and_listed(hub, research, monkeypatch):
    monkeypatch.setenv("MODEL", "small")
    monkeypatch.delenv("RESEARCH_CHECKER")
    assert f"refused {ENCODERS['checker']}" in finish(spawn("models", "pull")).err
    assert re.search(r"^checker +refused", research("models", "list").out, re.M)


@pytest.mark.parametrize(
    ("memory", "disk", "here", "chosen"),
    [(16, 50, "", "granite-8b"), (8, 50, "", "medium"), (16, 10, "", "medium"), (16, 50, "medium", "medium")],
)
def test_a_refused_default_gives_way_to_the_best_that_is_here_or_fits(
    memory, disk, here, chosen, monkeypatch, tmp_path
):
    def download(repo, file, scratch):
        if repo == CHAT_MODELS["default"].repo:
            raise ModelRefusedError("refused")
        (scratch / file).write_bytes(b"GGUF")
        return scratch / file

    monkeypatch.setattr("research_engine.inference.store._download", download)
    monkeypatch.setattr("research_engine.inference.store.memory_gigabytes", lambda: memory)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=disk * 1e9))
    store = ModelStore(tmp_path, (said := []).append)
    if here:
        store.chat_model(here)
    assert store.chat_model("default").stem == chosen and "9 GB of memory" in " ".join(said)


def test_the_hub_s_onnx_file_of_the_checker_is_never_fetched_and_a_copy_of_it_never_used(hub, tmp_path):
    store = ModelStore.on_disk(tmp_path / "models")
    toy_encoder(store.path("checker"), "text", [9, 0, 0])
    with pytest.raises(ServiceError, match="models pull checker"):
        store.encoder("checker")
    assert "Replacing" in finish(spawn("models", "pull", "checker")).err
    assert hub.requests and not any("onnx" in request.route for request in hub.requests)
    assert not store.path("checker").exists()


@pytest.mark.parametrize(
    "config", [{"id2label": {"0": "entailment", "1": "neutral"}}, {}], ids=["checker", "embedder"]
)
def test_an_encoder_that_fails_the_known_cases_is_not_installed(config, monkeypatch, tmp_path):
    toy = toy_encoder(tmp_path / "toy", "text" if config else "words", [9, 0], **config)

    def download(_, file, scratch):
        if not (own := toy / re.sub("onnx/.*", "model.onnx", file)).exists():
            raise ModelRefusedError("refused")
        return Path(shutil.copy(own, scratch))

    monkeypatch.setattr("research_engine.inference.store._download", download)
    store = ModelStore(tmp_path / "models", (said := []).append)
    with pytest.raises(ModelRefusedError):
        store.encoder("someone/broken")
    assert "known cases" in " ".join(said) and not store.path("someone/broken").exists()


@pytest.mark.parametrize(
    ("mode", "vector", "suffix"),
    [
        ("cls_token", [1, 0], " cls_token"),
        ("lasttoken", [0, 1], " lasttoken"),
        ("mean_tokens", [0.707] * 2, ""),
    ],
)
def test_a_hub_s_embedder_is_pooled_as_it_was_trained(mode, vector, suffix, monkeypatch, tmp_path):
    toy = toy_encoder(tmp_path / "toy", "words", [1, 0], {"train": [0, 1]})
    plain = LocalEmbedder(shutil.copytree(toy, tmp_path / "someone--toy"), 1024)
    (toy / "1_Pooling").mkdir()
    (toy / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{mode}": True}))
    (toy / "sentence_bert_config.json").write_text('{"max_seq_length": 128}')
    monkeypatch.setattr(
        "research_engine.inference.store._download",
        lambda _, file, __: toy / re.sub("onnx/.*", "model.onnx", file),
    )
    monkeypatch.setattr("research_engine.inference.known_cases.passes_known_cases", lambda _: True)
    embedder = LocalEmbedder(ModelStore(tmp_path / "models", lambda _: None).encoder("someone/toy"), 1024)
    assert embedder.embed(["train"])[0] == pytest.approx(vector, abs=0.001)
    assert (embedder.name, embedder.max_tokens) == (plain.name + suffix, 128)
