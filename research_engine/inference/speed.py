"""What is known of a served model: how fast it reads, which sets its budget, and whether it can judge."""

import contextlib
import hashlib
import json
import math
from pathlib import Path

from research_engine import thresholds
from research_engine.errors import StorageError
from research_engine.inference.endpoint import Endpoint
from research_engine.runs.files import write_json


class Profile:
    """Remembered from one run to the next."""

    def __init__(self, home: Path, endpoint: Endpoint) -> None:
        server = f"{'' if endpoint.ours else endpoint.url}|{endpoint.model}|{endpoint.slots}"
        self._home, self._name = home, f"{hashlib.sha256(server.encode()).hexdigest()[:12]}.json"

    def record_speed(self, speed: float | None) -> None:
        if speed:
            self._write("speeds", prompt_tokens_per_second=speed)

    def speed(self) -> float | None:
        """Prompt tokens a second, or None for a server that has not been called yet."""
        return self._read("speeds", "prompt_tokens_per_second")

    def record_judges(self, passed: bool) -> None:
        self._write("probes", judges=passed)

    def judges(self) -> bool | None:
        """Whether the model passed the probes, or None if it has not had them."""
        passed = self._read("probes", "judges")
        return None if passed is None else bool(passed)

    def _write(self, folder: str, **values: float) -> None:
        with contextlib.suppress(StorageError):  # only a cache
            write_json(self._home / folder / self._name, {"format": 1, **values})

    def _read(self, folder: str, key: str) -> float | None:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            value = float(json.loads((self._home / folder / self._name).read_bytes())[key])
            return value if math.isfinite(value) else None
        return None


def evidence_budget(speed: float | None, context: int, configured: int | None) -> int:
    """Tokens of evidence for one call. It moves in whole steps, so that noise does not change it."""
    least, most = thresholds.EVIDENCE_TOKENS
    automatic = min(max(int((speed or 0) * thresholds.READING_SECONDS) // least * least, least), most)
    return min(configured or automatic, context // 2)
