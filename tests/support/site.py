"""A publisher on a loopback address."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape


def post(name, title=None, day=1, **fields):
    """An RSS item. A field set to None is left out."""
    return {
        "guid": name,
        "title": title or f"Post {name}",
        "link": f"https://blog.example/{name}",
        "pubDate": f"{day:02} Mar 2020 12:00:00 GMT",
        "description": f"About {name}.",
        **fields,
    }


def rss(*posts):
    items = (
        "<item>" + "".join(f"<{key}>{escape(value)}</{key}>" for key, value in one.items() if value) + "</item>"
        for one in posts
    )
    return (
        f'<rss version="2.0"><channel><title>Not the whitelist title</title>{"".join(items)}</channel></rss>'.encode()
    )


@dataclass
class Visit:
    path: str
    query: dict
    headers: dict
    at: float
    body: bytes = b""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, parts = self.server.site, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        self.visit = Visit(parts.path, dict(parse_qsl(parts.query)), headers, time.monotonic(), body)
        site.visits.append(self.visit)
        site.pages.get(parts.path, lambda request: request.reply(404))(self)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def handle(self):
        with suppress(OSError):
            super().handle()

    def reply(self, status=200, body=b"", **headers):
        self.send_response(status)
        for name, value in {"content_length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        # The base class looks its own name up, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


class Site:
    def __init__(self, tls=None):
        self.pages = {}
        self.visits = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self._scheme = "https" if tls else "http"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path):
        return f"{self._scheme}://{self.host}{path}"

    def handle(self, path, handler):
        self.pages[path] = handler
        return self.url(path)

    def answer(self, path, status=200, body=b"", **headers):
        return self.handle(path, lambda request: request.reply(status, body, **headers))

    def serve(self, path, body, **headers):
        """With an ETag, and a 304 for whoever has it."""
        etag = f'"{sha256(body).hexdigest()[:8]}"'

        def conditionally(request):
            if request.visit.headers.get("if-none-match") == etag:
                return request.reply(304, content_length=None)
            return request.reply(200, body, etag=etag, **headers)

        return self.handle(path, conditionally)

    def feed(self, path, *posts):
        return self.serve(path, rss(*posts))

    def hold(self, path):
        """The next request for the page gets today's content, but only once the returned event is set."""
        page, release = self.pages[path], threading.Event()

        def held(request):
            self.pages[path] = page
            holding.set()
            while not (release.wait(0.02) or self.closing.is_set()):
                pass
            page(request)

        holding = threading.Event()
        self.pages[path] = held
        return holding, release

    def paths(self):
        return [visit.path for visit in self.visits]
