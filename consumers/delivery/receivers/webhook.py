"""Posting JSON to a webhook, signed to the Standard Webhooks specification."""

import base64
import hmac
import time

from pydantic import field_validator

from watchline.consumers.delivery.content import Content
from watchline.consumers.delivery.receivers.http import HttpReceiver, WebAddress
from watchline.consumers.delivery.receivers.receiver import Message, SendContext
from watchline.events.errors import DeliveryError
from watchline.system.secrets import Secrets
from watchline.text.masking import SECRET_NAME


class WebhookReceiver(HttpReceiver, frozen=True):
    name = "webhook"

    webhook: WebAddress = ""
    secret: str = ""

    @field_validator("secret")
    @classmethod
    def _is_only_named(cls, secret: str) -> str:
        if secret and not SECRET_NAME.fullmatch(secret):
            raise ValueError('keep the key out of this file: write "${NAME}", and set that variable')
        return secret

    def check_options(self) -> None:
        if not self.secret:
            raise ValueError(
                'a webhook is signed; add secret = "${NAME}", and set that to whsec_ and 32 bytes in base64'
            )

    def render(self, content: Content, limit: int) -> str:
        return content.json_within(limit)

    def send(self, message: Message, context: SendContext) -> None:
        body = message.body.encode()
        self.post(body, _signature_headers(self.secret, message.id, body), context.timeout_seconds)

    @property
    def address(self) -> str:
        return self.webhook

    @property
    def key(self) -> str:
        return self.secret


def _signature_headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    written = Secrets(secret).expanded_url().removeprefix("whsec_")
    try:
        key = base64.b64decode(written + "=" * (-len(written) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise DeliveryError(f"{secret} is not a key; set it to whsec_ and the output of `openssl rand -base64 32`")
    now = str(int(time.time()))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
