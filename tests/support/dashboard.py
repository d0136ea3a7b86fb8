"""A running `watchline web`, and a workspace with a few days of history for it to show."""

import io
import re
from contextlib import ExitStack, redirect_stdout
from datetime import timedelta
from email.utils import format_datetime
from html import unescape
from threading import Event
from types import SimpleNamespace

import httpx
import pytest
from lxml import html

from support.project import source
from support.site import post
from support.waiting import until
from watchline.app.application import Watchline
from watchline.cli.web import web_app
from watchline.events import times

MARKUP = '<img src=x onerror="document.title=1"> & <b>bold</b> "new" spec'


class Dashboard:
    def __init__(self, project, *options, command=("web",), **more):
        self.project = project
        self.process = project.launch(*command, "--port", "0", *options, **more)
        until(lambda: "http://" in self.process.out() or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.err()
        self.url = re.search(r"http://\S+(?=/)", self.process.out())[0]

    def get(self, path, expect=200, **options):
        response = httpx.get(self.url + path, trust_env=False, verify=False, timeout=60, **options)
        assert expect in (None, response.status_code), (response.text, self.process.err())
        return response

    def text(self, path, expect=200):
        return self.get(path, expect).text

    def sign_in(self, name, role="admin", password=None):
        """Add the person, unless their password is given, and sign them in."""
        password = password or self.project.call("people", "add", name, "--role", role, "--json").json["password"]
        visit = Visit(self, name, password)
        visit.read_csrf("/sign-in")
        visit.post("/sign-in", {"name": name, "password": password})
        visit.read_csrf("/account")
        return visit


class ThreadedDashboard(Dashboard):
    """The same server in this process. It starts at once, and shares the test's clock and environment."""

    def __init__(self, project, *allowed_hosts):
        self.project, self.process, self._stack = project, SimpleNamespace(err=str), ExitStack()
        app = self._stack.enter_context(Watchline.open(project.root, redis=""))
        with redirect_stdout(io.StringIO()) as out:
            self._stack.enter_context(web_app(app, None, 0, allowed_hosts, Event()))
        self.url = re.search(r"http://\S+(?=/)", out.getvalue())[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()


class Visit:
    """What one browser does: it keeps cookies, and posts forms with their CSRF token. It follows no redirect."""

    def __init__(self, dashboard, name="", password="", **options):
        self.dashboard, self.url, self.name, self.password, self.csrf = dashboard, dashboard.url, name, password, ""
        closing = httpx.Limits(max_keepalive_connections=0)
        self.client = httpx.Client(
            base_url=self.url, trust_env=False, verify=False, timeout=60, limits=closing, **options
        )

    def request(self, method, path, expect, **options):
        response = self.client.request(method, path, **options)
        assert expect in (None, response.status_code), (response, response.text, self.dashboard.process.err())
        return response

    def get(self, path, expect=200, **options):
        return self.request("GET", path, expect, **options)

    def text(self, path, expect=200):
        return self.get(path, expect).text

    def post(self, path, fields=None, expect=303, **options):
        return self.request("POST", path, expect, data={"csrf": self.csrf, **(fields or {})}, **options)

    def read_csrf(self, path):
        self.csrf = re.search(r'name="csrf" value="(\w+)"', self.text(path))[1]

    def token(self):
        return self.dashboard.project.call("people", "token", self.name, "--json").json["token"]

    def sign_in_page(self, page):
        """Give a Playwright page this session."""
        cookies = self.client.cookies.items()
        page.context.add_cookies([{"name": name, "value": value, "url": self.url} for name, value in cookies])
        return page


def texts(page, selector):
    return [one.text_content().strip() for one in html.fromstring(page).cssselect(selector)]


def pages_from(dashboard, path):
    while True:
        yield (page := dashboard.text(path))
        if not (following := re.search(r'rel="next" href="([^"]+)"', page)):
            return
        path = path.partition("?")[0] + unescape(following[1])


def write_days(project, site):
    """Six days: one source has a gap, one fails and recovers, and one is failing now."""
    real, back = times.now, [timedelta(days=6)]

    def entry(name, title, summary, **fields):
        return post(name, title, description=summary, **{"pubDate": format_datetime(times.now())} | fields)

    def run(days_ago):
        project.run()
        back[0] = timedelta(days=days_ago)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(times, "now", lambda: real() - back[0])
        patch.setattr("watchline.projections.read_model.Store.__init__.__defaults__", (times.now,))
        project.settings('[[route]]\nname = "team"\nevents = ["kfm-candidate"]\ncommand = ["true"]')
        names = {"Open Standards": "spec-source", "Pebble Components": "component-system", "Usability Lab": "research"}
        lines = [source(title, site.url(f"/{title.split()[0]}"), kind) for title, kind in names.items()]
        project.watch(
            *lines, source("Field Notes", site.feed("/Field", entry("f0", "Hello", "A start.")), "named-practitioner")
        )
        spec = [entry("s0", "Focus order", "How focus moves through a page.")]
        parts = [entry("p0", "Version 4", "The first release.")]
        site.feed("/Open", *spec)
        site.feed("/Pebble", *parts)
        site.feed("/Usability", *(entry(f"u{n}", f"Study {n}", "Earlier work.") for n in range(5)))
        run(4.5)
        site.answer("/Pebble", 503)
        spec.insert(0, entry("s1", "Target size updated", "Pointer targets should be at least 44 pixels wide."))
        site.feed("/Open", *spec)
        run(3.6)
        parts.insert(
            0,
            entry("p1", "Introducing a new Dialog", "It traps focus, restores it on close, and works without script."),
        )
        site.feed("/Pebble", *parts)
        run(2.4)
        studies = (
            "Pitfalls of infinite scroll",
            "Forms that people finish",
            "Reading on small screens",
            "Error messages that help",
            "Webinar: join us",
        )
        site.feed(
            "/Usability",
            *(
                entry(f"v{n}", title, f"What {20 + 7 * n} people did, and where they gave up.")
                for n, title in enumerate(studies)
            ),
        )
        run(1.1)
        site.answer("/Field", 404)
        run(0.05)
        spec[0] |= {"description": "Pointer targets must be at least 24 pixels wide."}
        site.feed(
            "/Open",
            entry(
                "s2",
                "New criterion for dragging movements",
                "Anything done by dragging must also work with a single tap.",
            ),
            *spec,
        )
        run(0)
    project.run()


def add_markup(project, site):
    """An item and a claim whose every field would act if it were not escaped."""
    whitelist = project.files.whitelist
    whitelist.write_text(
        whitelist.read_text()
        + source(
            "Odd <i>one</i>",
            site.serve("/odd", b'{"version": "https://jsonfeed.org/version/1", "items": []}'),
            "spec-source",
            "id: odd",
        )
        + "\n"
    )
    project.run()
    item = {
        "id": "1",
        "title": MARKUP,
        "content_text": f"</p></summary>{MARKUP} \u202e]]>",
        "url": "javascript:alert(1)",
    }
    site.serve("/odd", httpx.Response(200, json={"version": "https://jsonfeed.org/version/1", "items": [item]}).content)
    project.run()
    claim = {
        "claim_id": "login",
        "claim_type": "CODE_ADDED",
        "description": f"Added login. {MARKUP}",
        "risk_level": "HIGH",
        "evidence_refs": {"artifact_paths": ["claim.json"]},
    }
    project.call("claims", "submit", project.write("claim.json", claim))
