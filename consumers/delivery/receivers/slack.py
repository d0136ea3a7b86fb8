"""Posting plain text to an incoming webhook of Slack."""

from html import escape

import orjson

from watchline.consumers.delivery.receivers.http import HttpReceiver, WebAddress
from watchline.consumers.delivery.receivers.receiver import Content, Message, SendContext


class SlackReceiver(HttpReceiver, frozen=True):
    name = "slack"
    max_chars = 4000  # Slack splits a longer message.
    is_for_people = True

    slack: WebAddress = ""

    def render(self, content: Content, limit: int) -> str:
        # Slack has no escape for its * and _, so formatting is off. It reads &, < and > even then.
        text = content._replace(text=escape(content.text, quote=False)).text_within(limit)
        return orjson.dumps({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}).decode()

    def send(self, message: Message, context: SendContext) -> None:
        self.post(message.body.encode(), {}, context.timeout_seconds)

    @property
    def address(self) -> str:
        return self.slack

    @property
    def is_local(self) -> bool:
        """A Slack URL is itself the secret."""
        return super().is_local or "${" not in self.slack
