"""`--site`, `--exclude-site` and `--since`, as rules of our own: engines treat them as hints."""

import unicodedata
from urllib.parse import unquote, urlsplit

from research_engine.core.addresses import is_url
from research_engine.core.records import Request


def is_within(url: str, site: str) -> bool:
    """A site is a host with its subdomains, and may have a port or a path."""
    page, wanted = urlsplit(url), urlsplit(f"//{site}")
    port = page.port or (443 if page.scheme == "https" else 80)
    same_port = ":" not in wanted.netloc or str(port) == wanted.netloc.rpartition(":")[2]
    on_path = f"{unquote(page.path)}/".startswith(unquote(wanted.path).rstrip("/") + "/")
    on_host = f".{_in_ascii(page.hostname)}".endswith(f".{_in_ascii(wanted.hostname).removeprefix('www.')}")
    return on_host and same_port and on_path


def _in_ascii(host: str | None) -> str:
    """People type `münchen.de`, and links say `xn--mnchen-3ya.de`."""
    labels = unicodedata.normalize("NFKC", host or "").rstrip(".").split(".")
    return ".".join(
        label if label.isascii() or len(label) > 63 else f"xn--{label.encode('punycode').decode()}"
        for label in labels
    )


def exclusion(request: Request, location: str, date: str | None) -> str | None:
    """Why the request's filters rule a web page out, if they do. An undated page passes `since`."""
    if not is_url(location):
        return None
    if request.sites and not any(is_within(location, site) for site in request.sites):
        return "outside --site"
    if any(is_within(location, site) for site in request.exclude_sites):
        return "excluded by --exclude-site"
    if request.since and date and date < request.since[: len(date)]:  # it may be only a year, or a month
        return f"dated {date}, before --since"
    return None
