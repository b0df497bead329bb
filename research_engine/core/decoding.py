"""Bytes as text."""


def decode(body: bytes, content_type: str = "") -> tuple[str, str]:
    """The encoding and the text, as a browser finds them: by a mark, a declared charset or a guess."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, body)
