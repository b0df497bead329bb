"""`research doctor`: try each part for real."""

import argparse
import dataclasses
import shutil
import subprocess
import tempfile
from pathlib import Path

from research_engine.checking.checker import Checker
from research_engine.cli import printable, say
from research_engine.cli.terminal import run_async
from research_engine.core.errors import ResearchError, ServiceError, StorageError
from research_engine.core.settings import Settings
from research_engine.inference import programs
from research_engine.inference.catalogue import CHAT_MODELS
from research_engine.inference.chat import Call, ChatModel
from research_engine.inference.embedders import load_embedder
from research_engine.inference.encoders import CrossRanker, EntailmentModel
from research_engine.inference.endpoint import open_endpoint, running_server
from research_engine.inference.machine import memory_gigabytes
from research_engine.inference.neighbours import neighbour_advice, stranger_advice
from research_engine.inference.shared_server import served_on
from research_engine.inference.speed import Profile, evidence_budget
from research_engine.inference.store import ModelStore
from research_engine.readers import ocr
from research_engine.sources.browser import blank_page
from research_engine.sources.searcher import Query
from research_engine.sources.searxng import BROAD_QUERY
from research_engine.sources.web import web_searcher

_FACT = "The bridge opened in 1932."


def run(args: argparse.Namespace) -> int:
    return run_async(_examine(Settings.load(search=args.search)))


async def _examine(settings: Settings) -> int:
    status = 0
    for check in (_storage, _search, _model, _upgrade, _ranker, _checker, _embedder, _ocr, _browser, _gpu):
        try:
            mark, finding = "ok", await check(settings)
        except ResearchError as error:
            essential = check in (_storage, _search, _model)
            mark, finding = "FAIL" if essential else "warn", str(error)
            status = max(status, error.exit_status * essential)
        print(f"{mark:<6}{check.__name__[1:]:<9}{printable(finding)}", flush=True)
    return status


async def _storage(settings: Settings) -> str:
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=settings.home) as file:
            file.write(b"x" * 100_000)
    except OSError as error:
        raise StorageError(f"Cannot write in {settings.home}: {error.strerror}. Set RESEARCH_HOME.") from None
    return f"{settings.home}, {shutil.disk_usage(settings.home).free / 1e9:.0f} GB free"


async def _search(settings: Settings) -> str:
    searcher = web_searcher(settings)
    found = await searcher.search(Query(BROAD_QUERY))
    return f"{searcher.name} gave {len(found.leads)} results for “{BROAD_QUERY}”"


async def _model(settings: Settings) -> str:
    if not running_server(settings):
        for advice in filter(None, (neighbour_advice(), stranger_advice(settings))):
            say(advice)
        # By its path: the name may stand for a better model than is here, which would be downloaded.
        on_disk = ModelStore.on_disk(settings.models_dir).chat_model(settings.model)
        settings = dataclasses.replace(settings, model=str(on_disk))
    async with open_endpoint(settings, say) as endpoint:
        model = ChatModel(endpoint, settings)
        try:
            prompt = f"{_FACT} " * 12 + "When did the bridge open?"
            reply = await model.complete(Call([{"role": "user", "content": prompt}], 12))
        finally:
            await model.close()
    profile = Profile(settings.home, endpoint)
    profile.record_speed(reply.prompt_speed)
    speed = profile.speed() or 0
    budget = evidence_budget("standard", speed, endpoint.context, settings.evidence_tokens)
    return (
        f"{endpoint.model} at {endpoint.url} reads {speed:.0f} tokens a second; context {endpoint.context}; "
        f"{budget} tokens of evidence for a report"
    )


