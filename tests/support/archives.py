"""A publisher whose feed shows its latest posts, and has the rest on older pages."""

import json
from datetime import timedelta
from email.utils import format_datetime
from xml.sax.saxutils import quoteattr

from support.site import post, rss
from watchline.events import times

STYLES = ("next", "prev-archive", "json", "wordpress")


class Blog:
    """Its posts are numbered from 0. `broken` has a reply's arguments for each page that is to fail."""

    def __init__(self, site, style="next", *, size=3, path="/feed", dated=True):
        self.site, self.style, self.size, self.path, self.dated = site, style, size, path, dated
        self.dates, self.broken, self.kept = [], {}, 10**6
        self.link = lambda number: f"?page={number}"
        self.url = site.handle(path, self.answer)

    def publish(self, count, ago=None):
        """A minute apart. They end now, or so long ago. Returns their ids."""
        first, end = len(self.dates), times.now() - (ago or timedelta())
        self.dates += (end - timedelta(minutes=count - number) for number in range(count))
        return [str(number) for number in range(first, len(self.dates))]

    def asked(self):
        """The numbers of the pages that were requested since the last call."""
        visits, self.site.visits = self.site.visits, []
        return [_number(visit) for visit in visits]

    def answer(self, request):
        number = _number(request.visit)
        if number in self.broken:
            return request.reply(**self.broken[number])
        newest_first = list(reversed(range(len(self.dates))))[: self.kept]
        shown = newest_first[(number - 1) * self.size : number * self.size]
        if not shown:
            return request.reply(404)
        return request.reply(200, self.document(shown, self.link(number + 1) if shown[-1] != newest_first[-1] else ""))

    def document(self, shown, link):
        if self.style == "json":
            items = [{"id": str(n), "title": f"Post {n}", "date_published": self.dates[n].isoformat()} for n in shown]
            return json.dumps(
                {"version": "https://jsonfeed.org/version/1.1", "items": items, "next_url": link}
            ).encode()
        posts = [post(str(n), pubDate=format_datetime(self.dates[n]) if self.dated else None) for n in shown]
        head = f'<link xmlns="http://www.w3.org/2005/Atom" rel="{self.style}" href={quoteattr(link)}/>' if link else ""
        if self.style == "wordpress":
            head = "<generator>https://wordpress.org/?v=6.6</generator>"
        return rss(*posts).replace(b"<channel>", b"<channel>" + head.encode())


def _number(visit):
    return int(visit.query.get("page") or visit.query.get("paged") or 1)
