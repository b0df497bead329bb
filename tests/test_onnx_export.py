"""The converted encoders, against a plain NumPy transformer and against what the real ones should say."""

import json
import math

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import save_file

from research_engine.core.errors import UsageError
from research_engine.inference.known_cases import passes_known_cases
from research_engine.inference.onnx_export import export

WIDTH, HEADS = 32, 4
CONFIG = {
    "model_type": "bert",
    "architectures": ["BertModel"],
    "hidden_act": "gelu",
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": 1,
    "type_vocab_size": 2,
    "layer_norm_eps": 1e-12,
}
LAYER = "encoder.layer.0"


def random_weights():
    shapes = {f"embeddings.{name}_embeddings": (20, WIDTH) for name in ("word", "position", "token_type")}
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        shapes[f"{LAYER}.attention.{name}"] = (WIDTH, WIDTH)
    shapes |= {f"{LAYER}.intermediate.dense": (64, WIDTH), f"{LAYER}.output.dense": (WIDTH, 64)}
    for name in ("embeddings", f"{LAYER}.attention.output", f"{LAYER}.output"):
        shapes[f"{name}.LayerNorm"] = (WIDTH,)
    random = np.random.default_rng(0)
    return {
        f"{name}.{part}": random.normal(len(shape) == 1, 0.2, size).astype(np.float32)
        for name, shape in shapes.items()
        for part, size in (("weight", shape), ("bias", shape[0]))
    }


def reference(weights, ids, types):
    def linear(x, name):
        return x @ weights[f"{LAYER}.{name}.weight"].T + weights[f"{LAYER}.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": list(range(len(ids))), "token_type": types}
    x = norm(sum(weights[f"embeddings.{n}_embeddings.weight"][at] for n, at in rows.items()), "embeddings")
    q, k, v = (
        linear(x, f"attention.self.{n}").reshape(len(ids), HEADS, -1) for n in ("query", "key", "value")
    )
    odds = np.exp(np.einsum("ihd,jhd->hij", q, k) / math.sqrt(WIDTH / HEADS))
    mixed = np.einsum("hij,jhd->ihd", odds / odds.sum(2, keepdims=True), v).reshape(x.shape)
    x = norm(x + linear(mixed, "attention.output.dense"), f"{LAYER}.attention.output")
    inner = linear(x, "intermediate.dense")
    inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm(x + linear(inner, "output.dense"), f"{LAYER}.output")


def test_the_graph_computes_what_the_weights_do(tmp_path):
    save_file(weights := random_weights(), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    ids, types = [3, 19, 7, 0, 11], [0, 0, 1, 1, 1]
    session = onnxruntime.InferenceSession(export(tmp_path))
    (states,) = session.run(None, {"input_ids": np.array([ids]), "token_type_ids": np.array([types])})
    assert states[0] == pytest.approx(reference(weights, ids, types), abs=0.1)


def test_another_family_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | {"model_type": "t5"}))
    with pytest.raises(UsageError, match="`t5`"):
        export(tmp_path)


@pytest.mark.real
def test_the_real_encoders_pass_the_known_cases(store):
    assert all(passes_known_cases(store.encoder(name)) for name in ("ranker", "checker", "embedder"))
