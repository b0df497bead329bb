"""What start-all.sh decides before it downloads anything, and the service scripts."""

import os
import pty
import runpy
import shutil
import signal
import subprocess
import sys

import httpx
import pytest
import yaml
from conftest import ROOT, finish, need, spawn

from research_engine.core.errors import ServiceError, StorageError
from research_engine.core.settings import Settings

PREFLIGHT = [sys.executable, "-S", str(ROOT / "scripts/preflight.py")]  # -S: with no package installed


def script(name, *arguments):
    return finish(spawn(*arguments, command=[str(ROOT / name)]))


@pytest.fixture
def preflight(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    return runpy.run_path(PREFLIGHT[-1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_choice_joins_the_env_file_as_that_was_saved(preflight, tmp_path, encoding):
    (file := tmp_path / ".env").write_bytes("\ufeffLLM_MODEL=modèle".encode(encoding))
    file.chmod(0o640)
    preflight["remember"]("RESEARCH_SEARCH", "duckduckgo")
    assert (Settings.load().llm_model, Settings.load().search) == ("modèle", "duckduckgo")
    assert (preflight["setting"]("LLM_MODEL"), file.stat().st_mode & 0o777) == ("modèle", 0o640)


def test_a_choice_that_cannot_be_saved_names_the_cure_and_leaves_nothing(preflight, tmp_path):
    (tmp_path / ".env").mkdir()  # a virtual environment
    with pytest.raises(StorageError, match="Set RESEARCH_SEARCH=duckduckgo"):
        preflight["remember"]("RESEARCH_SEARCH", "duckduckgo")
    assert os.listdir(tmp_path) == [".env"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs the library")
def test_openmp_is_asked_for_only_where_the_embedded_server_must_run(preflight, tmp_path, monkeypatch):
    def missing(name):
        raise OSError(name)

    monkeypatch.setenv("PATH", str(tmp_path))
    preflight["check_openmp"]()
    monkeypatch.setattr("ctypes.CDLL", missing)
    with pytest.raises(ServiceError, match="apt install libgomp1"):
        preflight["next_step"](["--no-web", "Why?"])
    for line in ("LLM_BASE_URL=http://127.0.0.1:1", "LLAMA_SERVER=mine"):
        (tmp_path / ".env").write_text(line)
        assert preflight["next_step"](["--collection", "Notes", "Why?"]) == "ask ready"


def test_with_no_search_and_no_terminal_the_choices_are_printed(tmp_path):
    (tmp_path / ".env").write_text("# RESEARCH_SEARCH=duckduckgo\n")
    outcome = script("start-all.sh", "Why?")
    assert outcome.status == 4
    assert all(choice in outcome.err for choice in ("Docker", "SEARXNG_URL", "duckduckgo", "--data-dir"))


def test_local_sources_or_a_working_searxng_need_nothing_started(notes, request):
    assert finish(spawn("--file", notes, "Why?", command=PREFLIGHT)).out == "ask ready\n"
    request.getfixturevalue("web").respond = lambda exchange: exchange.reply({"error": "No query"}, 400)
    assert finish(spawn("Why?", command=PREFLIGHT)).out == "ask ready\n"


def test_no_question_means_serving_even_with_no_search():
    outcome = finish(spawn("--port", 8801, command=PREFLIGHT))
    assert (outcome.out, "SEARXNG_URL" in outcome.err) == ("serve ready\n", True)


@pytest.mark.parametrize(("answer", "status", "saved"), [(b"y\n", 0, "duckduckgo"), (b"\n", 4, "searxng")])
def test_duckduckgo_is_offered_once_and_the_answer_remembered(tmp_path, answer, status, saved):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    first, second = (finish(spawn("Why?", command=PREFLIGHT, stdin=terminal), 30) for _ in range(2))
    os.close(keyboard)
    os.close(terminal)
    assert (first.status, second.status) == (status, status)
    assert "[y/N]" in first.err and "[y/N]" not in second.err
    assert f"RESEARCH_SEARCH={saved}" in (tmp_path / ".env").read_text()


@pytest.mark.parametrize(("answer", "step"), [(b"y\n", "chromium"), (b"\n", "nothing")])
def test_chromium_is_offered_once_where_there_is_none(tmp_path, monkeypatch, answer, step):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("STATE", str(tmp_path))
    without_driver = "import runpy, sys; sys.modules['playwright'] = None; "
    without_driver += "runpy.run_path(sys.argv.pop(1), None, '__main__')"
    command = [sys.executable, "-c", without_driver, PREFLIGHT[-1]]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    first, second = (finish(spawn("--browser", command=command, stdin=terminal), 30) for _ in range(2))
    os.close(keyboard)
    os.close(terminal)
    assert (first.out, second.out) == (f"{step}\n", "nothing\n")
    assert "[y/N]" in first.err and not second.err


def test_a_windows_checkout_leaves_the_container_s_script_runnable(tmp_path):
    need(shutil.which("git"), "git")
    (repository := tmp_path / "repository").mkdir()
    for name in (".gitattributes", "scripts/container.sh"):
        shutil.copy(ROOT / name, repository)
    for arguments in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=../out/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=repository, check=True)
    assert b"\r" not in (tmp_path / "out/container.sh").read_bytes()


def test_compose_serves_the_model_itself_unless_a_server_is_named():
    app = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["app"]
    assert app["environment"]["LLM_BASE_URL"] == "${DOCKER_LLM_URL:-}"
    assert "libgomp1" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("", "about 6 GB of disk, or more if"),
        ("MODEL=Large", "about 9 GB of disk."),
        ("MODEL=small # for now", "about 5 GB"),
        ('MODEL_FILE="my model.gguf"', "about 3 GB of disk."),
        ("MODEL=owner/repository/file.gguf", "about 3 GB of disk, beside the chat model"),
        ("LLM_BASE_URL=http://127.0.0.1:1", "about 3 GB of disk."),
    ],
)
def test_the_disk_that_setup_asks_for_follows_the_model(preflight, tmp_path, monkeypatch, capsys, line, told):
    (tmp_path / ".env").write_text(line)
    (tmp_path / "my model.gguf").touch()
    monkeypatch.setitem(preflight["check_disk"].__globals__, "ROOT", tmp_path)
    disk, needed = shutil.disk_usage(tmp_path), int(told.split()[1]) * 1e9
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk._replace(free=needed))
    preflight["check_disk"]()
    assert told in capsys.readouterr().err
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk._replace(free=needed - 1e8))
    with pytest.raises(ServiceError, match="Setup needs"):
        preflight["check_disk"]()


