"""The addresses that a browser shows, and the two pages that need no script: an error, and the sign-in."""

import html

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import compile_path

PAGES = (
    "/",
    "/chat",
    "/chat/{chat_id}",
    "/history",
    "/library",
    "/library/{document_id:int}",
    "/monitor",
    "/runs/{run_id}",
    "/verify",
)
PLAIN_PAGE_FILES = ("/static/base.css", "/static/app.css", "/static/theme.js", "/static/icon.svg")
_PATTERNS = [compile_path(path)[0] for path in PAGES]


def is_page(path: str) -> bool:
    return any(pattern.match(path) for pattern in _PATTERNS)


def wants_a_page(request: Request) -> bool:
    """As a browser does when it follows a link, and a program or our own script does not."""
    return request.headers.get("accept", "").startswith("text/html,application/xhtml+xml")


def error_page(status: int, message: str) -> HTMLResponse:
    body = f'<p class="problem">{html.escape(message)}</p><p><a href="/">Ask a question</a></p>'
    return _page(status, "This cannot be shown", body)


def sign_in_page(*, refused: bool) -> HTMLResponse:
    problem = '<p class="problem" role="alert">That is not this server’s token. Try again.</p>' * refused
    body = f"""<p class="soft">This server needs its token, which is its RESEARCH_TOKEN.</p>
{problem}<form class="row" method="post">
<input class="grow" type="password" name="token" aria-label="Token" placeholder="Token" required autofocus>
<button class="primary">Sign in</button></form>"""
    return _page(401, "Sign in", body)


def _page(status: int, title: str, body: str) -> HTMLResponse:
    page = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · research-engine</title>
<link rel="icon" href="/static/icon.svg" type="image/svg+xml">
<link rel="stylesheet" href="/static/base.css">
<link rel="stylesheet" href="/static/app.css">
<script src="/static/theme.js"></script>
</head>
<body><main class="page plain"><img src="/static/icon.svg" alt="" width="40" height="40">
<h1>{title}</h1>{body}</main></body>
</html>
"""
    return HTMLResponse(page.encode(errors="replace"), status)
