"""The models folder. A model appears in it by one rename, so whatever is there is whole."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout

from research_engine.core.errors import ModelRefusedError, ServiceError, StorageError, UsageError
from research_engine.inference.catalogue import CHAT_MODELS, CONVERTED, ENCODERS, ONNX_FILES
from research_engine.inference.machine import memory_gigabytes
from research_engine.runs.files import write_text

ENCODER_FILES = ("model.onnx", "tokenizer.json", "config.json")
_OUR_FIRST_NODE = b"input_ids\x12\x02v0"  # how every graph of `onnx_export` begins

T = TypeVar("T")


@contextmanager
def storing(what: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot store {what} in {folder}: {error.strerror or error}. "
            "Free some space or set RESEARCH_MODELS_DIR."
        ) from None


class ModelStore:
    """Finds models on disk, and asks the hub only for those that are missing."""

    def __init__(self, folder: Path, say: Callable[[str], None], *, download: bool = True) -> None:
        self._download = download
        self._root = folder / "v1"
        self._say = say

    @classmethod
    def on_disk(cls, folder: Path) -> Self:
        """One that downloads nothing, and so has nothing to say."""
        return cls(folder, lambda _: None, download=False)

    def path(self, name: str) -> Path:
        """Where a catalogue name or a hub model is kept."""
        if name in CHAT_MODELS or name.lower().endswith(".gguf"):
            return self._root / (name.replace("/", "--").removesuffix(".gguf") + ".gguf")
        return self._root / ENCODERS.get(name, name).replace("/", "--")

    def was_refused(self, name: str) -> bool:
        return self._refusal(name).exists()

    def fitting(self, name: str) -> str:
        """The model to get for a name. `default` gives way to one that fits the memory, unless it is here."""
        return self._first_fitting("default") if name.lower() == "default" else name

    def _first_fitting(self, name: str) -> str:
        while (spec := CHAT_MODELS[name]).fallback and not self.path(name).exists():
            if spec.memory_gigabytes <= memory_gigabytes():
                break
            name = spec.fallback
        return name

    def _stand_in(self, name: str) -> str | None:
        """For a model that cannot be had: the best that is here already, else the best that would fit."""
        chain = []
        while fallback := name in CHAT_MODELS and CHAT_MODELS[name].fallback:
            chain.append(name := fallback)
        here = [name for name in chain if self.path(name).exists()]
        return next(iter([*here, *filter(self._has_room, chain), *chain[-1:]]), None)

    def largest_that_fits(self) -> str | None:
        """Of the catalogue's chat models that are here or can be had."""
        fitting = [
            name
            for name, spec in CHAT_MODELS.items()
            if spec.memory_gigabytes <= memory_gigabytes()
            and (self.path(name).exists() or (not self.was_refused(name) and self._has_room(name)))
        ]
        return max(fitting, key=lambda name: CHAT_MODELS[name].billions, default=None)

    def _has_room(self, name: str) -> bool:
        spec, folder = CHAT_MODELS[name], next(filter(Path.exists, (self._root, *self._root.parents)))
        begun = self._scratch(name).exists()
        disk = begun or max(spec.converting_gigabytes, spec.gigabytes) * 1e9 <= shutil.disk_usage(folder).free
        return disk and spec.memory_gigabytes <= memory_gigabytes()

    def chat_model(self, name: str, *, retry: bool = False) -> Path:
        """The GGUF file for a catalogue name, a path, or `owner/repository/file.gguf`."""
        if name.lower() in CHAT_MODELS:
            name = name.lower()
        elif os.path.isfile(file := os.path.expanduser(name)):
            return _checked_gguf(Path(file).absolute())
        elif not (_is_hub_name(name, parts=3) and name.lower().endswith(".gguf")):
            raise UsageError(
                f"MODEL={name} is neither a file nor a known model. "
                f"Use {', '.join(CHAT_MODELS)}, the path of a GGUF file, or owner/repository/file.gguf."
            )
        if not retry and (fitting := self.fitting(name)) != name:
            self._say(
                f"{memory_gigabytes():.0f} GB of memory is too little for the default model, so `{fitting}` "
                f"is used. `research models pull default` gets it anyway; MODEL={fitting} hides this note."
            )
            name = fitting
        other = self._stand_in(name)
        try:
            return self._obtain(name, self._fetch_chat, retry=retry or other is None)
        except ServiceError as error:
            if other is None or not (isinstance(error, ModelRefusedError) or self.path(other).exists()):
                raise
            self._say(
                f"The {name} model is not available from the hub, so `{other}` is used. {_trade_off(other)}"
                f"`research models pull {name}` tries again; MODEL={other} hides this note."
            )
            return self.chat_model(other)

    def encoder(self, name: str, *, retry: bool = False) -> Path:
        """The folder of an ONNX encoder, for a role, a local folder, or `owner/repository`."""
        if name not in ENCODERS and os.path.isdir(folder := Path(os.path.expanduser(name))):
            if missing := [file for file in ENCODER_FILES if not (folder / file).is_file()]:
                raise UsageError(f"{folder} is not an encoder: it lacks {', '.join(missing)}.")
            return folder
        if name not in ENCODERS and not _is_hub_name(name, parts=2):
            raise UsageError(f"{name} is not an encoder. Name a folder, owner/repository, or none.")
        if self._is_unmeasured(name):
            if not self._download:
                raise ServiceError(f"This copy of `{name}` is faulty. Run `research models pull {name}`.")
            with storing(name, self._root), self._locked(self.path(name)):
                if self._is_unmeasured(name):
                    self._say(f"Replacing `{name}`, since the copy here is not the one that we measured")
                    shutil.rmtree(self.path(name))
        return self._obtain(name, self._fetch_encoder, retry=retry)

    def _is_unmeasured(self, name: str) -> bool:
        """Earlier releases took the hub's ONNX file where there was one."""
        model = self.path(name) / "model.onnx"
        if ENCODERS.get(name, name) not in CONVERTED or not model.is_file():
            return False
        with model.open("rb") as file:
            return _OUR_FIRST_NODE not in file.read(100)

    def convert(self, name: str) -> Path:
        """Build a model from its safetensors, unless it is on disk."""
        if not (name in CHAT_MODELS or name in ENCODERS or _is_hub_name(name, parts=2)):
            raise UsageError(
                f"{name} is no model. Give a name from `research models list`, or owner/repository."
            )
        return self._obtain(name, self._convert_chat if name in CHAT_MODELS else self._convert_encoder)

    def _obtain(self, name: str, build: Callable[[str, Path], Path], *, retry: bool = True) -> Path:
        target = self.path(name)
        if target.exists():
            return target
        if not self._download:
            raise ServiceError(
                f"`{name}` is not on disk. Run scripts/setup.sh or `research models pull {name}`."
            )
        with storing(name, self._root), self._locked(target):
            if target.exists():
                return target
            if not retry and self.was_refused(name):
                raise ModelRefusedError(self._refusal(name).read_text(encoding="utf-8", errors="replace"))
            # Kept after an interruption, so that finished downloads are not repeated.
            scratch = self._scratch(name)
            scratch.mkdir(exist_ok=True)
            try:
                build(name, scratch).replace(target)
            except ModelRefusedError as refusal:
                write_text(self._refusal(name), str(refusal))
                shutil.rmtree(scratch)
                raise
            shutil.rmtree(scratch)
            self._refusal(name).unlink(missing_ok=True)
        return target

    @contextmanager
    def _locked(self, target: Path) -> Iterator[None]:
        self._root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_name(target.name + ".lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self._say(f"Waiting for another command that is fetching {target.stem}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _scratch(self, name: str) -> Path:
        return self.path(name).with_name(self.path(name).name + ".partial")

    def _refusal(self, name: str) -> Path:
        return self.path(name).with_name(self.path(name).name + ".refused")

    def _fetch_chat(self, name: str, scratch: Path) -> Path:
        spec = CHAT_MODELS.get(name)
        if spec is None:
            owner, repo, file = name.split("/", 2)
            return _download(f"{owner}/{repo}", file, scratch)
        if spec.repo and spec.file:
            self._say(f"Downloading {spec.repo} ({spec.gigabytes:g} GB)")
            try:
                return _download(spec.repo, spec.file, scratch)
            except ModelRefusedError:
                if spec.weights is None:
                    raise
        return self._convert_chat(name, scratch)

    def _convert_chat(self, name: str, scratch: Path) -> Path:
        from research_engine.inference import gguf_export, hub

        weights = CHAT_MODELS[name].weights
        if weights is None:
            raise UsageError(f"{name} cannot be converted. Use `research models pull {name}`.")
        peak = CHAT_MODELS[name].converting_gigabytes
        hub.require_space(scratch, peak * 1e9 - sum(path.stat().st_size for path in scratch.rglob("*")))
        self._say(f"Downloading {weights}, to convert it to GGUF. That needs {peak:g} GB of disk for a while")
        for file in (*gguf_export.INPUT_FILES, *CHAT_MODELS[name].also):
            _download(weights, file, scratch)
        index = scratch / gguf_export.SHARD_INDEX
        for file in gguf_export.shards(index) if index.exists() else [gguf_export.WEIGHTS]:
            _download(weights, file, scratch)
        gguf_export.export(scratch, scratch / "converted", weights, quick=CHAT_MODELS[name].quick)
        return scratch / "converted"

    def _fetch_encoder(self, name: str, scratch: Path) -> Path:
        repo = ENCODERS.get(name, name)
        for file in () if repo in CONVERTED else ONNX_FILES:
            self._say(f"Downloading {repo}/{file}")
            try:
                return _assemble_encoder(repo, _download(repo, file, scratch), scratch)
            except ModelRefusedError as refusal:
                self._say(str(refusal))
        return self._convert_encoder(name, scratch)

    def _convert_encoder(self, name: str, scratch: Path) -> Path:
        from research_engine.inference import onnx_export

        repo = ENCODERS.get(name, name)
        self._say(f"Downloading {repo}, to convert it to ONNX")
        for file in onnx_export.INPUT_FILES:
            _download(repo, file, scratch)
        return _assemble_encoder(repo, onnx_export.export(scratch), scratch)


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


def _trade_off(name: str) -> str:
    if name == "granite-8b":
        return "It needs 9 GB of memory; `medium` is over twice as fast, and answers much less well. "
    return "Its answers are plain: `granite-8b` gives better ones, where 9 GB of memory can be had. "


def _is_hub_name(name: str, parts: int) -> bool:
    pieces = name.split("/")
    return len(pieces) == parts and all(re.fullmatch(r"[^\W_]\S{0,149}", piece) for piece in pieces)


def _checked_gguf(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UsageError(f"{path} is not a GGUF file. Download it again, or set MODEL to another.")
    return path


def _assemble_encoder(repo: str, onnx: Path, scratch: Path) -> Path:
    from research_engine.inference.encoders import POOLING_FILE
    from research_engine.inference.known_cases import passes_known_cases

    folder = scratch / "encoder"
    folder.mkdir(exist_ok=True)
    for file in ENCODER_FILES[1:]:
        shutil.copy(_download(repo, file, scratch), folder)
    for file in () if repo in ENCODERS.values() else (POOLING_FILE, "sentence_bert_config.json"):
        with suppress(ModelRefusedError):  # only an embedder has them
            fetched = _download(repo, file, scratch)
            (folder / file).parent.mkdir(exist_ok=True)
            shutil.copy(fetched, folder / file)
    onnx.replace(folder / "model.onnx")
    if not passes_known_cases(folder):
        raise ModelRefusedError(f"{repo} gave wrong answers to known cases, so it is not used. Name another.")
    return folder


def _download(repo: str, file: str, scratch: Path) -> Path:
    from research_engine.inference.hub import download  # a run with its models on disk never loads the hub

    return download(repo, file, scratch)
