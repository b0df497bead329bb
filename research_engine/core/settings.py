"""Settings, from keyword arguments, then the environment, then `.env`.

pydantic reads each variable by its field's type and bounds. The class is a plain dataclass, and not a model
of pydantic-settings, since callers build it by position, copy it with `dataclasses.replace`, and count on
`Settings()` to read no environment.
"""

import contextlib
import dataclasses
import io
import os
import stat
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from dotenv import dotenv_values
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, TypeAdapter, ValidationError

from research_engine.core.decoding import decode
from research_engine.core.errors import UsageError
from research_engine.core.records import Mode

APP = "research-engine"


def _url(text: str) -> str:
    """As it was typed: pydantic's own type would rewrite the credentials in it."""
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in parts.netloc:
        raise ValueError
    return text.rstrip("/")


def _listed(text: str) -> list[str]:
    return [item.strip().lower() for item in text.split(",") if item.strip()]


_Origin = Annotated[
    str, Field(pattern=r"^[a-z-]+://[\w.:\[\]-]+/*$"), AfterValidator(lambda text: text.rstrip("/"))
]

# A description says what is expected, where pydantic's own message would not.
Url = Annotated[str, AfterValidator(_url), Field(description="a URL such as http://host:port")]
UrlOrFolder = Annotated[
    str,
    AfterValidator(lambda text: text if os.path.isabs(text) else _url(text)),
    Field(description="a URL such as http://host:port, or an absolute path"),
]
Header = Annotated[
    str, Field(pattern="^[ -~]*$", description="made of characters that an HTTP header can carry")
]
Hosts = Annotated[
    frozenset[Annotated[str, Field(pattern=r"^([^/]*:)?\d+$")]],
    BeforeValidator(_listed),
    Field(description="a comma-separated list of host:port"),
]
Origins = Annotated[
    frozenset[_Origin],
    BeforeValidator(_listed),
    Field(description="a comma-separated list of origins such as https://notes.example:3000"),
]
Switch = Annotated[bool, Field(description="on or off")]
Folder = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]
AnyMode = Annotated[Mode, BeforeValidator(lambda text: text.lower().replace("legacy", "agent"))]
Search = Annotated[Literal["searxng", "duckduckgo"], BeforeValidator(str.lower)]


