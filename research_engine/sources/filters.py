"""`--site`, `--exclude-site` and `--since`, as rules of our own: engines treat them as hints."""

from urllib.parse import urlsplit

from research_engine.core.addresses import is_url
from research_engine.core.records import Request


def is_within(url: str, site: str) -> bool:
    """A site is a host with its subdomains, and may have a port or a path."""
    page, wanted = urlsplit(url), urlsplit(f"//{site}")
    host, wanted_host = (page.hostname or "").rstrip("."), (wanted.hostname or "").removeprefix("www.")
    same_port = ":" not in wanted.netloc or page.netloc.rpartition(":")[2] == wanted.netloc.rpartition(":")[2]
    on_path = f"{page.path}/".startswith(wanted.path.rstrip("/") + "/")
    return f".{host}".endswith(f".{wanted_host}") and same_port and on_path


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