@pytest.fixture(params=["with ps", "without ps"])
def either_system(request, tmp_path, monkeypatch):
    if request.param == "without ps":
        if sys.platform != "linux":
            pytest.skip("only a Linux lacks it")
        (tmp_path / "ps").write_text("#!/bin/sh\nexit 127\n")
        (tmp_path / "ps").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_stop_ends_the_recorded_server_and_says_only_that(either_system, tmp_path):
    server = spawn(60, command=["sleep"])
    (tmp_path / "state").mkdir()
    record = f'. "$0" && record llm {server.pid}'
    subprocess.run(["bash", "-c", record, ROOT / "scripts/common.sh"], check=True)
    stopped = script("scripts/stop.sh", "llm")
    assert finish(server, 10).status == -signal.SIGTERM
    assert (stopped.status, stopped.err) == (0, "Stopped the model server.\n")


@pytest.mark.parametrize("started", ["Mon Jan 1 00:00:00 2001", ""])
def test_stop_leaves_alone_a_process_that_reuses_a_recorded_id(either_system, tmp_path, started):
    bystander = spawn("-c", "import time; time.sleep(60)", command=[sys.executable])
    (tmp_path / "state").mkdir()
    (tmp_path / "state/llm.pid").write_text(f"{bystander.pid} {started}\n")
    assert script("scripts/stop.sh").status == 0
    assert bystander.poll() is None
    bystander.kill()
    finish(bystander)


@pytest.mark.real
def test_the_model_server_starts_and_stops_alone_and_admits_no_foreign_page(real_models):
    url = f"http://127.0.0.1:{os.environ['PORT']}/v1/models"
    try:
        assert script("scripts/start-llm.sh").status == 0
        response = httpx.get(url, headers={"Origin": "http://evil.example"})
    finally:
        assert script("scripts/stop.sh", "llm").status == 0
    assert response.json()["data"][0]["id"] == "tiny"
    assert response.headers.get("Access-Control-Allow-Origin") not in ("*", "http://evil.example")
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)
