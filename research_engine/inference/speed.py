"""How fast a served model reads, which sets its budget."""

import contextlib
import hashlib
import json
import math
from pathlib import Path

from research_engine.core import thresholds
from research_engine.core.errors import StorageError
from research_engine.core.records import Depth
from research_engine.inference.endpoint import Endpoint
from research_engine.runs.files import write_json


class Profile:
    """Remembered from one run to the next."""

    def __init__(self, home: Path, endpoint: Endpoint) -> None:
        server = f"{'' if endpoint.ours else endpoint.url}|{endpoint.model}|{endpoint.slots}"
        self._file = home / "speeds" / f"{hashlib.sha256(server.encode()).hexdigest()[:12]}.json"

    def record_speed(self, speed: float | None) -> None:
        if speed:
            with contextlib.suppress(StorageError):  # only a cache
                write_json(self._file, {"format": 1, "prompt_tokens_per_second": speed})

    def speed(self) -> float | None:
        """Prompt tokens a second, or None for a server that has not been called yet."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            value = float(json.loads(self._file.read_bytes())["prompt_tokens_per_second"])
            return value if math.isfinite(value) else None
        return None


def evidence_budget(depth: Depth, speed: float | None, context: int, configured: int | None) -> int:
    """Tokens of evidence for one call. It moves in whole steps, so that noise does not change it."""
    least, most = thresholds.EVIDENCE_TOKENS[depth]
    automatic = min(max(int((speed or 0) * thresholds.READING_SECONDS[depth]) // least * least, least), most)
    return min(configured or automatic, context // 2)
