"""Getting a source's own URL, and nothing else, within the limits."""

from __future__ import annotations

import asyncio
import re
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC
from urllib.parse import urlencode

from watchline.events.checks import Request
from watchline.events.counting import counted
from watchline.events.errors import Failure, SourceError
from watchline.events.masking import masked
from watchline.events.payloads import Cursor
from watchline.producers.address import Address, address_of
from watchline.producers.body import Body
from watchline.producers.connections import Connections
from watchline.producers.on_demand import httpx
from watchline.producers.redirects import may_follow, same_host
from watchline.producers.secrets import Secrets
from watchline.producers.spacing import Spacing

FEEDS = (
    "application/atom+xml, application/rss+xml, application/feed+json, application/json, "
    "application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5"
)
PAGES = "text/html, application/xhtml+xml, */*;q=0.5"
"""It names no JSON: a site with ActivityPub would answer with that."""

_CONDITIONS = {"etag": "If-None-Match", "last_modified": "If-Modified-Since"}
_PERMANENT = (301, 308)
_REDIRECTS = (*_PERMANENT, 302, 303, 307)


@dataclass(frozen=True)
class Reply:
    body: Body | None
    """None for "not modified"."""
    url: str
    """Where it came from, with no secret in it: relative links resolve against this."""
    charset: str | None = None
    validators: Cursor = field(default_factory=dict)
    max_age: int = 0
    media_type: str = ""
    """In lower case, without parameters."""
    diverted_from: str = ""
    """The first address on the way that answered with a temporary redirect, with no secret in it."""


@dataclass(frozen=True)
class _Move:
    to: httpx.URL
    is_permanent: bool


_NOT_MODIFIED = Reply(None, "")


class Http:
    """`get` takes parameters but no address, so no producer can be led to a URL found in content."""

    def __init__(
        self, request: Request, connections: Connections, spacing: Spacing, secrets: Secrets, accept: str = FEEDS
    ) -> None:
        self._headers = {b"Accept": accept.encode()}
        if request.source.user_agent:
            self._headers[b"User-Agent"] = request.source.user_agent.encode()
        self._request = request
        self._connections = connections
        self._spacing = spacing
        self._secrets = secrets
        self._seconds_left = request.limits.fetch_seconds

    async def get(self, parameters: Mapping[str, str] = {}, validators: Cursor | None = None) -> Reply:
        conditions = {
            header.encode(): str(validators[name]).encode("latin-1", "replace")
            for name, header in _CONDITIONS.items()
            if validators and name in validators
        }
        return await self.send(self._secrets.expanded_url(), parameters, self._secrets.expanded_headers(), conditions)

    async def send(
        self,
        url: str,
        parameters: Mapping[str, str],
        private: dict[bytes, bytes],
        conditions: Mapping[bytes, bytes] = {},
    ) -> Reply:
        """`private` headers go to that URL's own host alone."""
        self._seconds_left = self._request.limits.fetch_seconds
        # For a watch these pass by themselves, and must not count towards `misconfig`.
        passing: Failure = "ratelimited" if self._request.source.watch else "error"
        try:
            return await self._follow(
                address_of(_with(httpx.URL(url), parameters) if parameters else url), dict(conditions), private
            )
        except TimeoutError:
            raise SourceError(
                f"timed out after {self._request.limits.fetch_seconds:g} s, the limit for one fetch; "
                "raise limits.fetch-seconds in watchline.toml",
                passing,
            ) from None
        except (httpx.InvalidURL, UnicodeError):
            raise SourceError("its address, or one that it redirects to, is not valid", "misconfig") from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            broke = isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError)
            raise SourceError(in_words(error), passing if broke else "error") from None

    async def _follow(self, first: Address, conditions: dict[bytes, bytes], private: dict[bytes, bytes]) -> Reply:
        address, headers, limit = first, conditions | private, self._request.limits.redirects
        diverted_from = ""
        for _ in range(limit + 1):
            answer = await self._exchange(address, self._headers | headers, conditional=bool(conditions))
            if isinstance(answer, Reply):
                return replace(answer, diverted_from=diverted_from) if diverted_from else answer
            if not answer.is_permanent:
                diverted_from = diverted_from or self._shown(address.url)
            origin, url = first.url, answer.to.copy_with(userinfo=b"", fragment=None)
            if not may_follow(origin, url, self._request.source.redirect_hosts):
                raise SourceError(
                    f"redirects to {self._shown(url)[:400]} which is outside the whitelist and was not requested; "
                    "whitelist that address if you trust it, or allow its host with redirect-host",
                    "misconfig",
                )
            if same_host(origin, url):
                address, headers = address_of(url.copy_with(userinfo=origin.userinfo)), conditions | private
            else:
                address, headers = address_of(url), conditions
        raise SourceError(f"passed the limit of {counted(limit, 'redirect')}; raise limits.redirects in watchline.toml")

    async def _exchange(self, address: Address, headers: dict[bytes, bytes], conditional: bool) -> Reply | _Move:
        source = self._request.source
        delay = (self._request.policy.min_delay_ms if source.min_delay_ms is None else source.min_delay_ms) / 1000
        host = self._secrets.scrub(address.netloc.decode())
        while delay and (wait := self._spacing.claim(host, delay)):
            await asyncio.sleep(min(wait, max(delay, 0.01)))
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._seconds_left
        async with asyncio.timeout_at(deadline):
            try:
                response = await self._connections.get(address, headers, conditional=conditional)
            finally:
                self._spacing.answered(host, delay)
            if not response:
                return _NOT_MODIFIED
            try:
                if response.status_code in _REDIRECTS and "location" in response.headers:
                    return _Move(address.url.join(response.headers["location"]), response.status_code in _PERMANENT)
                return await self._read(address, response, conditional)
            finally:
                await response.aclose()
                self._seconds_left = deadline - clock()

    async def _read(self, address: Address, response: httpx.Response, conditional: bool) -> Reply:
        if response.status_code == httpx.codes.NOT_MODIFIED and conditional:
            async for _ in response.aiter_raw():
                pass  # Reading to the end frees the connection for the host's next source.
            return _NOT_MODIFIED
        if not response.is_success or response.status_code == httpx.codes.PARTIAL_CONTENT:
            raise _refusal(response)
        with ExitStack() as on_failure:
            body = Body(response.headers.get("content-encoding", ""), self._request.limits)
            on_failure.callback(body.close)
            async for chunk in response.aiter_raw():
                body.add(chunk)
            validators = _validators(response.headers)
            reply = Reply(
                body,
                self._shown(address.url),
                response.charset_encoding,
                {name: value for name, value in validators.items() if self._secrets.scrub(value) == value},
                _max_age(response.headers.get("cache-control", "").lower()),
                response.headers.get("content-type", "").partition(";")[0].strip().lower(),
            )
            on_failure.pop_all()
        return reply

    def _shown(self, url: httpx.URL) -> str:
        return masked(self._secrets.scrub(str(url.copy_with(userinfo=b"") if url.userinfo else url)))