def _setting(
    variables: str, default: Any = None, *, secret: bool = False, auto: bool = False, **bounds: float
) -> Any:
    """Of several variables, the first that is set counts.

    A `secret` stays out of `repr` and of messages. With `auto`, that word means None.
    """
    given = {"default_factory" if callable(default) else "default": default}
    metadata = {"variables": variables.split(), "auto": auto, "bounds": bounds}
    return dataclasses.field(**given, repr=not secret, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Settings:
    """Where the services are and how to use them. `docs/settings.md` describes each field.

    A new field goes last, since they may be given by position.
    """

    llm_base_url: Url | None = _setting("LLM_BASE_URL", secret=True)
    llm_model: str | None = _setting("LLM_MODEL")
    llm_api_key: Header | None = _setting("LLM_API_KEY", secret=True)
    llm_temperature: FiniteFloat = _setting("LLM_TEMPERATURE", 0.2, ge=0, le=2)
    llm_max_tokens: int = _setting("LLM_MAX_TOKENS", 8192, ge=1)
    llm_context: int | None = _setting("LLM_CONTEXT", auto=True, ge=512)
    llm_idle_timeout: FiniteFloat = _setting("LLM_IDLE_TIMEOUT", 300.0, ge=0.1)
    llama_server: str | None = _setting("LLAMA_SERVER")
    port: int = _setting("PORT", 8081, ge=1, le=65535)
    model: str = _setting("MODEL MODEL_FILE", "default")
    ranker: str = _setting("RESEARCH_RANKER", "ranker")
    checker: str = _setting("RESEARCH_CHECKER", "checker")
    multilingual: str = _setting("RESEARCH_MULTILINGUAL", "multilingual")
    embedder: str = _setting("RESEARCH_EMBEDDER", "embedder")
    embed_base_url: Url | None = _setting("EMBED_BASE_URL", secret=True)
    max_chunk_tokens: int = _setting("MAX_CHUNK_TOKENS", 1024, ge=16)
    semantic_boundary_threshold: FiniteFloat = _setting("SEMANTIC_BOUNDARY_THRESHOLD", 0.35, ge=0, le=2)
    qdrant_url: UrlOrFolder | None = _setting("QDRANT_URL", secret=True)
    qdrant_api_key: Header | None = _setting("QDRANT_API_KEY", secret=True)
    persist_memory: Switch = _setting("RESEARCH_PERSIST_MEMORY", False)
    reader_timeout: FiniteFloat = _setting("READER_TIMEOUT", 60.0, ge=0.1)
    reader_memory_mb: int = _setting("READER_MEMORY_MB", 2000, ge=100)
    ocr_languages: str = _setting("OCR_LANGUAGES", "eng")
    browser: str | None = _setting("RESEARCH_BROWSER")
    page_cache_hours: FiniteFloat = _setting("PAGE_CACHE_HOURS", 24.0, ge=0)
    page_cache_mb: FiniteFloat = _setting("PAGE_CACHE_MB", 200.0, ge=0)
    mode: AnyMode = _setting("RESEARCH_MODE", "plan_a")
    max_iterations: int = _setting("MAX_ITERATIONS", 12, ge=1)
    search: Search = _setting("RESEARCH_SEARCH", "searxng")
    searxng_url: Url = _setting("SEARXNG_URL", "http://localhost:8888", secret=True)
    http_timeout: FiniteFloat = _setting("HTTP_TIMEOUT", 20.0, ge=0.1)
    fetch_allow_hosts: Hosts = _setting("FETCH_ALLOW_HOSTS", frozenset())
    max_urls: int | None = _setting("RESEARCH_MAX_URLS", ge=1)
    read_url_max_chars: int = _setting("READ_URL_MAX_CHARS", 12000, ge=1)
    evidence_tokens: int | None = _setting("RESEARCH_EVIDENCE_TOKENS", auto=True, ge=50)
    allow_unverified: Switch = _setting("RESEARCH_ALLOW_UNVERIFIED", False)
    chat_guard: Switch = _setting("RESEARCH_CHAT_GUARD", True)
    judge_base_url: Url | None = _setting("JUDGE_BASE_URL", secret=True)
    judge_model: str | None = _setting("JUDGE_MODEL")
    judge_api_key: Header | None = _setting("JUDGE_API_KEY", secret=True)
    token: Header | None = _setting("RESEARCH_TOKEN", secret=True)
    allowed_origins: Origins = _setting("ALLOWED_ORIGINS", frozenset())
    upload_limit_mb: FiniteFloat = _setting("UPLOAD_LIMIT_MB", 50.0, ge=0.001, le=200)
    queue_limit: int = _setting("QUEUE_LIMIT", 20, ge=0)
    concurrent_runs: int = _setting("CONCURRENT_RUNS", 1, ge=1)
    home: Folder = _setting("RESEARCH_HOME", lambda: platformdirs.user_data_path(APP, appauthor=False))
    models_dir: Folder = _setting(
        "RESEARCH_MODELS_DIR", lambda: platformdirs.user_cache_path(APP, appauthor=False) / "models"
    )
    multilingual_checker: str = _setting("RESEARCH_MULTILINGUAL_CHECKER", "multilingual-checker")
    keep_model_seconds: FiniteFloat = _setting("KEEP_MODEL_SECONDS", 300.0, ge=0)
    contact: Header | None = _setting("RESEARCH_CONTACT")
    search_pause: FiniteFloat = _setting("SEARCH_PAUSE", 1.0, ge=0, le=60)
    watch_library: Switch = _setting("WATCH_LIBRARY", True)
    file_password: str | None = _setting("FILE_PASSWORD", secret=True)
    agent_thinking: Switch = _setting("AGENT_THINKING", False)

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment and `.env`. An override of `None` counts as not given."""
        env_file = Path(os.environ.get("RESEARCH_ENV_FILE") or ".env")
        values = _parse(_read_env_file(env_file)) | _parse(os.environ)
        settings = cls(**values | {name: value for name, value in overrides.items() if value is not None})
        settings.keep_home_private()
        return settings

    def keep_home_private(self) -> None:
        """It holds the text of private files. A folder that is meant to be shared keeps its mode."""
        with contextlib.suppress(OSError, ValueError):  # the first write says what is wrong
            Path(self.home).mkdir(mode=0o700, parents=True, exist_ok=True)
            mode = os.stat(self.home).st_mode
            if mode & 0o077 and not mode & (stat.S_ISVTX | stat.S_ISGID):
                os.chmod(self.home, mode & 0o700)


VARIABLES = {
    variable: field for field in dataclasses.fields(Settings) for variable in field.metadata["variables"]
}


def _read_env_file(path: Path) -> Mapping[str, str | None]:
    if not path.is_file():  # `.env` is also a common name for a virtual environment
        return {}
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    return dotenv_values(stream=io.StringIO(decode(raw)[1], newline=None))


def _parse(variables: Mapping[str, str | None]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, field in VARIABLES.items():
        if text := (variables.get(variable) or "").strip():
            values.setdefault(field.name, _value(variable, text))
    return values


def _value(variable: str, text: str) -> Any:
    field = VARIABLES[variable]
    auto, bounds = field.metadata["auto"], field.metadata["bounds"]
    if auto and text.lower() == "auto":
        return None
    kind: Any = Annotated[field.type, Field(**bounds)]
    reader = TypeAdapter(kind)
    try:  # a number may be typed in full-width digits
        return reader.validate_python(unicodedata.normalize("NFKC", text) if bounds else text)
    except ValidationError as error:
        schema, said = reader.json_schema(), error.errors()[0]["msg"]
        described = schema.get("anyOf", [schema])[0].get("description")
        expected = "auto, or " * auto + (
            described or said.removeprefix("Input should be ").split(", unable")[0]
        )
        found = f", not {text!r}" * field.repr
        raise UsageError(f"{variable} must be {expected}{found}. Correct it or unset it.") from None
