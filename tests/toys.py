"""Encoders of a few words, which load and run as real ones do, and say what a test wants."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_HEADS = {
    "words": ("Identity", {}),  # an embedder: a row for each token
    "text": ("ReduceMean", {"axes": [1], "keepdims": 0}),  # a ranker or a checker: one row
}


def toy_encoder(folder, head, other, rows=(), **config):
    """Each word has its row in `rows`, or else the row `other`."""
    rows = {"[UNK]": other, "[CLS]": other} | dict(rows)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(rows)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", "[CLS] $A $B:1", [("[CLS]", 1)])
    operator, attributes = _HEADS[head]
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["rows"]),
            helper.make_node(operator, ["rows"], ["out"], **attributes),
        ],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(list(rows.values()), np.float32), "table")],
    )
    folder.mkdir(parents=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(config))
    return folder
