"""Connections through httpx: certificates, proxies, logins and cookies."""

import ssl
from base64 import b64encode
from functools import cache, partial
from urllib.request import getproxies

import httpx

from watchline.events.errors import SourceError
from watchline.producers.body import ACCEPT_ENCODING
from watchline.producers.transport import Transport

_HEADERS = {
    "User-Agent": "Watchline (feed watcher)",
    "Accept": "application/atom+xml, application/rss+xml, application/feed+json, application/json, "
    "application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5",
    "Accept-Encoding": ACCEPT_ENCODING,
    "Connection": "keep-alive",
}


@cache
def tls_context() -> ssl.SSLContext:
    """For HTTP. Shared, because loading the certificates takes far longer than making a client."""
    context = new_tls_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


def new_tls_context() -> ssl.SSLContext:
    """For other protocols, whose servers may refuse a client that announces HTTP."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise SourceError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error})", "misconfig") from None


def new_client() -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(verify=tls_context(), headers=_HEADERS, timeout=None, follow_redirects=False)
    except (ValueError, httpx.InvalidURL):
        raise SourceError(
            "a proxy variable (HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY) is not valid", "misconfig"
        ) from None


class Connections:
    """Those of one host's sources. httpx's client is far slower than `Transport`, so it serves only behind a proxy."""

    def __init__(self) -> None:
        self._cookies: httpx.Cookies | None = None
        if getproxies().keys() & {"http", "https", "all"}:
            client = new_client()
            self._send, self.aclose = partial(client.send, stream=True), client.aclose
        else:
            transport = Transport(tls_context)
            self._send, self.aclose = partial(transport.handle_async_request), transport.aclose

    async def get(self, url: httpx.URL, headers: dict[bytes, bytes]) -> httpx.Response:
        """The caller reads the body and closes the response."""
        request = httpx.Request("GET", url, headers=_HEADERS, cookies=self._cookies)
        if headers:
            request.headers.update(headers)
        if url.username or url.password:
            request.headers["Authorization"] = f"Basic {b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
        response = await self._send(request)
        response.request = request
        if "set-cookie" in response.headers:
            self._cookies = self._cookies or httpx.Cookies()
            self._cookies.extract_cookies(response)
        return response
