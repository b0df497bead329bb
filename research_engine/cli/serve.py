"""`research serve` and `research mcp`."""

import argparse
import socket

from research_engine.cli import say
from research_engine.cli.ask import request_from
from research_engine.core.errors import UsageError
from research_engine.core.settings import Settings
from research_engine.web.offer import Offer


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    offer = Offer(request_from(args, settings, "?"), settings)
    if args.command == "serve":
        _serve(offer, args.host, args.port)
        return 0
    try:
        from research_engine.web.mcp import mcp_server
    except ImportError:
        raise UsageError('This needs the mcp extra. Run `pip install ".[mcp]"`.') from None
    mcp_server(offer).run("stdio")
    return 0


def _serve(offer: Offer, host: str, port: int) -> None:
    import uvicorn

    from research_engine.web.app import create_app
    from research_engine.web.gate import is_loopback

    if not (is_loopback(host) or offer.settings.token):
        raise UsageError(
            f"Other machines can reach {host or 'that address'}. Set RESEARCH_TOKEN to a long secret first."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot serve on {host}:{port} ({error}). Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    app = create_app(offer, host)
    shown = "127.0.0.1" if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
    say(
        f"Serving at http://{shown}:{port}/"
        + " (add ?token= and your RESEARCH_TOKEN)" * bool(offer.settings.token)
    )
    # An open event stream would hold up a stop for ever. The access log would show the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
