"""Fetch a source's own URL, or one of its older pages, within the limits."""

import asyncio
import math
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

import httpx

from watchline.events.checks import Request
from watchline.events.errors import Failure, SourceError
from watchline.events.source_events import Cursor
from watchline.events.times import HOUR
from watchline.producers.http.body import ACCEPT_ENCODING, Body, read_body
from watchline.producers.http.redirects import may_follow, same_host
from watchline.producers.http.refresh import AT_ONCE, refresh_target
from watchline.producers.http.spacing import HeldError, Spacing
from watchline.producers.paging import page_address
from watchline.system.http.client import BROKEN, Client, is_loopback, location
from watchline.system.http.failures import http_date, in_words, retry_after, status_in_words
from watchline.system.secrets import Secrets
from watchline.text.masking import masked
from watchline.text.plurals import counted

FEEDS = (
    "application/atom+xml, application/rss+xml, application/feed+json, application/json, "
    "application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5"
)
PAGES = "text/html, application/xhtml+xml, */*;q=0.5"
"""The Accept header for web pages. It leaves out JSON, which a site with ActivityPub would send instead."""

_CONDITIONS = {"etag": b"If-None-Match", "last_modified": b"If-Modified-Since"}
_PERMANENT = (301, 308)


@dataclass(frozen=True)
class Reply:
    body: Body | None
    """None for "not modified"."""
    url: str
    """The address that answered, with no secret in it. Relative links resolve against it."""
    charset: str | None = None
    validators: Cursor = field(default_factory=dict)
    max_age: int = 0
    media_type: str = ""
    """In lower case, without parameters."""
    diverted_from: str = ""
    """The first address on the way that answered with a temporary redirect or a refresh, with no secret in it."""


@dataclass(frozen=True)
class _Redirect:
    to: httpx.URL
    is_permanent: bool = False
    is_refresh: bool = False


_NOT_MODIFIED = Reply(None, "")


