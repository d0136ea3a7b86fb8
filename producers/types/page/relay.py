"""Makes requests for the browser, which has no network, so that they follow the same rules as any fetch."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from watchline.events.errors import SourceError
from watchline.producers.http.api import DocumentGetter
from watchline.producers.http.body import read_body
from watchline.producers.http.getter import PAGES, Http, Reply
from watchline.producers.http.redirects import may_follow, same_host
from watchline.producers.types.page.fields import PageFields
from watchline.system.http.failures import retry_after

_MOST_REQUESTS = 500
_AT_ONCE = 6
_NOT_PASSED_ON = ("host", "cookie", "referer", "user-agent", "accept-encoding", "connection", "content-length", "range")
_NOT_PASSED_BACK = ("content-encoding", "content-length", "transfer-encoding", "link", "refresh")


class Resource(NamedTuple):
    url: httpx.URL
    """The address that answered, including any secrets."""
    status: int
    headers: dict[str, str]
    body: bytes = b""


class ShellGetter(DocumentGetter):
    """The getter of the page as the server sends it. It keeps what a browser needs of the reply."""

    resource: Resource

    def __init__(self, like: Http, **changes: object) -> None:
        """Copy the getter `like`, with `changes` applied to the fields of its source."""
        request = like._request.model_copy(update={"source": like._request.source.model_copy(update=changes)})
        super().__init__(request, like._client, like._spacing, like._secrets, PAGES)

    async def _read(self, response: httpx.Response, conditional: bool) -> Any:
        self.resource = _resource(response)
        return await super()._read(response, conditional)


class _Part(ShellGetter):
    async def _read(self, response: httpx.Response, conditional: bool) -> Reply:
        if not response.is_success:
            wait = retry_after(response)
            is_limited = wait is not None or response.status_code == httpx.codes.TOO_MANY_REQUESTS
            raise SourceError(f"HTTP {response.status_code}", "ratelimited" if is_limited else "error", wait)
        self.resource = _resource(response)._replace(body=(await read_body(response, self._request.limits)).take())
        return Reply(None, "")


class BrowserRelay:
    """Fetches the scripts and the data of one page for the browser."""

    def __init__(self, document: ShellGetter, page: PageFields) -> None:
        self._document = document
        self._page = page
        self._secrets = document.secrets
        self._limits = document._request.limits
        self._listed = httpx.URL(self._secrets.expanded_url())
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._requests = self._bytes = 0

    def shown(self, url: str | httpx.URL) -> str:
        """The address with no secret in it, for a message."""
        return self._document._shown(httpx.URL(url))

    def skips(self, url: httpx.URL) -> bool:
        return any(
            url.path.startswith(one) if one.startswith("/") else one in (url.host, url.netloc.decode())
            for one in self._page.render_skip
        )

    def allows(self, url: httpx.URL) -> bool:
        named = (*self._page.redirect_host, *self._page.render_host)
        return may_follow(self._listed, url, named)

    async def fetch(self, method: str, url: httpx.URL, headers: Mapping[str, str], content: bytes | None) -> Resource:
        """Make one request for the browser. Any failure or unsuccessful status is a `SourceError`."""
        if method not in ("GET", "HEAD", "POST"):
            raise SourceError(f"a {method} request is not sent")
        if (requests := self._requests + 1) > _MOST_REQUESTS:
            raise SourceError(f"it is past the limit of {_MOST_REQUESTS} requests for one page")
        self._requests = requests
        is_own = same_host(self._listed, url)
        sent = {name: value for name, value in headers.items() if name not in _NOT_PASSED_ON and name[:3] != "if-"}
        said = "\n".join((str(url), *sent.values(), (content or b"").decode(errors="replace")))
        if not is_own and self._secrets.scrub(said) != said:
            raise SourceError("it would take the watch's secret to another host, so it was not sent")
        sent["referer"] = f"{self._listed.scheme}://{self._listed.netloc.decode()}/"
        hosts = self._page.redirect_host if is_own else (*self._page.redirect_host, *self._page.render_host)
        part = _Part(self._document, min_delay_ms=0, redirect_hosts=hosts)
        async with self._turns:
            await part.send(
                str(url.copy_with(userinfo=self._listed.userinfo if is_own else b"")),
                {},
                self._secrets.expanded_headers() if is_own else {},
                {name.encode(): value.encode() for name, value in sent.items()},
                (content or b"") if method == "POST" else None,
            )
        self._bytes += len(part.resource.body)
        if self._bytes > self._limits.body_bytes:
            raise SourceError(
                f"the page's parts are over {self._limits.body_mb:g} MB; raise limits.body-mb in watchline.toml"
            )
        return part.resource


def _resource(response: httpx.Response) -> Resource:
    headers = {name: value for name, value in response.headers.items() if name not in _NOT_PASSED_BACK}
    if cookies := response.headers.get_list("set-cookie"):
        headers["set-cookie"] = "\n".join(cookies)
    return Resource(response.request.url, response.status_code, headers)
