"""Small encoders under ONNX Runtime: the ranker, and the entailment and embedding models."""

import contextlib
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from research_engine.core.errors import ServiceError, UsageError
from research_engine.inference.machine import cpu_threads

if TYPE_CHECKING:
    from tokenizers import Encoding

POOLING_FILE = "1_Pooling/config.json"  # of sentence-transformers
_POOLED = {"cls_token": 0, "lasttoken": -1}  # the token that stands for the text; otherwise the mean does


class Ranker(Protocol):
    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query, as a logit."""


@dataclass(frozen=True)
class Entailment:
    entailed: float
    contradicted: float


class Entailer(Protocol):
    def entail(self, premise: str, hypothesis: str) -> Entailment: ...


class Similarity(Protocol):
    def similarity(self, one: str, other: str) -> float:
        """A cosine, whatever the two languages."""


class Encoder:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cpu_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would slow the writer
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(
                folder / "model.onnx", options, ["CPUExecutionProvider"]
            )
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.config = json.loads((folder / "config.json").read_bytes())
        except Exception as error:  # noqa: BLE001 - both libraries raise bare exceptions
            raise ServiceError(
                f"Cannot load {folder} ({error}). Delete it and run scripts/setup.sh."
            ) from None
        self._tokenizer.enable_truncation(max_tokens)
        self._tokenizer.no_padding()
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, text: str, pair: str | None = None) -> "Encoding":
        return self._tokenizer.encode(text, pair)

    def run(self, text: str, pair: str | None = None) -> NDArray[np.float32]:
        return self.output(self.encode(text, pair))

    def output(self, encoding: "Encoding") -> NDArray[np.float32]:
        """One input at a time: int8 scales are shared by a batch, so a score would depend on its company."""
        fields = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        feed = {name: np.array([fields[name]], np.int64) for name in self._inputs}
        return np.asarray(self._session.run(None, feed)[0][0])


class SentenceEncoder(Encoder):
    """It pools its tokens' vectors as it was trained to: another way gives vectors that only look sound."""

    def __init__(self, folder: Path, max_tokens: int) -> None:
        super().__init__(folder, max_tokens)
        modes = {}
        with contextlib.suppress(OSError, ValueError):
            modes = json.loads((folder / POOLING_FILE).read_bytes())
        self.pooling = next((mode for mode in _POOLED if modes.get(f"pooling_mode_{mode}")), None)

    def pooled(self, encoding: "Encoding") -> NDArray[np.float32]:
        tokens = self.output(encoding)
        return np.asarray(tokens[_POOLED[self.pooling]] if self.pooling else tokens.mean(axis=0))


class CrossRanker:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=320)

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        return [float(self._encoder.run(query, text)[-1]) for text in texts]


class SentenceSimilarity:
    def __init__(self, folder: Path) -> None:
        self._encoder = SentenceEncoder(folder, max_tokens=256)
        self._vector = functools.lru_cache(maxsize=2048)(self._embed)

    def similarity(self, one: str, other: str) -> float:
        return float(self._vector(one) @ self._vector(other))

    def _embed(self, text: str) -> NDArray[np.float32]:
        vector = self._encoder.pooled(self._encoder.encode(text))
        return np.asarray(vector / np.linalg.norm(vector))


class EntailmentModel:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=512)
        self._logits = functools.lru_cache(maxsize=256)(self._encoder.run)
        # The order of the labels differs between models.
        self._labels = {name.lower(): int(i) for i, name in self._encoder.config.get("id2label", {}).items()}
        if "entailment" not in self._labels:
            raise UsageError(f"{folder} has no `entailment` label. Set RESEARCH_CHECKER to an NLI model.")

    def entail(self, premise: str, hypothesis: str) -> Entailment:
        logits = self._logits(premise, hypothesis)
        odds = np.exp(logits - logits.max())
        share = {name: float(odds[i] / odds.sum()) for name, i in self._labels.items()}
        return Entailment(share["entailment"], share.get("contradiction", 0.0))
