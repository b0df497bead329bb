"""Who gets in, how much they may send, and the headers on all that goes out."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_engine.core.settings import Settings
from research_engine.web.auth import TokenAuth
from research_engine.web.faults import error_response

JSON_BYTES = 2_000_000
JSON_COMMAS = 50_000  # each value is validated on the event loop, and each bad one makes an error
FORM_BYTES = 10_000  # what a form may add to its file
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def _host_name(netloc: str) -> str:
    try:
        return "" if "@" in netloc else urlsplit(f"//{netloc}").hostname or ""
    except ValueError:
        return ""


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, host: str) -> None:
        self._app, self._settings = app, settings
        self._names = {urlsplit(origin).hostname for origin in settings.allowed_origins}
        self._names |= {host.lower(), socket.gethostname().lower()} - {""} if settings.token else set()
        self._names |= {"host.docker.internal", "host.containers.internal"}  # as a container knows its host
        self._auth = TokenAuth(settings.token) if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received, commas = Request(scope), 0, 0
        is_form = request.headers.get("content-type", "").startswith("multipart/")
        limit = int(self._settings.upload_limit_mb * 10**6) + FORM_BYTES if is_form else JSON_BYTES
        too_large = f"It is larger than the limit of {limit / 10**6:.3g} MB." + is_form * (
            " Split it, or raise UPLOAD_LIMIT_MB."
        )

        async def counted() -> Message:
            nonlocal received, commas
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            commas += 0 if is_form else message.get("body", b"").count(b",")
            if commas > JSON_COMMAS:
                raise HTTPException(413, f"It has more than {JSON_COMMAS:,} values or commas. Send less.")
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            reply = await self._intercept(Request(scope, counted))
            if (
                not reply
                and (size := request.headers.get("content-length", "")).isdecimal()
                and int(size) > limit
            ):
                raise HTTPException(413, too_large)
        except HTTPException as error:
            reply = error_response(request, error.status_code, error.detail)
        return await (reply or self._app)(scope, counted, with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        if why := self._why_forbidden(request):
            return error_response(request, 403, why)
        return await self._auth.intercept(request) if self._auth else None

    def _why_forbidden(self, request: Request) -> str | None:
        settings, host = self._settings, request.headers.get("host", "").lower()
        name, origin = _host_name(host), request.headers.get("origin", "").lower()
        bound = _address((request.scope.get("server") or [""])[0])
        if bound and not bound.is_loopback and not settings.token:  # as under `uvicorn --host 0.0.0.0`
            return "Serving beyond this machine needs RESEARCH_TOKEN. Set it, and start the server again."
        # Another site can point its own name at us, but not a bare address.
        if not (is_loopback(name) or name in self._names or (settings.token and _address(name))):
            return "This server does not go by that name. Add the address that you use to ALLOWED_ORIGINS."
        if origin and origin not in (f"http://{host}", f"https://{host}", *settings.allowed_origins):
            return "Pages from that origin may not use this server. Add it to ALLOWED_ORIGINS."
        hidden = not origin and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if hidden and request.scope["path"].startswith(("/api/", "/v1/")):
            return "Another site's page may not use this server."
        return None
