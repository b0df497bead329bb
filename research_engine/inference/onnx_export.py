"""Build an int8 ONNX model from an encoder's safetensors, without torch.

It covers the BERT, RoBERTa and DeBERTa-v3 families. The graph takes one text with no padding, as
`Encoder` gives it, so it needs no attention mask.
"""

import itertools
import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from research_engine.core.errors import UsageError

INPUT_FILES = ("config.json", "model.safetensors")
MAX_TOKENS = 512
_FAMILIES = ("bert", "roberta", "xlm-roberta", "deberta-v2")
_WEIGHT_RANGE = 63  # with all eight bits, sums overflow on processors that lack VNNI
Floats = NDArray[np.float32]
Value = str | NDArray[Any] | list[int]  # a node's output, or a constant


def export(checkpoint: Path) -> Path:
    config = json.loads((checkpoint / "config.json").read_bytes())
    plain = config.get("hidden_act") == "gelu" and not config.get("conv_kernel_size")
    if config.get("model_type") not in _FAMILIES or not plain:
        raise UsageError(
            f"A `{config.get('model_type')}` model like this cannot be converted; BERT, RoBERTa and "
            "DeBERTa-v3 can. Name a repository or a folder that has an ONNX file."
        )
    with safe_open(checkpoint / "model.safetensors", framework="numpy") as weights:
        onnx.save(_Transformer(config, weights).model(), target := checkpoint / "int8.onnx")
    return target


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = map("v{}".format, itertools.count())

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        output = next(self._names)
        self.nodes.append(helper.make_node(operator, list(map(self._named, inputs)), [output], **attributes))
        return output

    def _named(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = np.array(value, np.int64) if isinstance(value, list) else value
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name


class _Transformer:
    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config, self._weights, self._op = config, weights, _Graph()
        self._keys = {
            key.removeprefix("bert.").removeprefix("roberta.").removeprefix("deberta."): key
            for key in weights.keys()  # noqa: SIM118 - it is no mapping
        }
        self._relative = config["model_type"] == "deberta-v2"
        self._heads = config["num_attention_heads"]
        self._inputs = ["input_ids", *["token_type_ids"] * (config["type_vocab_size"] > 1)]

    def model(self) -> onnx.ModelProto:
        op = self._op
        length = op("Shape", "input_ids", start=1)
        states = self._embeddings(length)
        distances = self._distances(length) if self._relative else None
        for layer in map("encoder.layer.{}".format, range(self._config["num_hidden_layers"])):
            attended = self._attention(states, f"{layer}.attention.self", distances)
            states = self._added(states, attended, f"{layer}.attention.output")
            inner = op("Gelu", self._linear(states, f"{layer}.intermediate.dense"), domain="com.microsoft")
            states = self._added(states, inner, f"{layer}.output")
        output = op("Unsqueeze", self._head(states), [0])
        graph = helper.make_graph(
            op.nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in self._inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            op.constants,
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _tensor(self, name: str) -> Floats:
        return np.asarray(self._weights.get_tensor(self._keys[name]), np.float32)

    def _embeddings(self, length: str) -> str:
        op, ids = self._op, self._op("Squeeze", "input_ids", [0])
        words, scales = _quantised(self._tensor("embeddings.word_embeddings.weight"), 127)
        states = op("Cast", op("Gather", words, ids), to=TensorProto.FLOAT)
        states = op("Mul", states, op("Gather", scales[:, None], ids))
        if self._config.get("position_biased_input", True):
            first = self._config["pad_token_id"] + 1 if "roberta" in self._config["model_type"] else 0
            places = self._tensor("embeddings.position_embeddings.weight")[first:]
            states = op("Add", states, op("Slice", places, [0], length))
        if self._config["type_vocab_size"]:
            types = self._tensor("embeddings.token_type_embeddings.weight")
            given = op("Gather", types, op("Squeeze", "token_type_ids", [0])) if len(types) > 1 else types
            states = op("Add", states, given)
        return self._normalised(states, "embeddings.LayerNorm")

    def _distances(self, length: str) -> tuple[str, str, str]:
        """DeBERTa's bucket for each pair of tokens, counted from the first in use; that one; and the end."""
        op, buckets = self._op, self._config["position_buckets"]
        apart, middle = np.arange(1 - MAX_TOKENS, MAX_TOKENS), buckets // 2
        reach = np.log((self._config["max_position_embeddings"] - 1) / middle)
        far = np.ceil(np.log(np.maximum(abs(apart), middle) / middle) / reach * (middle - 1)) + middle
        table = np.where(abs(apart) <= middle, apart, far * np.sign(apart)) + buckets
        places = op("Slice", list(range(MAX_TOKENS)), [0], length)
        pairs = op("Sub", op("Unsqueeze", op("Add", places, [MAX_TOKENS - 1]), [1]), places)
        found = op("Gather", table.clip(0, 2 * buckets - 1).astype(np.int64), pairs)
        first, last = (op("Reshape", op(extreme, found), [1]) for extreme in ("ReduceMin", "ReduceMax"))
        return op("Expand", op("Sub", found, first), [self._heads, 1, 1]), first, op("Add", last, [1])

    def _attention(self, states: str, name: str, distances: tuple[str, str, str] | None) -> str:
        op, width = self._op, self._config["hidden_size"] // self._heads
        names = [f"{name}.{part}{'_proj' * self._relative}" for part in ("query", "key", "value")]
        together = op("Reshape", self._linear(states, *names), [-1, 3, self._heads, width])
        together = op("Transpose", together, perm=[1, 2, 0, 3])
        query, key, value = (op("Gather", together, np.array(part, np.int64)) for part in range(3))
        scores = op("MatMul", query, op("Transpose", key, perm=[0, 2, 1]))
        if distances:
            buckets, first, end = distances
            queries, keys = (op("Slice", self._positions(part), first, end, [2]) for part in names[:2])
            to_place = op("GatherElements", op("MatMul", query, keys), buckets, axis=2)
            from_place = op("Transpose", op("MatMul", key, queries), perm=[0, 2, 1])
            scores = op("Sum", scores, to_place, op("GatherElements", from_place, buckets, axis=1))
        scale = np.array((width * (3 if distances else 1)) ** -0.5, np.float32)
        mixed = op("MatMul", op("Softmax", op("Mul", scores, scale), axis=-1), value)
        return op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])

    def _positions(self, name: str) -> str:
        """The buckets' embeddings as a layer projects them, which no input changes."""
        table = self._tensor("encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        table = table * self._tensor("encoder.LayerNorm.weight") + self._tensor("encoder.LayerNorm.bias")
        table = table @ self._tensor(f"{name}.weight").T + self._tensor(f"{name}.bias")
        by_head = table.reshape(len(table), self._heads, -1).transpose(1, 2, 0)
        return self._op("Cast", by_head.astype(np.float16), to=TensorProto.FLOAT)

    def _added(self, states: str, change: str, name: str) -> str:
        summed = self._op("Add", states, self._linear(change, f"{name}.dense"))
        return self._normalised(summed, f"{name}.LayerNorm")

    def _normalised(self, states: str, name: str) -> str:
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        return self._op("LayerNormalization", states, weight, bias, epsilon=self._config["layer_norm_eps"])

    def _linear(self, states: str, *names: str) -> str:
        """Each token has its own scale: a few have huge values, which would leave the others no precision."""
        op = self._op
        weight, bias = (
            np.concatenate([self._tensor(f"{n}.{part}") for n in names]) for part in ("weight", "bias")
        )
        packed, scales = _quantised(weight, _WEIGHT_RANGE)
        step = op("Div", op("ReduceMax", op("Abs", states), [1]), np.array(127, np.float32))
        one, zero = np.array(1, np.float32), np.array(128, np.uint8)
        rounded = op("QuantizeLinear", op("Div", states, step), one, zero)
        product = op("MatMulIntegerToFloat", rounded, packed.T, one, scales, zero, domain="com.microsoft")
        return op("Add", op("Mul", product, step), bias)

    def _head(self, states: str) -> str:
        op, task = self._op, self._config["architectures"][0]

        def dense(value: str, name: str) -> str:
            return op("Gemm", value, self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"), transB=1)

        if not task.endswith("ForSequenceClassification"):
            return states
        pooler, classifier = "pooler.dense", "classifier"
        if "roberta" in self._config["model_type"]:
            pooler, classifier = "classifier.dense", "classifier.out_proj"
        pooled = dense(op("Slice", states, [0], [1]), pooler)
        pooled = op("Gelu", pooled, domain="com.microsoft") if self._relative else op("Tanh", pooled)
        return op("Squeeze", dense(pooled, classifier), [0])


def _quantised(rows: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(abs(rows).max(axis=1), 1e-8) / np.float32(largest)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales.astype(np.float32)
