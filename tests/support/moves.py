"""Publishers on many hosts, some of which have moved or died. All are one loopback server."""

import socket
from datetime import timedelta
from email.utils import format_datetime

import pytest

from support.site import post, rss
from watchline.events import times

SETTINGS = '[fetch]\nmin-delay-ms = 0\nallow-private = ["example"]\n'
"""The names under .example stand for public hosts, and 127.0.0.1 for a private one."""


def days_ago(days):
    return format_datetime(times.now() - timedelta(days=days))


def story(name, days=2, host="blog.example", **fields):
    link = f"https://{host}/{name}"
    return post(name, **{"guid": link, "link": link, "pubDate": days_ago(days), **fields})


def feed(title, *posts, more=""):
    posts = posts or [story(f"{title}-1")]
    return rss(*posts).replace(b"<title>Not the whitelist title</title>", f"<title>{title}</title>{more}".encode())


def page(title, *feeds, body=""):
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="{one}">' for one in feeds)
    return f"<!doctype html><html><head><title>{title}</title>{links}</head><body>{body}</body></html>".encode()


class Hosts:
    """A place is a host's first label and a path, such as "old/feed". A host whose name has "dead" does not resolve."""

    def __init__(self, site):
        self.site, self.is_offline = site, False

    def url(self, place):
        name, _, path = place.partition("/")
        return f"http://{self.host(name)}/{name}/{path}"

    def host(self, name):
        return f"{name}.example:{self.site.host.partition(':')[2]}"

    def serve(self, place, body=b"", status=200, **headers):
        self.site.answer(f"/{place}", status, body, **headers)
        return self.url(place)

    def redirect(self, place, to, status=301):
        return self.serve(place, status=status, location=to)

    def line(self, title, url, *options, home=""):
        fields = " · ".join(f"`{one}`" for one in ("kind: general", f"url: {url}", *options))
        return f"- **[{title}]({home or self.url('nowhere/')})** — {fields} · *Trusted.*"

    def visits(self, name):
        return [visit for visit in self.site.visits if visit.headers["host"] == self.host(name)]


@pytest.fixture
def hosts(site, inline, monkeypatch):
    made, real = Hosts(site), socket.getaddrinfo

    def look_up(host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name != "127.0.0.1" and (made.is_offline or "dead" in name or not name.endswith(".example")):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    inline.settings(SETTINGS)
    return made
