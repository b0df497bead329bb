"""Texts as vectors: by a small local encoder, or by the server at `EMBED_BASE_URL`."""

import contextlib
import functools
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from research_engine.core.connections import split_credentials, tls_context
from research_engine.core.errors import ServiceError
from research_engine.core.settings import Settings
from research_engine.inference.catalogue import ENCODERS
from research_engine.inference.chat_text import defuse
from research_engine.inference.encoders import SentenceEncoder
from research_engine.inference.store import ModelStore

Vectors = NDArray[np.float32]

USUAL_TOKENS = 256  # what any embedder takes, and what the small sentence encoders were trained on
SERVER_TOKENS = 8192  # the most that a server is sent, or started for
_TOO_LONG = re.compile(r"too (?:large|long)|larger than|exceed|context (?:size|length)|batch size", re.I)


class TooLongError(ServiceError):
    """A text has more tokens than the embedder takes."""


class Embedder(Protocol):
    name: str  # differs between embedders whose vectors cannot be compared

    @property
    def max_tokens(self) -> int:
        """Of a chunk: `MAX_CHUNK_TOKENS`, or less if it reads less."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each text."""


def local_window(folder: Path) -> int:
    """The tokens that a local encoder was trained on, if that is known, or else has room for."""
    if folder.name not in (repo.replace("/", "--") for repo in ENCODERS.values()):
        for file, key in (
            ("sentence_bert_config.json", "max_seq_length"),
            ("config.json", "max_position_embeddings"),
        ):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                return int(json.loads((folder / file).read_bytes())[key]) // 8 * 8  # RoBERTa's 514 is 512
    return USUAL_TOKENS


class LocalEmbedder:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self.max_tokens = min(max_tokens, local_window(folder))
        self._encoder = SentenceEncoder(folder, self.max_tokens)
        with (folder / "model.onnx").open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:8]
        self.name = " ".join(filter(None, (folder.name, digest, self._encoder.pooling)))

    def embed(self, texts: Sequence[str]) -> Vectors:
        encodings = [self._encoder.encode(text) for text in texts]
        if any(encoding.overflowing for encoding in encodings):
            raise TooLongError("A text is too long for the embedder. Raise MAX_CHUNK_TOKENS.")
        return _unit(list(map(self._encoder.pooled, encodings)))


class ServerEmbedder:
    def __init__(self, url: str, timeout: float, max_tokens: int) -> None:
        import httpx

        self._wanted = min(max_tokens, SERVER_TOKENS)
        url, headers = split_credentials(url)
        self._url = url if url.endswith("/v1") else f"{url}/v1"
        self._http = httpx.Client(headers=headers, timeout=timeout, trust_env=False, verify=tls_context())
        offered = [str(card.get("id")) for card in self._call("models", None)]
        self._model = next(
            (name for name in offered if "embed" in name.lower()), next(iter(offered), "local")
        )
        self.name = f"{self._model} ({self.embed(['size']).shape[1]} dimensions)"

    @functools.cached_property
    def max_tokens(self) -> int:
        """Found by trying, since servers do not say."""
        tokens = self._wanted
        while tokens > USUAL_TOKENS and not self._reads(tokens):
            tokens = max(tokens // 2, USUAL_TOKENS)
        return tokens

    def _reads(self, tokens: int) -> bool:
        """Some servers, such as Ollama, silently drop the end of a long text. Two texts then look alike.

        Such a server needs room to spare, since a chunk's tokens are only estimated. One that refuses a long
        text does not: that chunk is halved.
        """
        with contextlib.suppress(TooLongError):
            opening = "the " * (tokens * 3 // 2)
            (one,), (other,) = (self.embed([opening + word * (tokens // 4)]) for word in ("cat ", "war "))
            return float(np.linalg.norm(one - other)) > 0.01
        with contextlib.suppress(TooLongError):
            self.embed(["the " * (tokens - 16)])  # the rest is for its own marks
            return True
        return False

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = self._call("embeddings", {"model": self._model, "input": list(map(defuse, texts))})
        try:
            vectors = _unit([row["embedding"] for row in sorted(rows, key=lambda row: row.get("index", 0))])
            return vectors.reshape(len(texts), vectors.shape[-1])
        except (KeyError, TypeError, ValueError):
            raise self._fault("it sent no vector for each text") from None

    def _call(self, route: str, body: dict[str, Any] | None) -> list[dict[str, Any]]:
        import httpx

        try:
            response = self._http.request("POST" if body else "GET", f"{self._url}/{route}", json=body)
            if response.is_success:
                return [dict(row) for row in response.json()["data"]]
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            raise self._fault(str(error) or type(error).__name__) from None
        if response.status_code == 413 or _TOO_LONG.search(response.text):
            raise TooLongError(f"The embedding server at {self._url} takes no text at all. Raise its -ub.")
        raise self._fault(f"HTTP {response.status_code}")

    def _fault(self, why: str) -> ServiceError:
        cure = "Start it with --embeddings --pooling mean, or unset EMBED_BASE_URL."
        return ServiceError(f"The embedding server at {self._url} failed ({why}). {cure}")


def _unit(rows: Sequence[Any]) -> Vectors:
    vectors = np.array(rows, np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def load_embedder(settings: Settings, say: Callable[[str], None] | None) -> Embedder | None:
    if settings.embed_base_url:
        return ServerEmbedder(settings.embed_base_url, settings.llm_idle_timeout, settings.max_chunk_tokens)
    if settings.embedder.lower() == "none":
        return None
    store = ModelStore(settings.models_dir, say or (lambda _: None), download=say is not None)
    return LocalEmbedder(store.encoder(settings.embedder), settings.max_chunk_tokens)