def _with(url: httpx.URL, parameters: Mapping[str, str]) -> httpx.URL:
    """The query as written, byte for byte, but for these parameters."""
    kept = [pair for pair in url.query.split(b"&") if pair and pair.partition(b"=")[0].decode() not in parameters]
    return url.copy_with(query=b"&".join([*kept, urlencode(parameters).encode()]))


def _epoch(http_date: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(http_date)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def _validators(headers: httpx.Headers) -> dict[str, str]:
    raw = {name.lower(): value.decode("latin-1") for name, value in headers.raw if 0 < len(value) <= 1000}
    validators = {"etag": raw[b"etag"]} if b"etag" in raw else {}
    if (modified := _epoch(raw.get(b"last-modified", ""))) is not None:
        served = _epoch(raw.get(b"date", "")) or time.time()
        # A date in the future would hide every change until then, and one in the very second of the
        # reply would hide a change later in that second, unless there is an ETag to catch it.
        if modified + 1 <= served or (validators and modified <= served):
            validators["last_modified"] = raw[b"last-modified"]
    return validators


def _max_age(control: str) -> int:
    stated = re.search(r'(?<![\w-])max-age\s*=\s*"?([0-9]{1,10})', control)
    return int(stated[1]) if stated and not re.search("no-cache|no-store", control) else 0


def _refusal(response: httpx.Response) -> SourceError:
    code = response.status_code
    status = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
    wait = retry_after(response)
    if wait is not None or code == httpx.codes.TOO_MANY_REQUESTS:
        return SourceError(status, "ratelimited", wait)
    return SourceError(f"{status}, though the request was not conditional" if code == 304 else status)


def retry_after(response: httpx.Response) -> float | None:
    headers = response.headers
    asked, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "").strip()
    served = _epoch(headers.get("date", "")) or time.time()
    if re.fullmatch(r"\d+(\.\d+)?", asked, re.ASCII):
        return float(asked)
    if (until := _epoch(asked)) is not None:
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
    detail = (str(error) or str(root) or type(error).__name__).rstrip(".")
    if isinstance(error, httpx.ProxyError):
        return f"the proxy refused the request ({detail})"
    if isinstance(error, httpx.ConnectError):
        return f"could not connect ({detail})"
    if "complete message body" in detail:
        return "the body is cut off: the server closed the connection early"
    return f"the connection failed ({detail})"
