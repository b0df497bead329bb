"""Download a page: every hop's address is checked, and size and time are capped."""

import asyncio
import email.utils
import socket
import time
import urllib.request
import zlib
from dataclasses import dataclass

import httpx

from research_engine.core.addresses import (
    is_proxy_address,
    is_public_address,
    is_public_name,
    without_tracking,
)
from research_engine.core.connections import split_credentials, tls_context, user_agent
from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread

MAX_PAGE_BYTES = 20_000_000
MAX_REDIRECTS = 8
MOST_COOKIES, COOKIE_CHARS = 50, 4096  # of one reply, as RFC 6265 asks at least
_TOO_LARGE = f"larger than the limit of {MAX_PAGE_BYTES // 10**6} MB; save it and use --file"
_MEANINGS = {
    401: "; it needs a login",
    402: "; it is behind a paywall",
    403: "; the site turns programs away",
    429: "; the site has rate limited us",
    451: "; it is blocked for legal reasons",
}
_KNOWN_NAME = "example.com"
_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.5",
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Download:
    url: str  # after redirects, without credentials
    body: bytes
    content_type: str
    cache_control: str = ""
    allowances: frozenset[str] = frozenset()  # the hosts on the way that were not checked for being public


class StatusError(UnreadableError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class BusyError(UnreadableError):
    """The host asks us to come back later."""

    def __init__(self, status: str, seconds: float) -> None:
        super().__init__(f"{status}; the site asks to wait {seconds:,.0f} s")
        self.seconds = seconds


def allowed_hosts(url: str, settings: Settings, *, typed: bool) -> frozenset[str]:
    """`typed` means that the user gave this URL, which allows its host and port."""
    try:
        return settings.fetch_allow_hosts | ({_host_port(httpx.URL(url))} if typed else set())
    except httpx.InvalidURL as error:
        raise UnreadableError(f"could not be fetched ({error})") from None


async def fetch(url: str, settings: Settings, *, typed: bool = False) -> Download:
    try:
        async with asyncio.timeout(settings.http_timeout):
            return await _follow(url, settings, typed)
    except TimeoutError:
        raise UnreadableError(f"not loaded within {settings.http_timeout:g} s (HTTP_TIMEOUT)") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError, zlib.error) as error:
        raise UnreadableError(f"could not be fetched ({str(error) or type(error).__name__})") from None


async def _follow(url: str, settings: Settings, typed: bool) -> Download:
    url, credentials = split_credentials(url)
    first = target = httpx.URL(url)
    allowed, visited = allowed_hosts(url, settings, typed=typed), set[str]()
    cookies = httpx.Cookies()  # for this fetch alone: some sites set one and redirect to see it come back
    for _ in range(MAX_REDIRECTS + 1):
        if target.scheme not in ("http", "https") or not target.host:
            raise UnreadableError("only http and https addresses are read")
        same_origin = (target.scheme, target.netloc) == (first.scheme, first.netloc)
        cookies.set_cookie_header(asked := httpx.Request("GET", target))
        headers = (
            _HEADERS
            | {"User-Agent": user_agent(settings.contact)}
            | (credentials if typed and same_origin else {})
        )
        headers |= {"Cookie": asked.headers["Cookie"]} if "Cookie" in asked.headers else {}
        visited.add(_host_port(target))
        proxy = await in_thread(_proxy_for, target)  # on Windows it may resolve names
        addresses = await _checked_addresses(target, allowed, proxied=proxy is not None)
        # A bare transport shares no connection between hosts on one address.
        async with httpx.AsyncHTTPTransport(verify=tls_context(), proxy=proxy) as transport:
            response = await _send(transport, target, headers, addresses)
            if response.has_redirect_location:
                _keep_cookies(cookies, asked, response)
                target = target.join(response.headers["location"]).copy_with(userinfo=b"")
                continue
            if not response.is_success:
                raise _refusal(response, settings)
            return Download(
                without_tracking(str(target)),
                await _read_capped(response),
                response.headers.get("content-type", ""),
                response.headers.get("cache-control", "").lower(),
                allowed & visited,
            )
    raise UnreadableError(f"more than {MAX_REDIRECTS} redirects")


