"""Convert a checkpoint of the Llama family (SmolLM2, SmolLM3, Granite) to GGUF, without torch."""

import ctypes
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
import numpy as np
from gguf import GGMLQuantizationType as Quant
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from safetensors import safe_open

from research_engine.inference.machine import cpu_threads

INPUT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
WEIGHTS = "model.safetensors"
SHARD_INDEX = f"{WEIGHTS}.index.json"
TEMPLATE = "chat_template.jinja"
K_BLOCK = 256
_FAMILIES = {  # llama.cpp's architecture and pre-tokenizer, by `model_type`
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    # Not llama.cpp's choice, "refact". That splits a numbered list otherwise than the model wrote it, so the
    # server would read each such reply again in the next turn.
    "granite": (gguf.MODEL_ARCH.GRANITE, "gpt-2"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}


def shards(index: Path) -> list[str]:
    return sorted({Path(name).name for name in json.loads(index.read_bytes())["weight_map"].values()})


def export(checkpoint: Path, target: Path, name: str, *, quick: bool = False) -> None:
    """`quick` writes Q4_0, which takes a fraction of the time of the K-quants."""
    config, tokenizer, tokenizer_config = (json.loads((checkpoint / f).read_bytes()) for f in INPUT_FILES)
    architecture, pre_tokenizer = _FAMILIES[config["model_type"]]
    template = tokenizer_config.get("chat_template") or (checkpoint / TEMPLATE).read_text(encoding="utf-8")
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(name)
    _add_architecture(writer, config)
    _add_tokenizer(writer, config, tokenizer, pre_tokenizer)
    writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    native = _native_quantizer()
    for key, tensor in _tensors(checkpoint):
        if key.endswith("q_proj.weight"):
            tensor = _interleave_heads(tensor, config["num_attention_heads"])
        elif key.endswith("k_proj.weight"):
            tensor = _interleave_heads(tensor, config["num_key_value_heads"])
        gguf_name = names.get_name(key, try_suffixes=(".weight",))
        assert gguf_name, f"{key} is not a Llama tensor"
        if tensor.ndim == 1:
            writer.add_tensor(gguf_name, tensor)
            continue
        kind = _quantisation(gguf_name, config, k_quants=native is not None and not quick)
        packed = _pack(native, tensor, kind) if native else gguf.quants.quantize(tensor, kind)
        writer.add_tensor(gguf_name, packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(checkpoint: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    for shard in sorted(checkpoint.glob("*.safetensors")):
        with safe_open(shard, framework="numpy") as weights:
            for key in track(sorted(weights.keys()), "Quantising", console=Console(stderr=True)):
                yield key, weights.get_tensor(key).astype(np.float32)


def _quantisation(name: str, config: dict[str, Any], *, k_quants: bool) -> Quant:
    """The Q4_K_M mix where it can be had, so that a converted model behaves like the hub's."""
    if config["hidden_size"] % K_BLOCK:
        return Quant.Q8_0  # only the smallest models, which four bits would ruin
    if not name.startswith("blk."):
        return Quant.Q6_K if k_quants else Quant.Q8_0
    if not k_quants:
        return Quant.Q4_0
    layer, eighth = int(name.split(".")[1]), config["num_hidden_layers"] // 8
    sensitive = layer < eighth or layer >= 7 * eighth or (layer - eighth) % 3 == 2
    return Quant.Q6_K if sensitive and ("attn_v" in name or "ffn_down" in name) else Quant.Q4_K


def _native_quantizer() -> Callable[..., int] | None:
    """ggml's own quantiser, where the embedded build exports it. `gguf` writes no K-quants."""
    from xllamacpp import xllamacpp as extension

    try:
        quantize = ctypes.CDLL(extension.__file__).ggml_quantize_chunk
    except (OSError, AttributeError):
        return None
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    quantize.argtypes = [ctypes.c_int, pointer, pointer, count, count, count, pointer]
    quantize.restype = ctypes.c_size_t
    return quantize


def _pack(quantize: Callable[..., int], tensor: NDArray[np.float32], kind: Quant) -> NDArray[np.uint8]:
    tensor = np.ascontiguousarray(tensor)
    rows, width = tensor.shape
    packed = np.empty(gguf.quants.quant_shape_to_byte_shape(tensor.shape, kind), np.uint8)

    def pack_rows(first: int) -> int:
        count = min(256, rows - first)
        return quantize(kind.value, tensor.ctypes.data, packed.ctypes.data, first * width, count, width, None)

    with ThreadPoolExecutor(cpu_threads()) as pool:
        written = sum(pool.map(pack_rows, range(0, rows, 256)))
    assert written == packed.nbytes
    return packed


def _interleave_heads(tensor: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers keeps the two halves of each rotary pair apart; llama.cpp keeps them adjacent."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], pre_tokenizer: str
) -> None:
    vocabulary = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
