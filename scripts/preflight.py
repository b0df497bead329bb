"""What start-all.sh checks before it downloads anything: the arguments, disk space and search.

It runs before there is a virtual environment, so it uses the standard library alone. It prints the
next step for the script: `help`; or the command, `ask` or `serve`, and then `ready` or `start-searxng`.
"""

import argparse
import codecs
import contextlib
import ctypes
import importlib.util
import math
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from research_engine.cli.arguments import parse  # noqa: E402
from research_engine.core.errors import (  # noqa: E402
    ResearchError,
    ServiceError,
    StorageError,
    UnreadableError,
    UsageError,
)
from research_engine.inference.catalogue import CHAT_MODELS  # noqa: E402

ENV_FILE = Path(os.environ.get("RESEARCH_ENV_FILE") or ".env")
OUR_SEARXNG = "http://localhost:8888"
PACKAGES_GB, ENCODERS_GB = 1, 2
CHOICES = """There is no web search: no SearXNG answers{why}. You can
  - start Docker and run this again, which starts a private SearXNG;
  - set SEARXNG_URL to a SearXNG that you run;
  - add --search duckduckgo, which sends your queries to DuckDuckGo;
  - or use your own documents, with --data-dir or --file."""


def _saved() -> tuple[bytes, str]:
    """The `.env` file, and an encoding in which its ASCII can be read and added to."""
    try:
        saved = ENV_FILE.read_bytes() if ENV_FILE.is_file() else b""
    except OSError as error:
        raise UsageError(f"Cannot read {ENV_FILE}: {error.strerror}. Check its permissions.") from None
    return saved, {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(saved[:2], "utf-8")


def setting(name: str) -> str:
    saved, encoding = _saved()
    lines = "\n".join(saved.decode(encoding, errors="ignore").removeprefix("\ufeff").splitlines())
    values = re.findall(rf"""^[ \t]*(?:export )?{name} *= *(?:"(.*?)"|'(.*?)'|(.*?)(?:\s#|$))""", lines, re.M)
    return os.environ.get(name) or ("".join(values[-1]).strip() if values else "")


def remember(name: str, value: str) -> None:
    """The file may hold keys, so it is replaced whole, with its permissions, or left as it is."""
    (saved, encoding), target = _saved(), ENV_FILE.resolve()
    draft = target.with_name(f"{target.name}.{os.getpid()}.tmp")
    try:
        draft.touch(0o600)
        draft.write_bytes(saved + f"\n{name}={value}\n".encode(encoding))
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise StorageError(
            f"Cannot write {ENV_FILE}: {error.strerror}. Set {name}={value} yourself."
        ) from None
    print(f"Remembered as {name} in {ENV_FILE}.", file=sys.stderr)


def check_disk() -> None:
    if (ROOT / ".venv/installed").exists():
        return  # from here on, each download checks for itself
    models = Path(setting("RESEARCH_MODELS_DIR") or Path.home()).expanduser().absolute()
    chat, remark = _chat_model_gigabytes()
    disks: dict[int, tuple[Path, int]] = {}
    for folder, gigabytes in ((ROOT, PACKAGES_GB), (models, math.ceil(ENCODERS_GB + chat))):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        device = existing.stat().st_dev
        disks[device] = existing, gigabytes + disks.get(device, (existing, 0))[1]
    for folder, gigabytes in disks.values():
        if (free := shutil.disk_usage(folder).free / 1e9) < gigabytes:
            raise ServiceError(
                f"Setup needs {gigabytes} GB in {folder}, which has {free:.1f} GB free. "
                "Free some space, or set RESEARCH_MODELS_DIR to a larger disk."
            )
    total = sum(gigabytes for _, gigabytes in disks.values())
    print(
        f"This first run installs packages and downloads models, for which it needs about {total} GB of disk"
        f"{remark}. If it is stopped, the next run goes on from there.",
        file=sys.stderr,
    )


def _chat_model_gigabytes() -> tuple[float, str]:
    """What is sure to be downloaded, and the words for what may come on top."""
    name = setting("MODEL") or setting("MODEL_FILE") or "default"
    if setting("LLM_BASE_URL") or os.path.isfile(os.path.expanduser(name)):
        return 0, ""
    if not (spec := CHAT_MODELS.get(name.lower())):
        return 0, ", beside the chat model"
    if spec.repo and (spec.weights or spec.fallback):
        return (
            spec.gigabytes,
            ", or more if the hub refuses the chat model's file and one has to be converted",
        )
    return spec.gigabytes, ""


def check_openmp() -> None:
    """The embedded server needs it, and a minimal Linux lacks it."""
    own = setting("LLAMA_SERVER") or "none"
    if sys.platform == "linux" and not setting("LLM_BASE_URL") and own.lower() == "none":
        try:
            ctypes.CDLL("libgomp.so.1")
        except OSError:
            raise ServiceError(
                "The model server needs OpenMP's library. Install it (Debian: apt install libgomp1)."
            ) from None


def searxng_answers(url: str) -> bool:
    parts = urlsplit(url)
    base = (
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/').removesuffix('/search')}"
    )
    try:
        # An empty query reaches no engine, but meets the format check and the limiter.
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{base}/search?q=&format=json", timeout=5
        )
    except urllib.error.HTTPError as error:
        if error.code in (403, 429) and not parts.username:
            raise ServiceError(
                f"SearXNG at {base} refuses programs ({error.code}). In its settings.yml, add `json` to "
                "`search.formats` and set `server.limiter: false`."
            ) from None
        if error.code == 404:
            raise ServiceError(
                f"What answers at {base} is not a SearXNG. Stop it, or set SEARXNG_URL."
            ) from None
    except (OSError, ValueError):
        return False
    return True


