"""Standard Webhooks signatures, for the messages that Watchline sends and those that it is sent."""

import base64
import hmac
from collections.abc import Mapping

from watchline.system.secrets import Secrets
from watchline.text.masking import SECRET_NAME

HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


def only_named(secret: str) -> str:
    """Validate a `secret` setting, which must be a `${NAME}` and not the key itself."""
    if secret and not SECRET_NAME.fullmatch(secret):
        raise ValueError('keep the key out of this file: write "${NAME}", and set that variable')
    return secret


def signing_key(secret: str) -> bytes:
    """The key in the variable `${NAME}`. Raises SourceError if that is not set, and ValueError if it is no key."""
    written = Secrets(secret).expanded_url().removeprefix("whsec_")
    try:
        key = base64.b64decode(written + "=" * (-len(written) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError(f"{secret} is not a key; set it to whsec_ and the output of `openssl rand -base64 32`")
    return key


def signed_headers(key: bytes, message_id: str, timestamp: str, body: bytes) -> dict[str, str]:
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return dict(zip(HEADERS, (message_id, timestamp, f"v1,{signature}"), strict=True))


def is_signed(key: bytes, headers: Mapping[str, str], body: bytes) -> bool:
    """Whether any listed signature is valid. A sender that is changing its key lists several."""
    message_id, timestamp, given = (headers.get(name, "") for name in HEADERS)
    expected = signed_headers(key, message_id, timestamp, body)["webhook-signature"].encode()
    return any(hmac.compare_digest(one.encode(), expected) for one in given.split())
