"""Fetches a cited page. Its address comes from fetched or typed text, so it is not trusted."""

import asyncio
import re
import socket
import ssl
from contextlib import closing
from dataclasses import dataclass
from typing import Literal
from urllib.request import getproxies

import httpx

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.features.editions.citations.addresses import is_redirect
from watchline.producers.http.body import ACCEPT_ENCODING, read_body
from watchline.producers.http.refresh import refresh_target
from watchline.system.http.addresses import addresses_of, is_public
from watchline.system.http.client import Cookies, location
from watchline.system.http.failures import in_words, retry_after, status_in_words
from watchline.system.http.proxies import proxy_for
from watchline.system.http.transport import LenientTransport
from watchline.text.plurals import counted

Transport = Literal["live", "dead", "blocked", "transient", "refused", "unresolved"]

_HEADERS = {
    "User-Agent": "Watchline (link checker)",
    "Accept": "text/html, application/xhtml+xml, text/plain;q=0.9, */*;q=0.5",
    "Accept-Encoding": ACCEPT_ENCODING,
}
_TITLE = re.compile(rb"(?is)<title[^<>]{0,200}>\s*([^<]{0,300})")
_GONE = re.compile(
    rb"(?i)(?:^|[|:-]\s*)(?:404\W*)?(?:(?:page|article|file) )?not found\s*(?:$|[|:(-])|^(?:error )?404\s*(?:$|[|:-])"
)
_CHALLENGE = re.compile(rb"(?i)^(?:just a moment\W*$|attention required!|access denied\s*$|are you a robot\?\s*$)")
_LONGEST_PAUSE = 5


@dataclass(frozen=True)
class CitedPage:
    transport: Transport
    note: str = ""
    body: bytes = b""
    media_type: str = ""
    charset: str | None = None
    pause: float = 0


class Fetcher:
    def __init__(self, limits: Limits, *, allow_private: bool) -> None:
        self._limits, self._allow_private = limits, allow_private

    async def get(self, url: str) -> CitedPage:
        """Fetch the page. A transient failure is retried once, unless the server asks for too long a pause."""
        page = await self._attempt(url)
        if page.transport != "transient" or page.pause > _LONGEST_PAUSE:
            return page
        await asyncio.sleep(page.pause)
        return await self._attempt(url)

    async def _attempt(self, url: str) -> CitedPage:
        try:
            async with asyncio.timeout(self._limits.fetch_seconds):
                return await self._follow(httpx.URL(url))
        except TimeoutError:
            return CitedPage("transient", f"timed out after {self._limits.fetch_seconds:g} s")
        except (httpx.InvalidURL, ValueError, OverflowError):
            return CitedPage("dead", "its address, or one that it redirects to, is not valid")
        except socket.gaierror as error:
            return CitedPage("dead" if error.errno == socket.EAI_NONAME else "transient", in_words(error))
        except (httpx.HTTPError, ssl.SSLError, OSError) as error:
            return CitedPage("blocked" if "certificate" in (why := in_words(error)) else "transient", why)
        except SourceError as error:
            return CitedPage("blocked", str(error))

    async def _follow(self, origin: httpx.URL) -> CitedPage:
        url, cookies = origin, Cookies()
        for _ in range(self._limits.redirects + 1):
            if is_redirect(str(url)):
                return CitedPage("unresolved", "a news search's redirect, not the article's own address")
            if url.scheme not in ("http", "https") or not url.host:
                return CitedPage("refused", "it leads to an address that is not http(s)")
            addresses = await addresses_of(url)
            if not self._allow_private and (private := next((one for one in addresses if not is_public(one)), "")):
                way = "it is at" if url is origin else "it redirects to"
                return CitedPage("refused", f"{way} {private}, which is not a public address; see --allow-private")
            answer = await self._exchange(url.copy_with(userinfo=b""), addresses, cookies)
            if isinstance(answer, httpx.URL):
                url = answer
            elif answer.transport == "live" and _is_home(url) and origin.path.strip("/").count("/") and not url.query:
                return CitedPage("dead", "it redirects to the site's front page")
            else:
                return answer
        return CitedPage("dead", f"more than {counted(self._limits.redirects, 'redirect')}")

    async def _exchange(self, url: httpx.URL, addresses: list[str], cookies: Cookies) -> CitedPage | httpx.URL:
        async def checked(_: httpx.URL) -> list[str]:
            """Return the addresses that were checked, since a second DNS look-up could give different ones."""
            return addresses

        request = httpx.Request("GET", url, headers=_HEADERS)
        cookies.add_to(request)
        async with LenientTransport(proxy_for(url, getproxies()), checked) as transport:
            response = await transport.handle_async_request(request)
            try:
                cookies.take_from(response)
                if response.has_redirect_location:
                    return location(response)
                return await self._read(response) if response.is_success else _failure(response)
            finally:
                await response.aclose()

    async def _read(self, response: httpx.Response) -> CitedPage | httpx.URL:
        with closing(await read_body(response, self._limits)) as body:
            if target := refresh_target(response, body):
                return target
            content = body.take()
        title = found[1].strip() if (found := _TITLE.search(content, 0, 1 << 18)) else b""
        if _CHALLENGE.search(title):
            return CitedPage("blocked", "a check for robots stands in front of it")
        if _GONE.search(title):
            return CitedPage("dead", "its title says that the page was not found")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return CitedPage("live", "", content, media_type, response.charset_encoding)


def _is_home(url: httpx.URL) -> bool:
    return not url.path.strip("/")


def _failure(response: httpx.Response) -> CitedPage:
    code = response.status_code
    status = status_in_words(code)
    if code in (401, 402, 403, 405, 406, 407, 451, 999) or "cf-mitigated" in response.headers:
        return CitedPage("blocked", status)
    if code in (408, 425, 429) or code >= 500:
        return CitedPage("transient", status, pause=retry_after(response) or 0)
    return CitedPage("dead", status)
