import dataclasses
import re
from pathlib import Path

import pytest
import yaml
from conftest import ROOT

from research_engine.core.settings import VARIABLES, Settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_beat_the_environment_which_beats_the_env_file(tmp_path, monkeypatch, encoding):
    (tmp_path / ".env").write_bytes(
        "HTTP_TIMEOUT=7\r\nMODEL=small\r\nRESEARCH_SEARCH=DuckDuckGo\r\n".encode(encoding)
    )
    monkeypatch.setenv("MODEL_FILE", "mine.gguf")
    settings = Settings.load()
    assert (settings.http_timeout, settings.model, settings.search) == (7, "mine.gguf", "duckduckgo")
    assert Settings.load(search="searxng").search == "searxng"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("HTTP_TIMEOUT", " ", 20),
        ("HTTP_TIMEOUT", ".5", 0.5),
        ("PORT", "８０", 80),
        ("LLM_CONTEXT", "Auto", None),
        ("RESEARCH_MODE", "Legacy", "agent"),
        ("WATCH_LIBRARY", "OFF", False),
        ("LLM_BASE_URL", "http://me:hu%40sh@Host:1/v1/", "http://me:hu%40sh@Host:1/v1"),
        ("QDRANT_URL", "/vectors", "/vectors"),
        ("FETCH_ALLOW_HOSTS", "A:1, [::1]:2,", {"a:1", "[::1]:2"}),
        ("ALLOWED_ORIGINS", "https://Notes.example/", {"https://notes.example"}),
        ("RESEARCH_HOME", "~/runs", Path.home() / "runs"),
    ],
)
def test_a_value_is_read_as_people_write_it(monkeypatch, name, text, value):
    monkeypatch.setenv(name, text)
    assert getattr(Settings.load(), VARIABLES[name].name) == value


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("HTTP_TIMEOUT", "soon", "a valid number, not 'soon'"),
        ("HTTP_TIMEOUT", "nan", "a finite number"),
        ("RESEARCH_MAX_URLS", "-1", "greater than or equal to 1"),
        ("LLM_CONTEXT", "big", "auto, or a valid integer"),
        ("RESEARCH_SEARCH", "bing", "'searxng' or 'duckduckgo'"),
        ("SEARXNG_URL", "me:hush@localhost:8888", "a URL"),
        ("LLM_BASE_URL", "http://me:hush", "a URL"),
        ("LLM_API_KEY", "hush…", "made of characters"),
        ("FETCH_ALLOW_HOSTS", "http://a/", "a comma-separated list of host:port"),
        ("RESEARCH_ALLOW_UNVERIFIED", "maybe", "on or off"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(research, monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    outcome = research("ask", "Why?")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert f"{name} must be {expected}" in outcome.err and "hush" not in outcome.err


def test_settings_are_a_frozen_value_that_reads_no_environment_and_shows_no_secret(monkeypatch):
    monkeypatch.setenv("LLM_TEMPERATURE", "1")
    settings = Settings("http://me:hush@host", "name", "hush")
    assert (settings.llm_model, settings.llm_temperature, "hush" in repr(settings)) == ("name", 0.2, False)
    assert len({settings, dataclasses.replace(settings), dataclasses.replace(settings, port=1)}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.port = 1


def test_a_field_is_named_after_its_variable():
    named = {
        name for name, field in VARIABLES.items() if name.removeprefix("RESEARCH_").lower() == field.name
    }
    assert set(VARIABLES) - named == {"MODEL_FILE"}


def test_the_manual_lists_just_the_settings_that_there_are():
    rows = re.findall(r"(?m)^\| (`[^|]*)", (ROOT / "docs/settings.md").read_text(encoding="utf-8"))
    assert sorted(re.findall(r"`(\w+)`", " ".join(rows))) == sorted(VARIABLES)


def test_the_example_file_has_every_setting_at_its_default(tmp_path, monkeypatch):
    example = re.sub("(?m)^#(?=[A-Z])", "", (ROOT / ".env.example").read_text())
    assert set(re.findall(r"(?m)^(\w+)=", example)) == set(VARIABLES) - {"MODEL_FILE"}
    (tmp_path / ".env").write_text(example)
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert Settings.load() == Settings()


def test_compose_passes_on_every_setting_that_makes_sense_in_a_container():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    of_the_host = {"RESEARCH_HOME", "RESEARCH_MODELS_DIR", "LLAMA_SERVER", "RESEARCH_BROWSER", "PORT"}
    assert set(services["app"]["environment"]) == set(VARIABLES) - of_the_host
    assert {"MODEL", "LLM_CONTEXT", "LLM_API_KEY"} <= set(services["model"]["environment"])


@pytest.mark.parametrize(("before", "after"), [(None, 0o700), (0o755, 0o700), (0o1777, 0o1777)])
def test_the_home_is_closed_to_other_users_unless_it_is_meant_to_be_shared(tmp_path, before, after):
    if before:
        (tmp_path / "home").mkdir()
        (tmp_path / "home").chmod(before)
    assert Settings.load().home.stat().st_mode & 0o7777 == after
