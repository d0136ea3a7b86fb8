"""One HTTP POST, with any failure put into words."""

import asyncio
import ssl
from contextlib import suppress

import httpx

from watchline.events.errors import DeliveryError
from watchline.system.http.client import Client
from watchline.system.http.failures import in_words, retry_after, status_in_words
from watchline.system.secrets import Secrets
from watchline.text.markup import html_to_text

UNENCRYPTED = (
    "its credential would go unencrypted, so nothing was sent; use {fix}, "
    "or give the route allow-http = true if you trust the network"
)

# With these statuses the receiver rejects the message itself, so sending it again would change nothing.
_FINAL = (400, 410, 413, 422)
_REASON_BYTES = 8192
_WORD_BYTES = bytes(range(0x21, 0x7F)).replace(b'"', b"")


def post_json(
    address: str,
    body: bytes,
    headers: dict[str, str],
    timeout_seconds: float,
    *,
    allow_http: bool,
    has_secret: bool = False,
) -> None:
    """Post the body, or raise DeliveryError. `has_secret` says that the caller has put a secret in the request."""
    headers = {"Content-Type": "application/json", "Accept": "*/*", "Accept-Encoding": "identity", **headers}
    secrets = Secrets(address)
    url = secrets.expanded_url()
    try:
        parts = httpx.URL(url)
        has_secret = has_secret or bool(parts.userinfo) or secrets.are_in(parts.raw_path)
        if not allow_http and has_secret and Client().exposes(parts):
            raise DeliveryError(UNENCRYPTED.format(fix="https://"))
        response, start, is_whole = asyncio.run(_post(url, headers, body, timeout_seconds))
    except TimeoutError:
        raise DeliveryError(f"no answer within {timeout_seconds:g} s") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise DeliveryError("its address is not a valid http(s) URL") from None
    except (httpx.HTTPError, ssl.SSLError) as error:
        raise DeliveryError(in_words(error)) from None
    if not response.is_success:
        raise refusal(response, start, is_whole=is_whole)


def refusal(response: httpx.Response, start: bytes, *, is_whole: bool = True) -> DeliveryError:
    """The error for an answer that is not a success, given the start of its body."""
    if not is_whole or len(start) > _REASON_BYTES:
        # The last word may be the first half of a secret, which would not be recognised as one.
        start = start[:_REASON_BYTES].rstrip(_WORD_BYTES)
    text, code = start.decode(errors="replace"), response.status_code
    reason = html_to_text(text) if "html" in response.headers.get("content-type", "") else text
    status = status_in_words(code)
    said = f"{status}: {reason}" if reason.strip() else status
    return DeliveryError(said, final=code in _FINAL, retry_after=retry_after(response))


async def _post(url: str, headers: dict[str, str], body: bytes, seconds: float) -> tuple[httpx.Response, bytes, bool]:
    """The response, the start of a refusal's body, and whether that is all of it."""
    async with (
        asyncio.timeout(seconds) as limit,
        Client() as client,
        client.stream("POST", url, headers=headers, content=body) as response,
    ):
        # The status has come, and a slow body must not turn it into a time-out.
        deadline = limit.when()
        limit.reschedule(None)
        is_readable = response.headers.get("content-encoding", "identity") == "identity"
        start, is_whole = await _start(response, deadline) if response.is_error and is_readable else (b"", True)
        return response, start, is_whole


async def _start(response: httpx.Response, deadline: float | None) -> tuple[bytes, bool]:
    start = b""
    with suppress(TimeoutError, httpx.HTTPError, ssl.SSLError):
        async with asyncio.timeout_at(deadline):
            async for chunk in response.aiter_raw():
                if len(start := start + chunk) > _REASON_BYTES:
                    break
            else:
                return start, True
    return start, False
