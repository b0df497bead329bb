"""Download one file from the model hub, going on from wherever an earlier try was cut."""

import hashlib
import re
import shutil
from pathlib import Path

import httpx2
from huggingface_hub import get_hf_file_metadata, get_token, hf_hub_url
from huggingface_hub.errors import HFValidationError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from research_engine.core.errors import ModelRefusedError, ServiceError, UsageError

AGAIN = "Check the network and run the command again; it goes on from where it stopped."


def download(repo: str, file: str, folder: Path) -> Path:
    """Over plain HTTP, since `hf_hub_download` throws away what a stopped process had fetched."""
    target = folder / file
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        url = hf_hub_url(repo, file)
        offered = get_hf_file_metadata(url)
        version = re.sub(r"\W", "", offered.etag or "")
        part = target.with_name(f"{target.name}.{version[:16]}.part")
        if part.exists() and part.stat().st_size > (offered.size or 0):  # damaged, or of no known size
            part.unlink()
        with part.open("ab") as out:
            require_space(folder, (offered.size or 0) - out.tell())
            http_get(
                url,
                out,
                resume_size=out.tell(),
                headers=build_hf_headers(),
                expected_size=offered.size,
                displayed_filename=file,
            )
    except HFValidationError:
        raise UsageError(f"{repo} is not the name of a repository on the hub. Correct it.") from None
    except (httpx2.HTTPError, ConnectionError) as error:
        raise _explained(error, f"{repo}/{file}") from None
    if re.fullmatch("[0-9a-f]{64}", version) and _sha256(part) != version:  # a large file's tag is its hash
        part.unlink()
        raise ServiceError(f"{repo}/{file} arrived damaged, and was deleted. Run the command again.")
    return part.replace(target)


def require_space(folder: Path, size: float) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise OSError(f"it needs {size / 1e9:.1f} GB more, and {free / 1e9:.1f} GB are free")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _explained(error: Exception, name: str) -> ServiceError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status == 401 and get_token():
        return ServiceError(
            f"The hub did not accept your token for {name}; it may have expired. "
            "Our models need none: unset HF_TOKEN, or run `hf auth logout`."
        )
    if status in (401, 403, 404):
        return ModelRefusedError(
            f"The hub refused {name} (HTTP {status}). "
            "Choose another model, or set MODEL to a GGUF file that you have."
        )
    return ServiceError(
        f"Cannot download {name}: the hub did not deliver it ({type(error).__name__}). {AGAIN}"
    )
