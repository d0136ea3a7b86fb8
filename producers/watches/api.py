"""Asking a service's JSON API: the limits, spacing and redirect rules of a feed, but every status is the caller's."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import httpx

from watchline.events.checks import Request
from watchline.events.errors import SourceError
from watchline.producers.address import Address
from watchline.producers.body import Body
from watchline.producers.connections import Connections
from watchline.producers.http import PAGES, Http, Reply, retry_after
from watchline.producers.json_body import read_json
from watchline.producers.secrets import Secrets
from watchline.producers.spacing import Spacing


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

    def refusal(self, detail: str = "") -> SourceError:
        """For a status that the service gives no meaning of its own."""
        said = f"HTTP {self.status} {httpx.codes.get_reason_phrase(self.status)}".strip() + (detail and f": {detail}")
        if self.status in (408, 429) or self.status >= 500:
            return SourceError(said, "ratelimited", self.retry_after)
        return SourceError(said, "misconfig" if self.status in (401, 403, 404, 410) else "error")


class Api:
    """A time-out or a broken connection is `ratelimited`."""

    def __init__(self, request: Request, client: Callable[[], Connections], spacing: Spacing, secrets: Secrets) -> None:
        self._request = request
        self._client = client
        self._spacing = spacing
        self._secrets = secrets
        self.retry_after: float | None = None
        """Of a refusal, which holds even if the check keeps the pages that it had read before."""

    async def get(self, url: str, parameters: Mapping[str, str] = {}, headers: Mapping[str, str] = {}) -> ApiReply:
        """The headers go to that URL's host alone."""
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise SourceError(
                "its credential cannot go in a header; set the variable to one line of ASCII", "misconfig"
            )
        call = _Call(self._request, self._client(), self._spacing, self._secrets)
        await call.send(url, parameters, {name.encode(): value.encode() for name, value in headers.items()})
        if call.reply.status >= 400 and call.reply.retry_after:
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
    ) -> Http:
        """For a page that is fetched as a feed is."""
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
        return Http(request, self._client(), self._spacing, Secrets.of(source), accept)


class _Call(Http):
    reply: ApiReply

    async def _read(self, address: Address, response: httpx.Response, conditional: bool) -> Reply:
        with closing(Body(response.headers.get("content-encoding", ""), self._request.limits)) as body:
            async for chunk in response.aiter_raw():
                body.add(chunk)
            self.reply = ApiReply(response.status_code, response.headers, body.take(), retry_after(response))
        return Reply(None, "")
