"""A JSON API that needs a token, and a site with a sitemap index."""

import gzip
import json
from typing import ClassVar

from support.services.page import html
from support.services.service import SECRET, Service
from watchline.events import times


def urlset(*pages, root="urlset", tag="url"):
    """A page is its address, or its address and its `lastmod`."""
    pairs = (page if isinstance(page, tuple) else (page, "") for page in pages)
    listed = "".join(f"<{tag}><loc>{loc}</loc>{at and f'<lastmod>{at}</lastmod>'}</{tag}>" for loc, at in pairs)
    namespace = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} {namespace}>{listed}</{root}>'.encode()


def index(*sitemaps):
    return urlset(*sitemaps, root="sitemapindex", tag="sitemap")


class _Document(Service):
    """It answers at `path` with `bodies()[None]`, or fails with another of them."""

    by_time = False
    has_edits = True
    has_credential = True
    path: str
    failures: ClassVar = {
        "429": "ratelimited",
        "connection cut": "ratelimited",
        "503": "error",
        "a page": "error",
        "half written": "error",
        "no body": "error",
        "moved to another host": "misconfig",
    }

    def __init__(self, bench):
        super().__init__(bench)
        self.requests = bench.site.visits
        self.posts = {}
        self.fail(None)

    def edit(self, item_id, at):
        self.posts[item_id] = times.from_micros(at)
        self.fail(None)

    def fail(self, kind, after=0):
        site, bodies = self.bench.site, self.bodies()
        body = bodies[None]
        bodies |= {"a page": html(SECRET).encode(), "half written": body[: len(body) * 2 // 3], "no body": b""}
        if kind in bodies:
            site.serve(self.path, bodies[kind])
        elif kind == "connection cut":
            site.answer(self.path, 200, body, content_length=len(body) + 1, connection="close")
        elif kind == "moved to another host":
            site.answer(self.path, 301, location=site.url(f"/?key={SECRET}").replace("127.0.0.1", "localhost"))
        else:
            site.answer(self.path, int(kind), body)
        answer = site.pages[self.path]

        def guarded(request):
            sent = request.visit.headers.get("authorization")
            return answer(request) if sent == f"Bearer {SECRET}" else request.reply(401, str(sent).encode())

        site.handle(self.path, guarded)

    def table(self):
        return {"url": self.bench.site.url(self.path), "auth-header": "Authorization: Bearer ${SERVICE_TOKEN}"}


class JsonApi(_Document):
    type = "json"
    path = "/api/posts"
    failures: ClassVar = _Document.failures | dict.fromkeys(("an error object", "renamed", "null", "no ids"), "error")

    def table(self):
        return super().table() | {"items": "$.data", "item_id": "ref"}

    def add(self, at, visible_at=0):
        self.edit(name := str(len(self.posts)), at)
        return name

    def bodies(self):
        posts = [{"ref": int(name), "title": f"Post {name}", "body": at} for name, at in reversed(self.posts.items())]
        documents = {
            None: {"data": posts},
            "an error object": {"data": [], "errors": [{"message": f"{SECRET} is over its quota"}]},
            "renamed": {"results": posts, SECRET: 1},
            "null": {"data": None},
            "no ids": {"data": [{"title": SECRET}]},
        }
        return {kind: json.dumps(document).encode() for kind, document in documents.items()}

    def assert_query(self, since):
        (visit,) = self.requests
        assert (visit.path, visit.query) == (self.path, {})
        assert visit.headers["accept"].startswith("application/json")
        assert "if-none-match" in visit.headers


class SitemapIndex(_Document):
    """Its index never changes. The sitemap that does, and that fails, is the second."""

    type = "sitemap"
    path = "/posts.xml.gz"
    failures: ClassVar = _Document.failures | {"404": "error", "cut, then compressed": "error"}

    def table(self):
        site = self.bench.site
        sitemaps = site.serve("/pages.xml", urlset(site.url("/about"))), site.url(self.path)
        return super().table() | {"url": site.serve("/sitemap.xml", index(*sitemaps))}

    def add(self, at, visible_at=0):
        self.edit(name := f"https://site.example/posts/{len(self.posts)}", at)
        return name

    def bodies(self):
        body = urlset(*self.posts.items())
        return {None: gzip.compress(body, mtime=0), "cut, then compressed": gzip.compress(body[:-9], mtime=0)}

    def assert_query(self, since):
        asked = [(visit.path, "if-none-match" in visit.headers) for visit in self.requests]
        assert asked == [("/sitemap.xml", False), ("/pages.xml", True), (self.path, True), ("/pages.xml", False)]
