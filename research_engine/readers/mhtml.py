"""A page that a browser saved as one file, with its stylesheets."""

import contextlib
import dataclasses
import email
import re
from typing import Any
from urllib.parse import urljoin

from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.readers import html
from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.mail import as_sent


def read(file: File) -> Extract:
    raw = re.sub(rb"(?<![ \t])[ \t]++(?=\r?\n)", b"", as_sent(file))  # a space would spoil an encoding's name
    parts: list[Any] = list(email.message_from_bytes(raw).walk())
    page = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if page is None:
        raise UnreadableError("it holds no page; save it again from the browser")
    sheets = {_address(part): part for part in parts if part.get_content_type() == "text/css"}

    def stylesheet(address: str) -> str:
        part = sheets.get(address)
        with contextlib.suppress(ValueError):  # it is no address
            part = part or sheets.get(urljoin(_address(page), address))
        return decode(part.get_payload(decode=True))[1] if part else ""

    body, kind = page.get_payload(decode=True), str(page["content-type"]).lower()
    return html.read(dataclasses.replace(file, body=body, content_type=kind, stylesheet=stylesheet))


def _address(part: Any) -> str:
    return "".join(str(part["content-location"] or f"cid:{str(part['content-id']).strip('<>')}").split())
