"""The server's token, and the cookie that a browser trades it for."""

import hashlib
import hmac
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from research_engine.web.faults import error_response
from research_engine.web.pages import PLAIN_PAGE_FILES, is_page, sign_in_page, wants_a_page

COOKIE = "research_pass"
COOKIE_SECONDS = 365 * 86_400


class TokenAuth:
    def __init__(self, token: str) -> None:
        self._token = token
        self._cookie = hmac.new(token.encode(), b"cookie", hashlib.sha256).hexdigest()

    async def intercept(self, request: Request) -> Response | None:
        """A refusal, or the redirect that sets the cookie. None lets the request through."""
        path, query = request.scope["path"], request.scope["query_string"].decode(errors="replace")
        if is_page(path) and request.method == "POST":
            if self._is_token(
                dict(parse_qsl((await request.body()).decode(errors="replace"))).get("token", "")
            ):
                return self._signed_in(request, urlencode([p for p in parse_qsl(query) if p[0] != "token"]))
            return sign_in_page(refused=True)
        # A token is pasted into an address as it is, so its +, & and % may not be encoded.
        pasted = query.partition("token=")[2]
        spellings = (request.query_params.get("token", ""), pasted, unquote(pasted))
        if is_page(path) and any(map(self._is_token, spellings)):
            return self._signed_in(request, "")
        if self._is_known(request) or path in ("/health", *PLAIN_PAGE_FILES) or request.method == "OPTIONS":
            return None
        if is_page(path) and wants_a_page(request):
            refusal: Response = sign_in_page(refused=bool(pasted))
        else:
            remedy = "Open /?token=TOKEN, or send Authorization: Bearer TOKEN."
            refusal = error_response(request, 401, f"This server needs its token. {remedy}")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _is_token(self, given: str) -> bool:
        return _same(given.strip(), self._token)

    def _is_known(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and self._is_token(bearer)
        return has_token or _same(request.cookies.get(COOKIE, ""), self._cookie)

    def _signed_in(self, request: Request, query: str) -> Response:
        redirect = RedirectResponse(quote(request.scope["path"]) + f"?{query}" * bool(query), 303)
        secure = request.scope["scheme"] == "https"
        redirect.set_cookie(COOKIE, self._cookie, COOKIE_SECONDS, httponly=True, secure=secure)
        return redirect


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