def docker_runs() -> bool:
    try:
        for command in (["docker", "compose", "version"], ["docker", "info"]):
            subprocess.run(command, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def settle_search(chosen: str) -> str:
    url = setting("SEARXNG_URL") or OUR_SEARXNG
    if chosen.lower() == "duckduckgo" or searxng_answers(url):
        return "ready"
    ours = url.rstrip("/").replace("127.0.0.1", "localhost") == OUR_SEARXNG
    if ours and docker_runs():
        return "start-searxng"
    choices = CHOICES.format(why=" and Docker is not running" if ours else " at SEARXNG_URL")
    if chosen or not sys.stdin.isatty():  # a choice of SearXNG, now or remembered, is not asked about again
        raise ServiceError(choices)
    agreed = agrees("No SearXNG answers. Send your searches to DuckDuckGo instead?")
    remember("RESEARCH_SEARCH", "duckduckgo" if agreed else "searxng")
    if not agreed:
        raise ServiceError(choices)
    return "ready"


def wait_for_searxng() -> None:
    deadline = time.monotonic() + 90
    while not searxng_answers(OUR_SEARXNG):
        if time.monotonic() > deadline:
            raise ServiceError("SearXNG started but does not answer. Read `docker logs` of its container.")
        time.sleep(1)


def browser_step() -> str:
    """What setup.sh is to install: `driver`, `chromium` with its driver, or `nothing`.

    Unlike the rest, this runs in the installed environment.
    """
    from research_engine.core.settings import Settings
    from research_engine.sources.browser import find_chromium

    if importlib.util.find_spec("playwright"):
        return "nothing"
    if find_chromium(Settings.load()):
        return "driver"
    asked = Path(os.environ["STATE"], "chromium-offered")
    if asked.exists() or not sys.stdin.isatty():
        return "nothing"
    agreed = agrees("Some pages show their text only in a browser. Fetch Chromium for them (about 500 MB)?")
    asked.touch()
    return "chromium" if agreed else "nothing"


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _parsed(arguments: list[str]) -> argparse.Namespace:
    with contextlib.suppress(UsageError):
        if not {"-h", "--help"} & set(arguments):
            return parse(["serve", *arguments])
    return parse(["ask", *arguments])


def next_step(arguments: list[str]) -> str:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            args = _parsed(arguments)
    except SystemExit:
        return "help"
    for path in (*args.files, *args.data_dirs, *args.zims):
        if not path.expanduser().exists():
            raise UnreadableError(f"Cannot open {path}: it does not exist. Check the path.")
    check_openmp()
    check_disk()
    named = args.files or args.data_dirs or args.urls or args.zims or args.library or args.collections
    web = args.web if args.web is not None else not named
    try:
        search = settle_search(args.search or setting("RESEARCH_SEARCH")) if web else "ready"
    except ServiceError as error:
        if args.command == "ask":
            raise
        print(error, file=sys.stderr)  # the UI works on files, and shows this cure too
        search = "ready"
    return f"{args.command} {search}"


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["--wait-for-searxng"]:
            wait_for_searxng()
        elif sys.argv[1:] == ["--browser"]:
            print(browser_step())
        else:
            print(next_step(sys.argv[1:]))
    except ResearchError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
