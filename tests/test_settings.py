import re

import pytest
import yaml
from conftest import ROOT

from research_engine.settings import VARIABLES, Settings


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
    ("name", "value"),
    [
        ("HTTP_TIMEOUT", "soon"),
        ("HTTP_TIMEOUT", "nan"),
        ("RESEARCH_MAX_URLS", "-1"),
        ("SEARXNG_URL", "me:hush@localhost:8888"),
        ("FETCH_ALLOW_HOSTS", "http://a/"),
        ("RESEARCH_ALLOW_UNVERIFIED", "maybe"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(research, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    outcome = research("ask", "Why?")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert name in outcome.err and "hush" not in outcome.err


def test_every_setting_is_documented():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in VARIABLES if f"`{name}`" not in manual] == []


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
