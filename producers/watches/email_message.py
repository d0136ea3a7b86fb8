"""The start of a message, however damaged, as plain text. Pure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import policy
from email.message import Message
from email.parser import BytesParser
from hashlib import sha256
from typing import NamedTuple

from watchline.events.errors import SourceError
from watchline.events.text import html_to_text, plain
from watchline.producers.decoding import decode

MESSAGE_BYTES = 131_072
_HEADER_CHARS = 4000
_DAMAGE = (SourceError, RecursionError, LookupError, ValueError, TypeError)


class Mail(NamedTuple):
    id: str
    subject: str
    summary: str


def read_message(raw: bytes) -> Mail:
    """No message is refused: one that was would block all behind it."""
    if len(raw) >= MESSAGE_BYTES:
        raw = raw[: raw.rfind(b"\n", -1000) + 1 or None]  # Half a line of base64 would spoil the rest.
    headers: dict[str, str] = {}
    for name, value in BytesParser().parsebytes(raw, headersonly=True).raw_items():
        headers.setdefault(name.lower(), value)
    message_id, date, sender, subject = (
        _decoded(headers.get(name, "")) for name in ("message-id", "date", "from", "subject")
    )
    text = ""
    with suppress(*_DAMAGE):
        text = _text(BytesParser().parsebytes(raw))
    # Some programs give all their mail one Message-ID, and some give none.
    digest = sha256("\n".join([date, sender, subject, "" if message_id else text]).encode()).hexdigest()[:12]
    summary = " — ".join(filter(None, [sender and f"From {sender}", text]))
    return Mail(f"{message_id.strip('<> ')}#{digest}", subject or "(no subject)", summary)


def _decoded(header: str) -> str:
    text = re.sub(r"\r?\n", "", header[:_HEADER_CHARS])
    with suppress(*_DAMAGE):
        text = decode(text.encode(errors="surrogateescape"), None)
        # All are read as free text: the parser of addresses fails on some that mail servers accept.
        text = str(policy.default.header_factory("subject", text))
    return plain(text)


def _text(message: Message) -> str:
    for part in sorted(_texts(message), key=lambda part: part.get_content_subtype() != "plain"):
        with suppress(*_DAMAGE):
            if isinstance(content := part.get_payload(decode=True), bytes):
                text = decode(content, part.get_content_charset())
                if text := html_to_text(text) if part.get_content_subtype() == "html" else plain(text):
                    return text
    return ""


def _texts(part: Message) -> Iterator[Message]:
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        for inner in part.get_payload():
            if isinstance(inner, Message):
                yield from _texts(inner)
    elif part.get_content_type() in ("text/plain", "text/html"):
        yield part
