"""Small encoders under ONNX Runtime: the ranker, the spotter, the entailment and embedding models."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from research_engine.errors import ServiceError, UsageError
from research_engine.inference.machine import cpu_threads
from research_engine.inference.store import ModelStore

if TYPE_CHECKING:
    from tokenizers import Encoding

T = TypeVar("T")


class Ranker(Protocol):
    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query, as a logit."""


@dataclass(frozen=True)
class Entailment:
    entailed: float
    contradicted: float


class Entailer(Protocol):
    def entail(self, premise: str, hypothesis: str) -> Entailment: ...


@dataclass(frozen=True)
class Spot:
    """The characters of a text that best answer a question."""

    start: int
    end: int
    margin: float  # log-odds of this answer against none at all


class Spotter(Protocol):
    def spot(self, question: str, text: str) -> Spot: ...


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
        self._split_output = [node.name for node in self._session.get_outputs()] == [
            "start_logits",
            "end_logits",
        ]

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
        outputs = [np.asarray(output[0]) for output in self._session.run(None, feed)]
        return np.stack(outputs) if self._split_output else outputs[0]


class CrossRanker:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=320)

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        return [float(self._encoder.run(query, text)[-1]) for text in texts]


class SpanSpotter:
    """An extractive question-answering model that was trained to say "no answer" too."""

    LONGEST = 30  # tokens

    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=448)
        if "QuestionAnswering" not in str(self._encoder.config.get("architectures")):
            raise UsageError(f"{folder} is not a question-answering model. Set RESEARCH_SPOTTER to one.")

    def spot(self, question: str, text: str) -> Spot:
        encoding = self._encoder.encode(question, text)
        starts, ends = self._encoder.output(encoding)
        inside = np.array([sequence == 1 for sequence in encoding.sequence_ids])
        possible = np.tril(np.triu(np.outer(inside, inside)), self.LONGEST)
        scores = np.where(possible, starts[:, None] + ends, -1e4)
        first, last = np.unravel_index(scores.argmax(), scores.shape)
        margin = float(scores[first, last] - starts[0] - ends[0])
        return Spot(encoding.offsets[first][0], encoding.offsets[last][1], margin)


class SentenceSimilarity:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=256)
        self._vector = functools.lru_cache(maxsize=2048)(self._embed)

    def similarity(self, one: str, other: str) -> float:
        return float(self._vector(one) @ self._vector(other))

    def _embed(self, text: str) -> NDArray[np.float32]:
        mean = self._encoder.run(text).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))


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


def load_encoder(
    kind: Callable[[Path], T], name: str, store: ModelStore, say: Callable[[str], None]
) -> T | None:
    """The encoder, or None if it is switched off or cannot be had. A run goes on without it."""
    if name.lower() == "none":
        return None
    try:
        return kind(store.encoder(name))
    except ServiceError as error:
        say(str(error))
        return None