def _keep_cookies(cookies: httpx.Cookies, asked: httpx.Request, response: httpx.Response) -> None:
    """For the host that was asked for, rather than the address that answered."""
    given = [(name, value) for name, value in response.headers.raw if name.lower() == b"set-cookie"]
    kept = [(name, value) for name, value in given[:MOST_COOKIES] if len(value) <= COOKIE_CHARS]
    cookies.extract_cookies(httpx.Response(response.status_code, headers=kept, request=asked))


def _refusal(response: httpx.Response, settings: Settings) -> UnreadableError:
    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    after = response.headers.get("retry-after", "").strip()
    if response.status_code in (429, 503):
        if after.isdecimal():
            return BusyError(status, float(after[:12]))
        if date := email.utils.parsedate_tz(after):
            return BusyError(status, max(0.0, email.utils.mktime_tz(date) - time.time()))
    why = _MEANINGS.get(response.status_code, "")
    if response.status_code == 403 and not settings.contact:
        why += (
            ". Some, such as Wikipedia, want a way to reach you: set RESEARCH_CONTACT to your e-mail address"
        )
    return StatusError(status + why, response.status_code)


def _host_port(url: httpx.URL) -> str:
    host = f"[{url.host}]" if ":" in url.host else url.host
    return f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    if proxy.startswith("socks"):
        raise UnreadableError(
            "SOCKS proxies are not supported; set HTTP_PROXY and HTTPS_PROXY to an HTTP one"
        )
    return proxy if "://" in proxy else f"http://{proxy}"


async def resolve(host: str) -> list[str]:
    found = await in_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    return sorted({str(entry[4][0]) for entry in found}, key=lambda address: ":" in address)


async def _checked_addresses(url: httpx.URL, allowed: frozenset[str], *, proxied: bool) -> list[str]:
    """Where to connect. Behind a proxy that is the name, which the proxy resolves."""
    host, trusted = url.raw_host.decode(), _host_port(url) in allowed
    refusal = UnreadableError(f"{_host_port(url)} is not a public address; FETCH_ALLOW_HOSTS can allow it")
    if not (trusted or is_public_name(host)):
        raise refusal
    try:
        addresses = [] if trusted and proxied else await resolve(host)
    except socket.gaierror:
        if not proxied:
            raise UnreadableError(f"the name {host} does not resolve") from None
        addresses = []
    private = [] if trusted else [address for address in addresses if not is_public_address(address)]
    if private and not (all(map(is_proxy_address, private)) and (proxied or await _is_behind_a_tunnel())):
        raise refusal
    return [host] if proxied else addresses


async def _is_behind_a_tunnel() -> bool:
    """Whether a proxy that no variable names stands in for every host."""
    return any(map(is_proxy_address, await resolve(_KNOWN_NAME)))


async def _send(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, headers: dict[str, str], addresses: list[str]
) -> httpx.Response:
    request = httpx.Request(
        "GET",
        url.copy_with(host=addresses[0]),
        headers=headers | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode()} if addresses[0] != url.raw_host.decode() else {},
    )
    try:
        return await transport.handle_async_request(request)
    except httpx.ConnectError:
        if len(addresses) == 1:
            raise
        return await _send(transport, url, headers, addresses[1:])


async def _read_capped(response: httpx.Response) -> bytes:
    """httpx would unpack each chunk whole, so a small chunk could fill the memory."""
    if int(response.headers.get("content-length", 0)) > MAX_PAGE_BYTES:
        raise UnreadableError(_TOO_LARGE)
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding in ("br", "zstd"):
        raise UnreadableError(f"sent with {encoding} compression, which was not asked for")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "x-gzip", "deflate") else None
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, MAX_PAGE_BYTES + 1 - len(body)) if inflater else chunk
        if len(body) > MAX_PAGE_BYTES:
            raise UnreadableError(_TOO_LARGE)
        if inflater and inflater.eof:
            break
    if inflater and body and not inflater.eof:
        raise UnreadableError("it arrived cut short; try again")
    return bytes(body)
