"""The main menu: a few entries in the bar, and the others under "More"."""

from contextlib import suppress
from functools import cache

from watchline import plugins
from watchline.app.people.roles import Person, Right
from watchline.events.errors import WatchlineError
from watchline.web.pages import WebPage
from watchline.web.site import WebContext

Entries = list[tuple[str, str]]
"""Each entry is a path and a name."""

_IN_THE_BAR = 5
"""This many entries fit beside "More" on a phone."""


@cache
def _feature_pages() -> list[WebPage]:
    return [page for page in plugins.declared("pages", "PAGES") if page.menu]


def main_menu(site: WebContext | None, person: Person) -> tuple[Entries, Entries]:
    used: Entries = []
    unused: Entries = []
    for page in _feature_pages():
        if not page.right or person.may(page.right):
            (used if _is_used(site, page) else unused).append((page.path, page.menu))
    settings = [("/rules", "Rules"), ("/routes", "Routes")] if person.may(Right.CONFIGURE) else []
    wanted = [("/", "Inbox"), ("/sources", "Sources"), *used, ("/reports", "Reports"), *settings]
    return wanted[:_IN_THE_BAR], [*wanted[_IN_THE_BAR:], *unused, ("/streams", "Streams"), ("/feeds", "Atom")]


def _is_used(site: WebContext | None, page: WebPage) -> bool:
    if site and page.used_by:
        with suppress(WatchlineError):  # The menu is shown even if the log cannot be read.
            return site.read(lambda state: any(map(state.log.last_of, page.used_by)))
    return not page.used_by