async def _upgrade(settings: Settings) -> str:
    """By memory and disk alone: a model that is not here cannot be timed."""
    store, memory = ModelStore.on_disk(settings.models_dir), f"{memory_gigabytes():.0f} GB of memory"
    if (name := store.largest_that_fits()) is None:
        raise ServiceError(f"No model of the catalogue fits the disk and {memory}. Set LLM_BASE_URL.")
    best = CHAT_MODELS[name]
    fits = f"`{name}` ({best.billions:g}B) is the largest of the catalogue for {memory}"
    download = "" if store.path(name).exists() else f", which downloads {best.gigabytes:g} GB or more"
    if not (used := CHAT_MODELS.get(_model_in_use(settings, store))):
        unset = "unset LLM_BASE_URL and " * bool(settings.llm_base_url)
        return f"{fits}. To use it, {unset}set MODEL={name}{download}"
    if used.billions >= best.billions:
        return f"none: {fits}"
    gain = (
        "fewer answers that only quote the sources, since more of its draft passes the check"
        if used.billions <= CHAT_MODELS["medium"].billions
        else "probably better answers, though the two were not compared"
    )
    return (
        f"{fits}. Over the {used.billions:g}B in use it gains {gain}; it takes about "
        f"{best.gigabytes / used.gigabytes:.1f} times as long. Set MODEL={name}{download}"
    )


def _model_in_use(settings: Settings, store: ModelStore) -> str:
    """Its name in the catalogue, if it has one."""
    if settings.llm_base_url:
        return ""
    try:
        served = served_on(settings.models_dir, settings.port) if running_server(settings) else None
        file = served or store.chat_model(settings.model)
    except ResearchError:  # the check of the model has said why
        return store.fitting(settings.model).lower()
    return next((name for name in CHAT_MODELS if store.path(name) == file), "")


async def _ranker(settings: Settings) -> str:
    ranker = CrossRanker(_encoder(settings, settings.ranker))
    relevant, other = ranker.rank("When did the bridge open?", [_FACT, "Cats sleep a lot."])
    if relevant <= other:
        raise ServiceError("It prefers an irrelevant sentence. Set RESEARCH_RANKER to a reranking model.")
    return "puts a relevant sentence first"


async def _checker(settings: Settings) -> str:
    checker = Checker(EntailmentModel(_encoder(settings, settings.checker)))
    verdicts = [checker.check_text(claim, _FACT).published for claim in (_FACT, "The bridge closed in 1932.")]
    if verdicts != [True, False]:
        raise ServiceError("It misjudges a simple claim. Set RESEARCH_CHECKER to an NLI model.")
    return "accepts a true claim and rejects a false one"


async def _embedder(settings: Settings) -> str:
    if (embedder := load_embedder(settings, None)) is None:
        raise ServiceError("It is switched off, so the library is searched by keyword alone.")
    question, near, far = embedder.embed(["When did the bridge open?", _FACT, "Cats sleep a lot."])
    if question @ near <= question @ far:
        raise ServiceError("It prefers an irrelevant sentence. Use a model that is made for embeddings.")
    return embedder.name


async def _ocr(settings: Settings) -> str:
    if (tesseract := ocr.find_tesseract(settings.ocr_languages)) is None:
        raise ServiceError(f"Scanned pages are not read; {ocr.CURE}.")
    tesseract.read(40, 40, b"\xff" * 1600)
    return f"{tesseract.program} ({tesseract.languages})"


async def _browser(settings: Settings) -> str:
    async with blank_page(settings) as page:
        return f"Chromium {page.context.browser.version if page.context.browser else ''}"


async def _gpu(settings: Settings) -> str:
    program = programs.server_program(settings)
    if settings.llm_base_url:
        return "up to the server at LLM_BASE_URL"
    if used := programs.gpus_seen_by(program) if program else programs.gpus_seen_by_embedded():
        return f"using {', '.join(gpu.name for gpu in used)}"
    if idle := _installed_gpu():
        raise ServiceError(
            f"{idle} is idle: {program or 'the built-in server'} runs on the CPU only. "
            "Install a CUDA, ROCm or Vulkan build of llama.cpp and set LLAMA_SERVER to its llama-server, "
            "or set LLM_BASE_URL."
        )
    return "none found; the CPU is used"


def _installed_gpu() -> str | None:
    try:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return (
            subprocess.run(query, capture_output=True, text=True, timeout=10, check=True).stdout.strip()
            or None
        )
    except (OSError, subprocess.SubprocessError):
        return "An AMD GPU" if Path("/dev/kfd").exists() else None


def _encoder(settings: Settings, name: str) -> Path:
    if name.lower() == "none":
        raise ServiceError("It is switched off in the settings.")
    return ModelStore.on_disk(settings.models_dir).encoder(name)
