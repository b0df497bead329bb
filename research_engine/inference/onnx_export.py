"""Convert an encoder's safetensors to int8 ONNX. The only module that imports torch."""

import logging
import warnings
from pathlib import Path

import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

_TASKS = ("ForSequenceClassification", "ForQuestionAnswering")


def export(checkpoint: Path) -> Path:
    config = transformers.AutoConfig.from_pretrained(checkpoint)
    task = next((task for task in _TASKS if config.architectures[0].endswith(task)), "")
    loader = getattr(transformers, f"AutoModel{task}")
    model = loader.from_pretrained(checkpoint, attn_implementation="eager", dtype=torch.float32).eval()
    names = ["input_ids", "attention_mask"] + (["token_type_ids"] if config.type_vocab_size > 1 else [])
    example = {name: torch.ones(2, 16, dtype=torch.long) for name in names}
    example["attention_mask"][1, 8:] = 0  # or tracing may drop the mask as needless

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            outputs = self.model(**dict(zip(names, inputs, strict=True)))
            return torch.stack(outputs[:2], dim=1) if task == "ForQuestionAnswering" else outputs[0]

    full, quantised = checkpoint / "float32.onnx", checkpoint / "int8.onnx"
    logging.disable(logging.WARNING)  # pages of advice on tracing, meant for authors of models
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                FirstOutput().eval(),
                tuple(example.values()),
                full,
                input_names=names,
                output_names=["output"],
                dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
                opset_version=17,
                dynamo=False,
            )
            quantize_dynamic(full, quantised, per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)
    return quantised
