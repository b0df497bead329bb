"""What every HTTP client of ours shares: trusted certificates, and credentials kept out of URLs."""

import base64
import functools
import os
import ssl
from urllib.parse import unquote, urlsplit

PRODUCT = "research-engine"


def user_agent(contact: str | None = None) -> str:
    return f"{PRODUCT}/0.1 (a local research agent{f'; {contact}' * bool(contact)})"


@functools.cache
def tls_context() -> ssl.SSLContext:
    """The system's authorities, those of `SSL_CERT_FILE` or `SSL_CERT_DIR`, and Mozilla's."""
    import certifi

    context = ssl.create_default_context()
    if not os.environ.get("SSL_CERT_FILE"):
        context.load_verify_locations(certifi.where())  # python.org's macOS build has none of its own
    return context


def split_credentials(url: str) -> tuple[str, dict[str, str]]:
    """The URL without `user:password@`, which is safe to show, and the headers that replace it."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    if not credentials:
        return url, {}
    user, _, password = credentials.partition(":")
    token = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
    return parts._replace(netloc=host).geturl(), {"Authorization": f"Basic {token}"}
