"""What a failed request says: its cause in words, and how long to wait."""

import os
import re
import socket
import ssl
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

_QUOTED_BYTES = re.compile(r""":? (?:bytearray\()?\bb['"].*""")
"""The bytes that the HTTP parser quotes in an error. They may hold a cookie or token that scrubbing would miss."""


def http_date(written: str) -> float | None:
    try:
        moment = parsedate_to_datetime(written)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def retry_after(response: httpx.Response) -> float | None:
    headers = response.headers
    asked, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "").strip()
    served = http_date(headers.get("date", "")) or time.time()
    if re.fullmatch(r"\d+(\.\d+)?", asked, re.ASCII):
        return float(asked)
    if (until := http_date(asked)) is not None:
        return max(0, until - served)
    spent = response.status_code == httpx.codes.TOO_MANY_REQUESTS or headers.get("x-ratelimit-remaining") == "0"
    return max(0, int(reset) - served) if spent and re.fullmatch(r"\d{10}", reset, re.ASCII) else None


def in_words(error: BaseException) -> str:
    root = error
    while cause := (root.exceptions[0] if isinstance(root, BaseExceptionGroup) else root.__cause__ or root.__context__):
        if isinstance(root, ssl.SSLCertVerificationError):
            break
        root = cause
    if isinstance(root, ssl.SSLCertVerificationError):
        return f"its TLS certificate was refused ({root.verify_message.rstrip('.')})"
    if isinstance(root, socket.gaierror):
        return "its host name could not be resolved"
    if isinstance(root, ConnectionRefusedError):
        return "the connection was refused"
    if isinstance(root, OSError) and root.errno and not isinstance(root, ssl.SSLError):
        detail = os.strerror(root.errno)  # asyncio's own words list the address, which may be part of a secret.
    elif isinstance(error, httpx.ConnectError) and not str(error):
        detail = "the server closed the connection during the TLS handshake"
    else:
        detail = _QUOTED_BYTES.sub("", str(error) or str(root) or type(error).__name__).rstrip(".")
    if isinstance(error, httpx.ProxyError):
        return f"the proxy refused the request ({detail})"
    if isinstance(error, httpx.ConnectError):
        return f"could not connect ({detail})"
    if "complete message body" in detail:
        return "the body is cut off: the server closed the connection early"
    return f"the connection failed ({detail})"


def status_in_words(code: int) -> str:
    """Such as "HTTP 404 Not Found", with the standard phrase if there is one, and never the server's own."""
    return f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
