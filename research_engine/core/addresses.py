"""Which addresses may be fetched, and when two URLs are the same page. No I/O here."""

import contextlib
import ipaddress
import re
import socket
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit

from research_engine.core.errors import UnreadableError

LONGEST_LINK = 65_536  # as httpx has it
_TRACKING = re.compile(
    r"utm_\w+|(fb|g|d|y|ms|tw)cl?k?id|[gw]braid|mc_[ce]id|igshid|_hs\w+|_ga|ref_src|srsltid"
)
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_STAND_INS = ipaddress.ip_network("198.18.0.0/15")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public_address(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):  # several ranges merely wrap an IPv4 address
        if ip in _NAT64 or int(ip) >> 32 == 0:
            return is_public_address(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if ip.is_site_local:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast


def is_proxy_address(address: str) -> bool:
    """Some proxies answer every name with an address from this range, and connect to the name themselves."""
    return ":" not in address and ipaddress.ip_address(address) in _STAND_INS


def is_public_name(host: str) -> bool:
    """Whether a host can be public, judged without resolving it."""
    host = host.lower().rstrip(".")
    if ":" in host:
        return is_public_address(host)
    try:
        return is_public_address(socket.inet_ntoa(socket.inet_aton(host)))  # also 2130706433 and 0x7f.1
    except (OSError, UnicodeError):
        return "." in host and not host.endswith(_LOCAL_SUFFIXES)


def without_tracking(url: str) -> str:
    parts = urlsplit(url)
    kept = [p for p in parts.query.split("&") if not _TRACKING.fullmatch(p.partition("=")[0].lower())]
    return parts._replace(query="&".join(kept), fragment="").geturl()


def page_key(location: str) -> str:
    """Equal for the spellings of one page. A path is its own key."""
    if not is_url(location):
        return location
    parts = urlsplit(without_tracking(location))
    host = re.sub(r"^www\.|:(80|443)$", "", parts.netloc.lower())
    return f"{host}{unquote(parts.path).rstrip('/')}?{urlencode(sorted(parse_qsl(parts.query, True)))}"


def is_url(location: str) -> bool:
    try:
        parts = urlsplit(location)
        # Reading the port rejects a password with `#` or `/` in it, which would pass for part of the address.
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def linked(base: str, link: str) -> str:
    """Where a link on a page leads."""
    with contextlib.suppress(ValueError):
        if len(link) <= LONGEST_LINK:
            return urljoin(base, link)
    raise UnreadableError("the page names no valid address for it")


def site_of(location: str) -> str:
    """The host of a URL, or "" for a file."""
    return (urlsplit(location).hostname or "").removeprefix("www.") if is_url(location) else ""
