"""Calling a service's JSON API, under a feed's limits, spacing and redirect rules. The caller handles each status."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
import orjson

from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.producers.http.body import read_body
from watchline.producers.http.getter import PAGES, Http, Reply
from watchline.producers.http.redirects import may_follow, same_host
from watchline.producers.http.spacing import HeldError, Spacing
from watchline.producers.parsing.json_body import read_json
from watchline.system.http.client import Client
from watchline.system.http.failures import retry_after, status_in_words
from watchline.system.secrets import Secrets


@dataclass(frozen=True)
class ApiReply:
    status: int
    headers: httpx.Headers
    content: bytes
    retry_after: float | None

    def json(self) -> dict[str, Any]:
        if not isinstance(document := read_json(self.content), dict):
            raise SourceError("the reply is not a JSON object")
        return document

    def json_or_empty(self) -> dict[str, Any]:
        """The JSON object, or {} if the body is not one. A proxy may send an error reply as HTML."""
        with suppress(SourceError):
            return self.json()
        return {}

    def refusal(self, detail: str = "") -> SourceError:
        """The error for a status that has no special meaning at this service."""
        said = status_in_words(self.status) + (detail and f": {detail}")
        if self.status in (408, 429) or self.status >= 500:
            return SourceError(said, "ratelimited", self.retry_after)
        return SourceError(said, "misconfig" if self.status in (401, 403, 404, 410) else "error")


class Api:
    """Sends a watch's API requests. A time-out or a broken connection fails the check as `ratelimited`."""

    def __init__(self, request: Request, client: Client, spacing: Spacing, secrets: Secrets) -> None:
        self._request = request
        self._client = client
        self._spacing = spacing
        self._secrets = secrets
        self._last: _Call
        self.retry_after: float | None = None
        """The longest wait that the service asked for. It applies even if the check keeps the pages read so far."""

    async def get(self, url: str, parameters: Mapping[str, str] = {}, headers: Mapping[str, str] = {}) -> ApiReply:
        """Send a GET. A header that holds a credential is sent only to the URL's own host."""
        return await self._send(url, parameters, headers, None)

    async def post(
        self, url: str, document: object, parameters: Mapping[str, str] = {}, headers: Mapping[str, str] = {}
    ) -> ApiReply:
        return await self._send(
            url, parameters, {**headers, "Content-Type": "application/json"}, orjson.dumps(document)
        )

    def hold(self, seconds: float) -> None:
        """Pause all requests to the last reply's host, for a rate limit that the service reports in its own way."""
        self._last.hold(self._last.host, seconds)
        self.retry_after = max(self.retry_after or 0, seconds)

    async def _send(
        self, url: str, parameters: Mapping[str, str], headers: Mapping[str, str], content: bytes | None
    ) -> ApiReply:
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise SourceError(
                "its credential cannot go in a header; set the variable to one line of ASCII", "misconfig"
            )
        credentials: dict[bytes, bytes] = {}
        others: dict[bytes, bytes] = {}
        for name, value in headers.items():
            is_secret = name.lower() == "authorization" or self._secrets.scrub(value) != value
            (credentials if is_secret else others)[name.encode()] = value.encode()
        call = _Call(self._request, self._client, self._spacing, self._secrets, "application/json")
        try:
            await call.send(url, parameters, credentials, others, content)
        except HeldError as held:
            self.retry_after = max(self.retry_after or 0, held.retry_after or 0)
            raise
        self._last = call
        if call.reply.retry_after:
            self.retry_after = max(self.retry_after or 0, call.reply.retry_after)
        return call.reply

    def document(
        self,
        url: str,
        redirect_hosts: tuple[str, ...] = (),
        *,
        accept: str = PAGES,
        user_agent: str = "",
        allow_http: bool = False,
    ) -> "DocumentGetter":
        """A getter for a page that is to be fetched as a feed is."""
        watch = self._request.source
        source = watch.model_copy(
            update={
                "url": url,
                "redirect_hosts": redirect_hosts,
                "user_agent": user_agent or watch.user_agent,
                "allow_http": allow_http or watch.allow_http,
            }
        )
        request = self._request.model_copy(update={"source": source})
        return DocumentGetter(request, self._client, self._spacing, Secrets.of(source), accept)


class DocumentGetter(Http):
    """The getter of a watch's `url`, with the watch's logins."""

    @property
    def secrets(self) -> Secrets:
        return self._secrets

    def linked(self, address: str) -> Http | None:
        """A getter for an address that the document names. None unless a redirect could lead there.

        The address is fetched text, so a `${NAME}` in it is not filled in.
        """
        try:
            own, url = (
                httpx.URL(self._secrets.expanded_url()),
                httpx.URL(address).copy_with(userinfo=b"", fragment=None),
            )
        except (httpx.InvalidURL, UnicodeError):
            return None
        if (own.scheme, url.scheme) == ("https", "http") and same_host(own, secure := url.copy_with(scheme="https")):
            url = secure  # A site behind a proxy often gives its own addresses as http.
        if not may_follow(own, url, self._request.source.redirect_hosts):
            return None
        getter = _Linked(self._request, self._client, self._spacing, self._secrets, self._headers[b"Accept"].decode())
        getter.is_own = same_host(own, url)
        getter.url = str(url.copy_with(userinfo=own.userinfo) if getter.is_own else url)
        return getter

    async def _read(self, response: httpx.Response, conditional: bool) -> Any:
        try:
            return await super()._read(response, conditional)
        except SourceError as error:
            source = self._request.source
            if (
                response.status_code in (401, 403)
                and error.outcome == "error"
                and (source.auth_headers or source.basic_auth)
            ):
                raise SourceError(f"{error}; check its login, and the value of its variable", "misconfig") from None
            raise


class _Linked(DocumentGetter):
    url: str
    is_own: bool

    async def send(
        self,
        url: str,
        parameters: Mapping[str, str],
        credentials: dict[bytes, bytes],
        headers: Mapping[bytes, bytes] = {},
        content: bytes | None = None,
    ) -> Reply:
        return await super().send(self.url, parameters, credentials if self.is_own else {}, headers)


class _Call(Http):
    reply: ApiReply
    host: str

    def _wait_asked(self, response: httpx.Response) -> float | None:
        """Read the wait from a successful reply too: the last one that a rate limit allows announces the pause."""
        return retry_after(response)

    async def _read(self, response: httpx.Response, conditional: bool) -> Reply:
        content = (await read_body(response, self._request.limits)).take()
        self.reply = ApiReply(response.status_code, response.headers, content, retry_after(response))
        self.host = self._host_of(response.request.url)
        return Reply(None, "")
