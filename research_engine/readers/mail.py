"""E-mail, alone or in a mailbox, with its attachments."""

import dataclasses
import email.policy
import functools
import re
from email.message import EmailMessage
from typing import Any

from research_engine.core.decoding import decode
from research_engine.readers.bundle import Bundle
from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.html import whole_page
from research_engine.readers.text import one_line, tidy

_SEPARATOR = re.compile(rb"^From \S+ +\w{3} (?=.*\d{4}).*+\n", re.M)
HEADER_CHARS = 4000  # parsing one takes time by the square of its length


class _Policy(email.policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        return super().header_fetch_parse(name, value[:HEADER_CHARS].rstrip())


def as_sent(file: File) -> bytes:
    """Without what an editor may have done to it."""
    raw = re.sub(rb"\r\n?", b"\n", file.body) if b"\n" not in file.body else file.body
    if raw.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):  # saved again by an editor
        raw = file.text.encode()
    return re.sub(rb"=[ \t]++(?=\r?\n)", b"=", raw).strip()  # spaces would undo a soft break


def read(file: File) -> Extract:
    if not (raw := as_sent(file)):
        return Extract("")
    boxed = (
        [re.sub(rb"(?m)^>(>*From )", rb"\1", m) for m in _SEPARATOR.split(raw)[1:]]
        if _SEPARATOR.match(raw)
        else []
    )
    bundle, sources = Bundle(file), boxed or [raw]
    for number, source in enumerate(sources, 1):
        message: Any = email.message_from_bytes(source, policy=_Policy())
        _add(message, f"message {number}" if sources[1:] else "", bundle, file)
        file.alive()
    if sources[1:]:
        return bundle.whole()
    sent, senders = getattr(message["date"], "datetime", None), getattr(message["from"], "addresses", ())
    return dataclasses.replace(
        bundle.whole(),
        title=_header(message, "subject"),
        date=sent.date().isoformat() if sent else None,
        authors=tuple(sender.display_name or sender.addr_spec for sender in senders),
    )


def _add(message: EmailMessage, place: str, bundle: Bundle, file: File) -> None:
    """HTML goes before its plain twin, which does not show what is struck out."""
    body = message.get_body(("html", "plain"))
    text = decode(_payload(body), str(body.get("content-type", "")))[1] if body is not None else ""
    if body is not None and str(body.get_param("format")).lower() == "flowed":
        text = re.sub(
            r"(?<!^--) \r?\n", "" if str(body.get_param("delsp")).lower() == "yes" else " ", text, flags=re.M
        )
    text = (
        whole_page(text, file.notes)
        if body is not None and body.get_content_subtype() == "html"
        else tidy(text)
    )
    headers = "".join(
        f"- {name}: {value}\n" for name in ("From", "To", "Cc", "Date") if (value := _header(message, name))
    )
    bundle.add(place, Extract(f"# {_header(message, 'subject') or 'No subject'}\n\n{headers}\n{text}"))
    for part in _attachments(message, body):
        forwarded = part.get_content_type() == "message/rfc822"
        name = "forwarded.eml" if forwarded else part.get_filename() or "unnamed"
        where = ", ".join(filter(None, (place, f"attachment {name}")))
        bundle.add_file(
            where, name, functools.partial(_payload, part), str(part.get("content-type", "")).lower()
        )


def _attachments(part: Any, body: Any) -> list[Any]:
    """At any depth. A picture that the body shows, such as a logo, is none."""
    if part.get_content_maintype() == "multipart":
        twins = part.get_content_subtype() == "alternative"
        inner = [p for p in part.iter_parts() if not twins or p.get_content_maintype() == "multipart"]
        return [found for p in inner for found in _attachments(p, body)]
    shown = part.get_content_maintype() == "image" and part["content-id"] and not part.is_attachment()
    return [] if part is body or shown else [part]


def _payload(part: Any) -> bytes:
    if part.get_content_type() == "message/rfc822":
        return bytes(part.get_payload(0).as_bytes())
    return bytes(part.get_payload(decode=True) or b"")


def _header(message: EmailMessage, name: str) -> str:
    return one_line(str(message[name] or ""))
