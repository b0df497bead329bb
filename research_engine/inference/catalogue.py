"""The models that we know by name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ChatSpec:
    repo: str | None  # holds a ready GGUF file
    file: str | None
    gigabytes: float  # of the GGUF file
    billions: float  # of parameters
    weights: str | None = None  # holds safetensors to convert if that file is refused
    fallback: str | None = None
    also: tuple[str, ...] = ()  # files beside the weights that the conversion needs
    converting_gigabytes: float = 0  # of disk, at the peak of a conversion
    quick: bool = False  # converted to Q4_0, since the K-quants of a model this large take too long

    @property
    def memory_gigabytes(self) -> float:
        """With its context, the encoders and a little for the system."""
        return self.gigabytes * 1.3 + 2.5


CHAT_MODELS = {
    "default": ChatSpec("unsloth/Qwen3.5-4B-GGUF", "Qwen3.5-4B-Q4_K_M.gguf", 2.8, 4, fallback="granite-8b"),
    "large": ChatSpec("unsloth/Qwen3.5-9B-GGUF", "Qwen3.5-9B-Q4_K_M.gguf", 5.7, 9),
    "granite-8b": ChatSpec(
        "ibm-granite/granite-3.3-8b-instruct-GGUF",
        "granite-3.3-8b-instruct-Q4_K_M.gguf",
        4.9,
        8,
        weights="ibm-granite/granite-3.3-8b-instruct",
        fallback="medium",
        also=("model.safetensors.index.json",),
        converting_gigabytes=22,
        quick=True,
    ),
    "medium": ChatSpec(
        "ibm-granite/granite-3.3-2b-instruct-GGUF",
        "granite-3.3-2b-instruct-Q4_K_M.gguf",
        1.6,
        2,
        weights="ibm-granite/granite-3.3-2b-instruct",
        fallback="small",
        also=("model.safetensors.index.json",),
        converting_gigabytes=7,
    ),
    "small": ChatSpec(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        "smollm2-1.7b-instruct-q4_k_m.gguf",
        1.1,
        1.7,
        weights="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        converting_gigabytes=5,
    ),
    "tiny": ChatSpec(
        None, None, 0.4, 0.36, weights="HuggingFaceTB/SmolLM2-360M-Instruct", converting_gigabytes=1.5
    ),
}

ENCODERS = {
    "ranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "checker": "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "multilingual-checker": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "embedder": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}

# We convert these ourselves, since the hub's own ONNX files of them are not what we measured.
CONVERTED = {repo for role, repo in ENCODERS.items() if role != "embedder"}
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx")  # of any other repository, in this order

ENCODER_GIGABYTES = {  # to download
    "ranker": 0.09,
    "checker": 0.87,
    "multilingual-checker": 0.56,
    "embedder": 0.02,
    "multilingual": 0.47,
}
