"""A loopback publisher for `polling.py`, which shows the posts that are out by Watchline's clock, in pages."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

from watchline.events import times

STYLES = ("next", "prev-archive", "next_url", "wordpress")


def _page(dates: list[str], shown: range, style: str, link: str) -> str:
    if style == "next_url":
        items = [{"id": str(number), "title": f"Post {number}", "date_published": dates[number]} for number in shown]
        return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items, "next_url": link})
    head = f'<link rel="{style}" href="{link}"/>' if link else ""
    entries = (f"<entry><id>{n}</id><title>Post {n}</title><published>{dates[n]}</published></entry>" for n in shown)
    head = "<generator>WordPress</generator>" if style == "wordpress" else head
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{head}{"".join(entries)}</feed>'


@contextmanager
def publisher(dates: list[str], window: int, style: str, requests: list[str]) -> Iterator[str]:
    """Gives the feed's address, and appends each request to `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(self.path)
            query = parse_qs(urlsplit(self.path).query)
            number = int(query.get("paged" if style == "wordpress" else "page", ["1"])[0])
            newest_first = range(bisect_right(dates, times.whole_seconds(times.stamp(times.now()))))[::-1]
            shown = newest_first[(number - 1) * window : number * window]
            self.send_response(200 if shown else 404)
            self.end_headers()
            self.wfile.write(_page(dates, shown, style, f"?page={number + 1}" if shown and shown[-1] else "").encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/feed"
        finally:
            server.shutdown()
