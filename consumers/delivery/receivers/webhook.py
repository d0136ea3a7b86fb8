"""Posting JSON to a webhook, signed to the Standard Webhooks specification."""

import time

from pydantic import field_validator

from watchline.consumers.delivery.content import Content
from watchline.consumers.delivery.receivers.http import HttpReceiver, WebAddress
from watchline.consumers.delivery.receivers.receiver import Message, SendContext
from watchline.events.errors import DeliveryError
from watchline.system.signatures import only_named, signed_headers, signing_key


class WebhookReceiver(HttpReceiver, frozen=True):
    name = "webhook"

    webhook: WebAddress = ""
    secret: str = ""

    @field_validator("secret")
    @classmethod
    def _is_only_named(cls, secret: str) -> str:
        return only_named(secret)

    def check_options(self) -> None:
        if not self.secret:
            raise ValueError(
                'a webhook is signed; add secret = "${NAME}", and set that to whsec_ and 32 bytes in base64'
            )

    def render(self, content: Content, limit: int) -> str:
        return content.json_within(limit)

    def send(self, message: Message, context: SendContext) -> None:
        try:
            key = signing_key(self.secret)
        except ValueError as error:
            raise DeliveryError(str(error)) from None
        body = message.body.encode()
        self.post(body, signed_headers(key, message.id, str(int(time.time())), body), context.timeout_seconds)

    @property
    def address(self) -> str:
        return self.webhook

    @property
    def key(self) -> str:
        return self.secret
