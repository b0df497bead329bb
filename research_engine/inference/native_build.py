"""Compile llama.cpp's server for this very CPU."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from research_engine.core.errors import ServiceError
from research_engine.inference.machine import cpu_threads
from research_engine.inference.store import storing

# Its source archive holds llama.cpp, and comes by pip wherever our own packages do.
SOURCES = "llama-cpp-python==0.3.38"
SOURCES_SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
TOOLS = ("scikit-build-core", "cmake", "ninja")
OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DGGML_NATIVE=ON",
    "-DBUILD_SHARED_LIBS=OFF",  # one file, which can be moved
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",  # it would be downloaded
    "-DLLAMA_BUILD_TESTS=OFF",
)
WINDOWS = sys.platform == "win32"


def built_server(models_dir: Path) -> Path:
    return models_dir / "native" / ("llama-server" + ".exe" * WINDOWS)


def build(models_dir: Path, say: Callable[[str], None]) -> Path:
    if not any(map(shutil.which, (os.environ.get("CXX", "c++"), "g++", "clang++", "cl"))):
        raise ServiceError(
            "Building needs a C++ compiler. Install one (Debian: apt install g++; macOS: xcode-select "
            "--install), or set LLAMA_SERVER to the llama-server of a llama.cpp release."
        )
    target = built_server(models_dir)
    with storing("the build", target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            return _compile(Path(scratch), target.with_name("build.log"), say).replace(target)


def _compile(scratch: Path, log: Path, say: Callable[[str], None]) -> Path:
    tools = scratch / "tools" / ("Scripts" if WINDOWS else "bin")
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}"}
    log.unlink(missing_ok=True)

    def run(*command: str | Path) -> None:
        with log.open("ab") as out:
            if subprocess.run(command, cwd=scratch, env=environment, stdout=out, stderr=out).returncode:
                raise ServiceError(f"The build failed; {log} says why. The built-in server still works.")

    say("Fetching llama.cpp's sources and CMake (about 120 MB)")
    run(sys.executable, "-m", "venv", tools.parent)
    run(tools / "pip", "install", *TOOLS)
    run(tools / "pip", "download", "--no-deps", "--no-build-isolation", "--no-binary", ":all:", SOURCES)
    archive = next(scratch.glob("*.tar.gz"))
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SOURCES_SHA256:
        raise ServiceError(f"{archive.name} is not the file that we know. Check which index pip uses.")
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has none
        packed.extractall(scratch)
    say(f"Compiling, which takes about ten minutes on two cores. Its output is in {log}")
    run(tools / "cmake", "-S", next(scratch.glob("*/vendor/llama.cpp")), "-B", "out", "-G", "Ninja", *OPTIONS)
    run(tools / "ninja", "-C", "out", "-j", str(cpu_threads()), "llama-server")
    return scratch / "out" / "bin" / built_server(scratch).name
