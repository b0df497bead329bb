"""One model server for all of a user's commands, which stays loaded for a while after the last of them.

Each client leaves a lease named after its process. The server's process (this module, run with
`python -m`) watches the leases, so it also notices a client that was killed. The file `keep` says how long
the latest client wants it to stay.
"""

import contextlib
import hashlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from research_engine.inference import prompt_cache
from research_engine.inference.llama import Llama
from research_engine.inference.store import storing
from research_engine.runs.files import write_text

WATCH_SECONDS = 0.5


@dataclass(frozen=True)
class Address:
    process: str
    port: int
    key: str
    format: int = 1


class Lease:
    """A claim on the shared server for one model. It starts the server if none runs."""

    def __init__(
        self, models_dir: Path, model: Path, context: int | None, binary: str | None, keep_seconds: float
    ) -> None:
        model = model.absolute()
        kind = f"{model}|{model.stat().st_mtime_ns}|{context}|{binary}"
        folder = models_dir.absolute() / "servers" / hashlib.sha256(kind.encode()).hexdigest()[:12]
        stop_idle(models_dir, but=folder.name)  # two models may not fit the memory
        self.log, self.prompt_cache = folder / "server.log", folder / prompt_cache.FOLDER
        self._note = folder / "note"
        self._file = folder / f"{_identity(os.getpid())}_{secrets.token_hex(4)}.lease"
        with storing("the server's files", models_dir):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.prompt_cache.mkdir(exist_ok=True)
            with FileLock(folder / "lock"):
                self._file.touch()
                write_text(folder / "keep", str(keep_seconds))
                self.address = _running(folder) or self._spawn(folder, model, context, binary)

    @property
    def alive(self) -> bool:
        return _is_alive(self.address.process)

    @property
    def note(self) -> str:
        """Why it is not the server that was chosen, once it has loaded."""
        with contextlib.suppress(OSError):
            return self._note.read_text(encoding="utf-8", errors="replace")
        return ""

    def release(self) -> None:
        self._file.unlink(missing_ok=True)

    def _spawn(self, folder: Path, model: Path, context: int | None, binary: str | None) -> Address:
        self._note.unlink(missing_ok=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        with self.log.open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, folder, model, str(context or 0), binary or ""],
                cwd=folder,  # it outlives the command, and must not hold that one's drive
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # one client's Ctrl-C is not meant for the others
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        address = Address(_identity(child.pid), port, secrets.token_urlsafe(24))
        write_text(folder / "address.json", json.dumps(asdict(address)))
        threading.Thread(target=child.wait, daemon=True).start()
        return address


@contextlib.contextmanager
def announced(models_dir: Path, port: int, model: Path) -> Iterator[None]:
    """Let other commands know that it is this process which serves a chat model on the port."""
    record = _announcement(models_dir, port)
    with storing("the server's files", models_dir):
        write_text(record, json.dumps({"format": 1, "process": _identity(os.getpid()), "model": str(model)}))
    try:
        yield
    finally:
        record.unlink(missing_ok=True)


def served_on(models_dir: Path, port: int) -> Path | None:
    """The model, if a process that announced it lives. Whatever else listens there is not ours."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads(_announcement(models_dir, port).read_bytes())
        return Path(record["model"]) if _is_alive(record["process"]) else None
    return None


def _announcement(models_dir: Path, port: int) -> Path:
    return models_dir / "servers" / f"port-{port}.json"


def stop_idle(models_dir: Path, but: str = "") -> int:
    """End each server that no command is using, and count them."""
    ending = []
    for folder in (path.parent for path in models_dir.glob("servers/*/address.json")):
        with FileLock(folder / "lock"):
            if folder.name != but and (address := _running(folder)) and not _has_clients(folder):
                write_text(folder / "keep", "0")
                ending.append((folder, address))
    for folder, address in ending:
        for _ in range(50):
            if _is_alive(address.process) and not _has_clients(folder):
                time.sleep(0.1)
    return len(ending)


def _identity(pid: int) -> str:
    """A process id and its start time, since ids are reused. Counted from boot: clocks get set."""
    return f"{pid}-{round(psutil.Process(pid).create_time() - psutil.boot_time())}"


def _is_alive(identity: str) -> bool:
    try:
        pid, started = map(int, str(identity).split("-", 1))
        same = abs(int(_identity(pid).split("-", 1)[1]) - started) <= 2
        return same and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):  # the second for a damaged record
        return False


def _running(folder: Path) -> Address | None:
    try:
        address = Address(**json.loads((folder / "address.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return address if _is_alive(address.process) else None


def _has_clients(folder: Path) -> bool:
    for lease in folder.glob("*.lease"):
        if _is_alive(lease.name.partition("_")[0]):
            return True
        lease.unlink(missing_ok=True)
    return False


def _keep_seconds(folder: Path) -> float:
    with contextlib.suppress(OSError, ValueError):
        return float((folder / "keep").read_bytes())
    return 0


def _serve(folder: Path, model: Path, context: int | None, binary: str | None) -> None:
    with FileLock(folder / "lock"):  # held by the client until it has written the address
        address = Address(**json.loads((folder / "address.json").read_bytes()))
    llama = Llama(
        model, address.port, context, binary, address.key, prompt_cache=folder / prompt_cache.FOLDER
    )
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())

    def start() -> None:
        try:
            llama.start(lambda note: write_text(folder / "note", note))
        except Exception:  # noqa: BLE001 - clients show the end of the log
            traceback.print_exc()
            ending.set()

    threading.Thread(target=start, daemon=True).start()
    used = time.monotonic()
    while True:
        time.sleep(WATCH_SECONDS)
        with FileLock(folder / "lock"):
            if _has_clients(folder):
                used, unwanted = time.monotonic(), False
            else:
                unwanted = time.monotonic() - used >= _keep_seconds(folder)
            if ending.is_set() or llama.crashed or unwanted:
                (folder / "address.json").unlink(missing_ok=True)
                break
    llama.stop()
    os._exit(0)  # the embedded server's destructor would wait for a request that nobody reads


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) or None, sys.argv[4] or None)
