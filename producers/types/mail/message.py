"""A message, however damaged, as plain text and HTML. Pure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import policy
from email.message import Message
from email.parser import BytesParser
from hashlib import sha256
from html import escape
from typing import NamedTuple

from watchline.events.errors import SourceError
from watchline.producers.parsing.decoding import decode
from watchline.text.markup import html_to_text, plain

MESSAGE_BYTES = 131_072
"""The id and the summary come from a message's first bytes, up to this many. What follows is mostly attachments."""
LONG_MESSAGE_BYTES = 4 * 2**20
"""How much is fetched of a message whose text goes on past `MESSAGE_BYTES`."""
_HEADER_CHARS = 4000
_PARSE_ERRORS = (SourceError, RecursionError, LookupError, ValueError, TypeError)


class MailSummary(NamedTuple):
    id: str
    subject: str
    summary: str


class MailBody(NamedTuple):
    """All the parts that a mail program would show."""

    sender: str
    text: str
    html: str
    """Empty if every part is plain text."""
    is_cut: bool
    """Whether more parts may follow the bytes that were read."""

    def text_beyond(self, summary: str) -> str:
        said = summary.removeprefix(f"From {self.sender}").removeprefix(" — ") if self.sender else summary
        return self.text.removeprefix(said).lstrip()


def read_message(raw: bytes) -> MailSummary:
    """Read a message's id, subject and summary. This never fails, or one bad message would block all later ones."""
    raw = _whole_lines(raw, MESSAGE_BYTES)
    message_id, date, sender, subject = _headers(raw, "message-id", "date", "from", "subject")
    text = ""
    with suppress(*_PARSE_ERRORS):
        text = _text(BytesParser().parsebytes(raw))
    # Some programs give all their mail one Message-ID, and some give none.
    digest = sha256("\n".join([date, sender, subject, "" if message_id else text]).encode()).hexdigest()[:12]
    summary = " — ".join(filter(None, [sender and f"From {sender}", text]))
    return MailSummary(f"{message_id.strip('<> ')}#{digest}", subject or "(no subject)", summary)


def read_content(raw: bytes, asked: int = MESSAGE_BYTES) -> MailBody:
    """Read a message's sender and body. `raw` is the first `asked` bytes of the message."""
    parts: list[tuple[str, bool]] = []
    ends_in_attachment = False
    with suppress(*_PARSE_ERRORS):
        message = BytesParser().parsebytes(_whole_lines(raw, asked))
        parts = list(_shown(message))
        ends_in_attachment = list(message.walk())[-1].get_content_disposition() == "attachment"
    sender, is_cut = _headers(raw, "from")[0], len(raw) >= asked and not (parts and ends_in_attachment)
    if any(is_html for _, is_html in parts):
        html = "\n".join(text if is_html else f"<pre>{escape(text)}</pre>" for text, is_html in parts)
        return MailBody(sender, "", html, is_cut)
    return MailBody(sender, plain(" ".join(text for text, _ in parts)), "", is_cut)


def _whole_lines(raw: bytes, asked: int) -> bytes:
    """Drop the partial last line of a message that was cut off, since half a line of base64 would spoil the rest."""
    return raw[: raw.rfind(b"\n", -1000) + 1 or None] if len(raw) >= asked else raw


def _headers(raw: bytes, *names: str) -> list[str]:
    headers: dict[str, str] = {}
    for name, value in BytesParser().parsebytes(raw, headersonly=True).raw_items():
        headers.setdefault(name.lower(), value)
    return [_decoded(headers.get(name, "")) for name in names]


def _decoded(header: str) -> str:
    text = re.sub(r"\r?\n", "", header[:_HEADER_CHARS])
    with suppress(*_PARSE_ERRORS):
        text = decode(text.encode(errors="surrogateescape"), None)
        # Every header is read as free text: the address parser fails on some addresses that mail servers accept.
        text = str(policy.default.header_factory("subject", text))
    return plain(text)


def _text(message: Message) -> str:
    for part in sorted(_texts(message), key=lambda part: part.get_content_subtype() != "plain"):
        text = _payload(part)
        with suppress(*_PARSE_ERRORS):
            if text := html_to_text(text) if part.get_content_subtype() == "html" else plain(text):
                return text
    return ""


def _payload(part: Message) -> str:
    with suppress(*_PARSE_ERRORS):
        if isinstance(content := part.get_payload(decode=True), bytes):
            return decode(content, part.get_content_charset())
    return ""


def _shown(part: Message) -> Iterator[tuple[str, bool]]:
    """Yield each displayed text, and whether it is HTML. Among alternatives, only the last (the richest) is used."""
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        inner = [texts for one in part.get_payload() if isinstance(one, Message) and (texts := list(_shown(one)))]
        for texts in inner[-1:] if part.get_content_subtype() == "alternative" else inner:
            yield from texts
    elif part.get_content_type() in ("text/plain", "text/html") and (text := _payload(part)).strip():
        yield text, part.get_content_subtype() == "html"


def _texts(part: Message) -> Iterator[Message]:
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        for inner in part.get_payload():
            if isinstance(inner, Message):
                yield from _texts(inner)
    elif part.get_content_type() in ("text/plain", "text/html"):
        yield part
