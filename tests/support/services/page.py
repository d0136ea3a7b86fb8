"""A site with a list of posts and no feed."""

from typing import ClassVar

from support.services.service import Service
from watchline.events import times


def html(body, head=""):
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


class ListPage(Service):
    type = "page"
    by_time = False
    has_edits = True
    failures: ClassVar = {
        "429": "ratelimited",
        "connection cut": "ratelimited",
        "503": "error",
        "redesigned": "error",
        "emptied": "error",
        "half written": "error",
        "no body": "error",
        "moved to another host": "misconfig",
    }

    def __init__(self, bench):
        super().__init__(bench)
        self.requests = bench.site.visits
        self._posts = {}
        self.add(0)

    def table(self):
        return {"url": self.bench.site.url("/news"), "items": "li.post"}

    def add(self, at, visible_at=0):
        self.edit(name := self.bench.site.url(f"/posts/{len(self._posts)}"), at)
        return name

    def edit(self, item_id, at):
        self._posts[item_id] = at
        self.fail(None)

    def fail(self, kind, after=0):
        site = self.bench.site
        posts = "".join(
            f'<li class="post"><a href="{name.partition(site.host)[2]}">Post {name}</a> {times.from_micros(at)}'
            for name, at in reversed(self._posts.items())
        )
        page = html(f"<ul>{posts}</ul>").encode()
        bodies = {
            None: page,
            "redesigned": page.replace(b'"post"', b'"card"'),
            "emptied": html('<ul><li class="post"></li></ul>').encode(),
            "half written": page[: page.rindex(b"<li")],
            "no body": b"",
        }

        def cut(request):
            request.reply(200, page, content_length=len(page) + 1, connection="close")

        if kind in bodies:
            site.serve("/news", bodies[kind])
        elif kind == "connection cut":
            site.handle("/news", cut)
        elif kind == "moved to another host":
            site.answer("/news", 301, location=site.url("/news").replace("127.0.0.1", "localhost"))
        else:
            site.answer("/news", int(kind), page)

    def assert_query(self, since):
        (visit,) = self.requests
        assert (visit.path, visit.query) == ("/news", {})
        assert "if-none-match" in visit.headers


def showing(bench):
    """A function that serves a page, watches it with these keys and checks it."""
    service = ListPage(bench)

    def check(page, content_type="text/html", **fields):
        bench.site.serve("/news", page if isinstance(page, bytes) else page.encode(), content_type=content_type)
        bench.watch(service, **{"items": None, **fields})
        bench.wait(60)
        return bench.check()

    return check