class Http:
    """Fetches one source. `get` takes no address, so a URL found in content cannot lead a producer to another host."""

    def __init__(
        self, request: Request, client: Client, spacing: Spacing, secrets: Secrets, accept: str = FEEDS
    ) -> None:
        self._request = request
        self._client = client
        self._spacing = spacing
        self._secrets = secrets
        self._headers = {b"Accept": accept.encode(), b"Accept-Encoding": ACCEPT_ENCODING.encode()}
        if request.source.user_agent:
            self._headers[b"User-Agent"] = request.source.user_agent.encode()
        self._refresh_within = math.inf if accept == FEEDS else AT_ONCE
        self._seconds_left = request.limits.fetch_seconds

    async def get(self, parameters: Mapping[str, str] = {}, validators: Cursor | None = None) -> Reply:
        conditions = {
            header: str(validators[name]).encode("latin-1", "replace")
            for name, header in _CONDITIONS.items()
            if validators and name in validators
        }
        if validators and (http_date(str(validators.get("last_modified"))) or 0) > time.time() + 24 * HOUR:
            del conditions[_CONDITIONS["last_modified"]]  # A future date would hide every change until then.
        url = page_address(self._request.page, self._secrets)
        return await self.send(url, parameters, self._secrets.expanded_headers(), conditions)

    async def send(
        self,
        url: str,
        parameters: Mapping[str, str],
        credentials: dict[bytes, bytes],
        headers: Mapping[bytes, bytes] = {},
        content: bytes | None = None,
    ) -> Reply:
        """Send a GET, or a POST if there is `content`. The content and `credentials` go only to the URL's own host."""
        self._seconds_left = self._request.limits.fetch_seconds
        # For a watch, time-outs and broken connections are temporary, and must not count towards `misconfig`.
        temporary: Failure = "ratelimited" if self._request.source.watch else "error"
        try:
            origin = _with(httpx.URL(url), parameters) if parameters else httpx.URL(url)
            return await self._follow(origin, credentials, dict(headers), content)
        except TimeoutError:
            raise SourceError(
                f"timed out after {self._request.limits.fetch_seconds:g} s, the limit for one fetch; "
                "raise limits.fetch-seconds in watchline.toml",
                temporary,
            ) from None
        except (httpx.InvalidURL, UnicodeError):
            raise SourceError("its address, or one that it redirects to, is not valid", "misconfig") from None
        except (httpx.HTTPError, ssl.SSLError) as error:
            raise SourceError(in_words(error), temporary if isinstance(error, BROKEN) else "error") from None

    async def _follow(
        self, origin: httpx.URL, credentials: dict[bytes, bytes], headers: dict[bytes, bytes], content: bytes | None
    ) -> Reply:
        url, limit = origin, self._request.limits.redirects
        is_own, diverted_from, was_refreshed = True, "", False
        for _ in range(limit + 1):
            if (is_own and (credentials or url.userinfo)) or self._secrets.are_in(url.raw_path):
                self._refuse_to_expose(url)
            answer = await (
                self._exchange(url, headers | credentials, content) if is_own else self._exchange(url, headers)
            )
            if isinstance(answer, Reply):
                # The page with the refresh never changes, so it would answer the validators with "not modified".
                answer = replace(answer, validators={}) if was_refreshed else answer
                return replace(answer, diverted_from=diverted_from) if diverted_from else answer
            if not answer.is_permanent:
                diverted_from = diverted_from or self._shown(url)
                headers.pop(_CONDITIONS["last_modified"], None)  # The next target may be an older, different page.
            was_refreshed |= answer.is_refresh
            url = answer.to.copy_with(userinfo=b"", fragment=None)
            if not may_follow(origin, url, self._request.source.redirect_hosts):
                # Whoever adds a source from the web cannot set redirect-host.
                fix = "whitelist that address if you trust it, or allow its host with redirect-host"
                fix = "add that address if you trust it" if self._request.source.public_hosts_only else fix
                raise SourceError(
                    f"redirects to {self._shown(url)[:400]} which is outside the whitelist and was not requested; "
                    + fix,
                    "misconfig",
                )
            if is_own := same_host(origin, url):
                url = url.copy_with(userinfo=origin.userinfo)
        raise SourceError(f"passed the limit of {counted(limit, 'redirect')}; raise limits.redirects in watchline.toml")

    def _refuse_to_expose(self, url: httpx.URL) -> None:
        source = self._request.source
        if not source.allow_http and self._client.exposes(url):
            fix = "add its host to NO_PROXY" if is_loopback(url) else "use https://"
            setting = "allow_http = true" if source.watch else "`allow-http: true`"
            raise SourceError(
                f"its credential would leave this machine unencrypted, so it was not sent; {fix}, "
                f"or give it {setting} if you trust the network",
                "misconfig",
            )

    async def _exchange(
        self, url: httpx.URL, own: dict[bytes, bytes], content: bytes | None = None
    ) -> Reply | _Redirect:
        source, host = self._request.source, self._host_of(url)
        delay = (self._request.policy.min_delay_ms if source.min_delay_ms is None else source.min_delay_ms) / 1000
        headers = dict({name.lower(): (name, value) for name, value in (self._headers | own).items()}.values())
        await self._take_turn(host, delay)
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._seconds_left
        method = "GET" if content is None else "POST"
        async with asyncio.timeout_at(deadline), AsyncExitStack() as stack:
            try:
                response = await stack.enter_async_context(
                    self._client.stream(method, url, headers=headers, content=content)
                )
                if seconds := self._wait_asked(response):
                    self.hold(host, seconds)
            finally:
                self._spacing.answered(host, delay)
            try:
                if response.has_redirect_location:
                    return _Redirect(location(response), is_permanent=response.status_code in _PERMANENT)
                return await self._read(response, conditional=not own.keys().isdisjoint(_CONDITIONS.values()))
            finally:
                self._seconds_left = deadline - clock()

    def _host_of(self, url: httpx.URL) -> str:
        return self._secrets.scrub(url.netloc.decode())

    def hold(self, host: str, seconds: float) -> None:
        self._spacing.hold(host, min(seconds, self._request.policy.max_retry_after_hours * HOUR))

    def _wait_asked(self, response: httpx.Response) -> float | None:
        return retry_after(response) if response.is_error else None

    async def _take_turn(self, host: str, delay: float) -> None:
        while not (held := self._spacing.held_for(host)):
            if not (delay and (wait := self._spacing.claim(host, delay))):
                return
            await asyncio.sleep(min(wait, max(delay, 0.01)))
        raise HeldError(held)

    async def _read(self, response: httpx.Response, conditional: bool) -> Reply | _Redirect:
        if response.status_code == httpx.codes.NOT_MODIFIED and conditional:
            async for _ in response.aiter_raw():
                pass  # Reading to the end frees the connection for the host's next source.
            return _NOT_MODIFIED
        if not response.is_success or response.status_code == httpx.codes.PARTIAL_CONTENT:
            raise _refusal(response)
        body = await read_body(response, self._request.limits)
        with ExitStack() as unless_returned:
            unless_returned.callback(body.close)
            if target := refresh_target(response, body, self._refresh_within):
                return _Redirect(target, is_refresh=True)
            validators = _validators(response.headers)
            reply = Reply(
                body,
                self._shown(response.request.url),
                response.charset_encoding,
                {name: value for name, value in validators.items() if self._secrets.scrub(value) == value},
                _max_age(response.headers.get("cache-control", "").lower()),
                response.headers.get("content-type", "").partition(";")[0].strip().lower(),
            )
            unless_returned.pop_all()
        return reply

    def _shown(self, url: httpx.URL) -> str:
        return masked(self._secrets.scrub(str(url.copy_with(userinfo=b"") if url.userinfo else url)))


def _with(url: httpx.URL, parameters: Mapping[str, str]) -> httpx.URL:
    """The URL with these parameters set. The rest of its query stays as written, byte for byte."""
    kept = [pair for pair in url.query.split(b"&") if pair and pair.partition(b"=")[0].decode() not in parameters]
    return url.copy_with(query=b"&".join([*kept, urlencode(parameters).encode()]))


def _validators(headers: httpx.Headers) -> dict[str, str]:
    raw = {name.lower(): value.decode("latin-1") for name, value in headers.raw if 0 < len(value) <= 1000}
    validators = {"etag": raw[b"etag"]} if b"etag" in raw else {}
    if (modified := http_date(raw.get(b"last-modified", ""))) is not None:
        served = http_date(raw.get(b"date", "")) or time.time()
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
    status = status_in_words(code)
    wait = retry_after(response)
    if wait is not None or code == httpx.codes.TOO_MANY_REQUESTS:
        return SourceError(status, "ratelimited", wait)
    return SourceError(f"{status}, though the request was not conditional" if code == 304 else status)
