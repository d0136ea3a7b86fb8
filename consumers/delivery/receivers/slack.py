"""Posting to an incoming webhook of Slack.

Slack's `mrkdwn` has no escape for `*` or `_`, so a message is a `rich_text` block, whose text is never parsed.
"""

import re
from html import escape
from typing import Any

import orjson

from watchline.consumers.delivery.content import Content, Line, Paragraph, Span, joined, length, plain
from watchline.consumers.delivery.receivers.chat import defused
from watchline.consumers.delivery.receivers.http import HttpReceiver, WebAddress
from watchline.consumers.delivery.receivers.receiver import Message, SendContext

_LONGEST_TEXT = 40_000
"""Slack drops any text beyond this length."""
_LONGEST_BLOCKS = 12_000
"""Measured as JSON. Slack refuses blocks of about 13,000 characters, though it documents no such limit."""
_STYLES = {"gone": "strike", "come": "bold", "code": "code", "aside": "italic"}
_FORMATTING = re.compile(r"[*~`]|(?<![^\W_])_|_(?![^\W_])")
_LOOK_ALIKES = {"*": "∗", "~": "∼", "`": "ˋ", "_": "ˍ"}


class SlackReceiver(HttpReceiver, frozen=True):
    name = "slack"
    max_chars = 4000  # Slack splits a longer message.
    is_for_people = True

    slack: WebAddress = ""

    def render(self, content: Content, limit: int) -> str:
        limit = min(limit, _LONGEST_TEXT)
        message: dict[str, Any] = {"mrkdwn": bool(self.template), "unfurl_links": False, "unfurl_media": False}
        if self.template:
            return orjson.dumps({"text": content.text_within(limit, _mrkdwn), **message}).decode()
        paragraphs = content.within(limit, _size)
        # `text` is for notifications and for services such as Mattermost, and is all that a very long message has.
        if len(orjson.dumps(blocks := _blocks(paragraphs)).decode()) <= _LONGEST_BLOCKS:
            message["blocks"] = blocks
        return orjson.dumps({"text": joined(paragraphs, _text), **message}).decode()

    def send(self, message: Message, context: SendContext) -> None:
        self.post(message.body.encode(), {}, context.timeout_seconds)

    @property
    def address(self) -> str:
        return self.slack

    @property
    def is_local(self) -> bool:
        """A Slack URL is itself the secret, so a route with a literal URL stays out of Redis."""
        return super().is_local or "${" not in self.slack


def _size(line: Line) -> int:
    """A line's size, weighted so that a message of the default length has room for its blocks."""
    return max(length(_text(line)), (len(orjson.dumps(_elements(line)).decode()) + 50) // 3)


def _escaped(span: Span) -> str:
    """Slack reads &, < and > even where formatting is off."""
    return escape(defused(span, tags=False).marked(), quote=False)


def _text(line: Line) -> str:
    return plain(line, _escaped)


def _mrkdwn(line: Line) -> str:
    def written(span: Span) -> str:
        if span.style == "markup":
            return span.text
        text = _escaped(span)
        return text if span.style == "address" else _FORMATTING.sub(lambda mark: _LOOK_ALIKES[mark[0]], text)

    return plain(line, written)


def _blocks(paragraphs: list[Paragraph]) -> list[dict[str, Any]]:
    elements = []
    for lines in paragraphs:
        for number, line in enumerate(lines):
            elements += [{"type": "text", "text": "\n" if number else "\n\n"}, *_elements(line)]
    return [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements[1:]}]}]


def _elements(line: Line) -> list[dict[str, Any]]:
    elements = []
    for span in (defused(span) for span in line.spans if span.text):
        link = span.text if span.style == "address" else span.link
        element: dict[str, Any] = {"type": "link", "url": link} if link else {"type": "text"}
        element["text"] = span.marked()
        if style := _STYLES.get(span.style, "bold" if line.role in ("heading", "title") else ""):
            element["style"] = {style: True}
        elements.append(element)
    return elements
